import { changesetOf } from "../../../protocol/nouns/ask.ts";
import { type Changeset, hasEnded } from "../../../protocol/nouns/changeset.ts";
import { isTarget } from "../../../protocol/rules/targets.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { newestRevision } from "../indexes/stack-records.ts";
import { followUpOf } from "./submit-facts.ts";

/**
 * The Changesets that the one below them or a retired target holds, among the oldest `limit` that are held in review and
 * in the queue. Whatever else holds a change, such as a HOLD, has a record of its own to show.
 */
export async function heldByPlace(
  state: RepoState,
  limit: number,
): Promise<{ changeset: Changeset; reason: string }[]> {
  const total = await state.tallies();
  const held = [];
  for (const kind of (["changeset_review", "submit_changeset"] as const).filter((each) => total(`held:${each}`) > 0)) {
    for (const ask of await state.asks.find("pageInState", 0, { state: "held", kind }, limit)) {
      const changeset = await state.changesets.need(changesetOf(ask) as string);
      if (ask.frozen && (ask.frozen === changeset.held_below || !isTarget(state, changeset.target)))
        held.push({ changeset, reason: ask.frozen });
    }
  }
  return held.sort((one, other) => one.changeset.seq - other.changeset.seq);
}

/** Whether the change below this one has ended, and no task is left that could revise it. */
export async function hasLostItsBase(state: RepoState, { on, loose }: Changeset): Promise<boolean> {
  const parent = on && !loose ? await newestRevision(state, on) : undefined;
  if (!parent || !hasEnded(parent)) return false;
  return parent.task ? (await state.tasks.need(parent.task)).state === "closed" : !(await followUpOf(state, parent));
}
