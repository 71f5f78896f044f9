import { checkWithinGrants } from "../../../protocol/rules/path-roles.ts";
import { checkMayKeepDraft, keepDraft } from "../../../protocol/rules/runs.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { gathererOf } from "../indexes/records.ts";
import { taskFacts } from "../repo/lookup.ts";
import { checkBase } from "./base.ts";
import { ownShard, takeCommit } from "./from-shard.ts";
import { newChangesetId, storeChangeset } from "./storing.ts";

export const draftHandlers = {
  async draft_save(call, { base, head, message, ...input }) {
    const { id, shard, ...start } = await call.precheck(async (state, context) => {
      const shard = await ownShard(state, context.agent, input.shard);
      const { task, lane } = await taskFacts(state, shard.ask);
      checkMayKeepDraft(context, task);
      return {
        id: await newChangesetId(state, context),
        shard,
        target: shard.target ?? state.defaultBranch,
        laneHead: (await gathererOf(state, lane.id)).branch?.head,
      };
    });
    await checkBase(call, { ...start, base }, false);
    return storeChangeset(
      call,
      id,
      (ref) => takeCommit(call, { shard, base, ref, message, head, mayBeEmpty: false, isDraft: true }),
      async (tx, context, content) => {
        const { task } = await taskFacts(tx, shard.ask);
        // Check the paths now, since the task's next worker starts from the draft and may be allowed to change more.
        checkWithinGrants(context, content.write_set);
        await tx.append(
          keepDraft(context, task, {
            ...content,
            base,
            message,
            target: start.target,
            task: task.id,
            revises: task.changeset,
            shard: shard.slug,
          }),
        );
        return { id };
      },
    );
  },
} satisfies SomeHandlers;
