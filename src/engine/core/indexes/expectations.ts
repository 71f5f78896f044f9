import { type AskRecord, changesetOf } from "../../../protocol/nouns/ask.ts";
import { type Conflict, isOrdinary } from "../../../protocol/nouns/changeset.ts";
import { expectedOfConflicts, expectedOfPaths } from "../../../protocol/rules/collisions.ts";
import { pathsOfTask } from "../../../protocol/rules/scope.ts";
import { sha1 } from "../../digest.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** Enough digits that two areas in one repo won't share them. If they did, a task would only be offered later. */
const AREA_DIGITS = 12;

/**
 * What a task's Ask is expected to change. One with no `area` is offered whatever is in flight: it is built on another
 * task, or it resolves a revert, a Lane's whole work or a mirror's merge.
 */
export async function expectationOf(state: RepoState, ask: AskRecord): Promise<Pick<AskRecord, "expects" | "area">> {
  const first = ask.task === ask.id ? ask : await state.asks.need(ask.task as string);
  const conflicts = ask.kind === "resolve_conflict" ? (ask.payload.conflicts as Conflict[]) : undefined;
  const expects = conflicts ? expectedOfConflicts(conflicts) : expectedOfPaths(pathsOfTask(first));
  const draft = changesetOf(ask) && (await state.changesets.get(changesetOf(ask) as string));
  const isExempt = ask.on || first.payload.upstream || (draft && (!isOrdinary(draft) || (draft.on && !draft.loose)));
  if (isExempt) return { expects, area: undefined };
  // Work for a Lane's own branch can't be stacked, so it may have to wait where other work would not.
  const gathers = (await state.lanes.need(ask.lane)).review_gate === "end_of_lane";
  return { expects, area: sha1(JSON.stringify([ask.target, gathers, expects])).slice(0, AREA_DIGITS) };
}
