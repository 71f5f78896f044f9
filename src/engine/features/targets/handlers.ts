import type { TargetStatus } from "../../../protocol/operations/targets.ts";
import { patternOf, ruleFor } from "../../../protocol/rules/targets.ts";
import { queueOf } from "../../core/queue/state.ts";
import { redHeadOf } from "../../core/queue/status.ts";
import { targetHeads } from "../../core/repo/git.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import { numberCursor } from "../../runtime/paging.ts";
import { targetsOf } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";

async function statusOfTarget(
  engine: Engine,
  state: RepoState,
  name: string,
  head: string | null,
): Promise<TargetStatus> {
  const rule = ruleFor(state, name);
  return {
    name,
    head,
    pattern: rule ? patternOf(rule) : null,
    overrides: typeof rule === "object" ? Object.keys(rule.policy) : [],
    waiting: (await state.tallies())(`waiting:${name}`),
    red_head: redHeadOf(engine, await queueOf(state, name)),
  };
}

export const targetHandlers = {
  async target_list(call, { cursor, limit }) {
    const { engine, repo, git } = call;
    const heads = await targetHeads(git, targetsOf(repo));
    const names = [...new Set([repo.default_branch, ...heads.keys()])];
    const from = numberCursor(cursor);
    const items = await call.read(async (state) => {
      const page: TargetStatus[] = [];
      for (const name of names.slice(from, from + limit))
        page.push(await statusOfTarget(engine, state, name, heads.get(name) ?? null));
      return page;
    });
    return { items, next_cursor: from + limit < names.length ? String(from + limit) : null };
  },
} satisfies SomeHandlers;
