import type { Draft } from "../../../protocol/nouns/entry.ts";
import { isFinished, type TaskRecord } from "../../../protocol/nouns/task.ts";
import { checkNoClash } from "../../../protocol/rules/clashes.ts";
import { type ActorContext, automatic } from "../../../protocol/rules/context.ts";
import { cancel, cancellationEntries, edit } from "../../../protocol/rules/editing.ts";
import { checkFitsLane } from "../../../protocol/rules/posting.ts";
import { checkSameTarget, isTarget } from "../../../protocol/rules/targets.ts";
import { type TaskFacts, unparked } from "../../../protocol/rules/tasks.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { dependencyStateOf } from "../indexes/dependencies.ts";
import { checkTargetExists } from "../repo/git.ts";
import { checkNotLanding, openAsksOf } from "../repo/in-flight.ts";
import { taskFacts } from "../repo/lookup.ts";
import { fullIds } from "./handlers.ts";
import { checkNoLoop, checkNotOnParent, withChainsFound } from "./loops.ts";
import { taskView } from "./view.ts";

/** Cancels a task's unfinished parts, at any depth. Whoever may cancel a task may also cancel its parts. */
async function cancelParts(
  tx: Transaction,
  context: ActorContext,
  { id: parent, parts = [] }: TaskRecord,
): Promise<void> {
  for (const id of parts) {
    const facts = await taskFacts(tx, id);
    const { task } = facts;
    if (isFinished(task)) continue;
    await checkNotLanding(tx, task.changeset ?? undefined);
    const open = task.changeset ? await openAsksOf(tx, task.changeset) : [];
    const reason = `It is part of ${parent}, which was cancelled.`;
    await tx.append(cancellationEntries(context, { ...facts, open }, { reason, unblock: false }).map(automatic));
    await cancelParts(tx, context, task);
  }
}

/** Cancels a task, with its Changeset and its parts. `mark` is applied to each of the task's own entries. */
export async function cancelTask(
  tx: Transaction,
  context: ActorContext,
  facts: TaskFacts,
  how: { reason?: string; unblock: boolean },
  mark = (draft: Draft): Draft => draft,
): Promise<void> {
  const { changeset } = facts.task;
  const drafts = cancel(context, { ...facts, open: changeset ? await openAsksOf(tx, changeset) : [] }, how);
  await checkNotLanding(tx, changeset ?? undefined);
  await tx.append(drafts.map(mark));
  await cancelParts(tx, context, facts.task);
}

async function checkMayRetarget(
  state: RepoState,
  { task, lane }: TaskFacts,
  target: string,
  dependsOn = task.depends_on,
): Promise<void> {
  checkFitsLane(state, lane, target);
  const below = task.on && dependsOn.includes(task.on) ? await state.tasks.need(task.on) : undefined;
  if (below) checkSameTarget(target, below.target, `${below.id}, which it is built on,`);
}

export const editHandlers = {
  async ask_edit(call, { ask, description, priority, not_before, target, ...input }) {
    await checkTargetExists(call, target);
    return withChainsFound(call, (findChain) =>
      call.commit(async (tx, context) => {
        const facts = await taskFacts(tx, ask);
        const { task } = facts;
        const depends_on = input.depends_on && (await fullIds(tx, input.depends_on));
        let gainsWait = !!not_before && Date.parse(not_before) > context.nowMs;
        for (const id of depends_on ?? [])
          gainsWait ||= !task.depends_on.includes(id) && (await dependencyStateOf(tx, id)) !== "met";
        const changeset = task.changeset ? await tx.changesets.need(task.changeset) : undefined;
        if (depends_on) await checkNotOnParent(tx, task.lane, depends_on, findChain);
        if (depends_on) await checkNoLoop(tx, task.id, depends_on, findChain);
        if (target !== undefined) await checkMayRetarget(tx, facts, target, depends_on);
        const drafts = edit(
          context,
          { ...facts, changeset, gainsWait },
          { description, priority, depends_on, not_before, target },
        );
        checkNoClash(`The task ${task.id}`, input.was, task, { description, priority, depends_on, target });
        await tx.append(drafts);
        // Its retired target is why it needed attention.
        if (target !== undefined && task.parked !== null && !isTarget(tx, task.target))
          await tx.append(unparked(context, await taskFacts(tx, task.id)));
        return taskView(await tx.tasks.need(task.id));
      }),
    );
  },

  ask_cancel: (call, input) =>
    call.commit(async (tx, context) => {
      const facts = await taskFacts(tx, input.ask);
      await cancelTask(tx, context, facts, input);
      return taskView(await tx.tasks.need(facts.task.id));
    }),
} satisfies SomeHandlers;
