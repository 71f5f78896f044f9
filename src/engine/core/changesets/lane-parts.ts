import { type AskRecord, changesetOf } from "../../../protocol/nouns/ask.ts";
import type { Changeset, Proposal } from "../../../protocol/nouns/changeset.ts";
import { conflict } from "../../../protocol/refusal.ts";
import { alreadyProposed, revisesLaneChangeset } from "../../../protocol/rules/gathering.ts";
import { targetOfLane } from "../../../protocol/rules/lanes.ts";
import type { SubmitFacts } from "../../../protocol/rules/submitting.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { partsOf } from "../indexes/records.ts";

export async function changesetNamedBy(state: RepoState, ask: AskRecord | undefined): Promise<Changeset | undefined> {
  const id = ask && changesetOf(ask);
  return id ? state.changesets.get(id) : undefined;
}

/** Returns the id of the Lane's Changeset that is in review or in the queue. There is at most one. */
export async function liveLaneChangesetIn(state: RepoState, lane: string): Promise<string | undefined> {
  const live = await state.changesets.find("liveInLane", lane);
  return live.find(({ parts }) => parts)?.id;
}

export async function hasLostParts(state: RepoState, laneChangeset: Changeset): Promise<boolean> {
  return (await partsOf(state, laneChangeset)).some((part) => part.state !== "gathered");
}

async function revisedLaneChangeset(state: RepoState, { ask, replaces }: SubmitFacts): Promise<Changeset | undefined> {
  if (replaces) return replaces.changeset.parts && replaces.changeset;
  const earlier = await changesetNamedBy(state, ask);
  return ask && revisesLaneChangeset(ask, earlier) ? earlier : undefined;
}

/** A task may have had another target since before its Lane began to gather. It then lands by itself. */
function gathersFor(state: RepoState, { lane, ask, replaces }: SubmitFacts): boolean {
  const target = (ask ?? replaces?.changeset)?.target;
  return lane.review_gate === "end_of_lane" && (target === undefined || target === targetOfLane(state, lane));
}

/** Whether the work is for the Lane's branch, and so may start from it. */
export async function isForLane(state: RepoState, facts: SubmitFacts): Promise<boolean> {
  return gathersFor(state, facts) && !(await revisedLaneChangeset(state, facts));
}

/** Says whether a new Changeset is a part for the Lane's branch, a revision of the Lane's Changeset, or neither. */
export async function placeInLane(state: RepoState, facts: SubmitFacts): Promise<Pick<Proposal, "gathers" | "parts">> {
  const laneChangeset = await revisedLaneChangeset(state, facts);
  if (!laneChangeset) return gathersFor(state, facts) ? { gathers: true } : {};
  if (await hasLostParts(state, laneChangeset)) {
    throw conflict(
      "parts_changed",
      `Some of the work in ${laneChangeset.id} has since landed or been taken out, so it can't be revised.`,
      `See what the Lane has now with: zz lane show ${laneChangeset.lane}`,
    );
  }
  const live = await liveLaneChangesetIn(state, laneChangeset.lane);
  if (live && live !== laneChangeset.id) throw alreadyProposed(laneChangeset.lane, live);
  return { parts: laneChangeset.parts };
}
