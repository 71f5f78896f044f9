import type { TargetState } from "../../../protocol/nouns/cascade.ts";
import type { Lane, LaneRecord, LaneStatus, RelatedLane } from "../../../protocol/nouns/lane.ts";
import type { Call } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { resolveName } from "./repos.ts";

function laneStatusOf(state: TargetState): LaneStatus | undefined {
  if (state === "queued" || state === "unreachable") return undefined;
  if (state === "awaiting_acceptance") return "needs_human";
  return state === "rolled" ? "closed" : state;
}

/** For each of `lanes` that is a cascade, lists its Lanes in other repos. Private repos appear as opaque ids. */
export async function lanesDownstream(state: RepoState, lanes: readonly LaneRecord[]): Promise<RelatedLane[]> {
  const related = [];
  for (const { id: lane } of lanes.filter(({ id, cascade }) => id === cascade)) {
    for (const target of (await state.rows("cascades").get(lane))?.targets ?? []) {
      const status = laneStatusOf(target.state);
      if (status) related.push({ repo: target.name, lane, origin: { repo: state.repo.slug, lane }, status });
    }
  }
  return related;
}

/** Replaces each opaque repo id in a Lane with the repo's slug, if the caller may read that repo. */
export async function withReposNamed<T extends Lane & { related_lanes?: RelatedLane[] }>(
  { actor }: Call,
  { db }: RepoState,
  lane: T,
): Promise<T> {
  const resolved = async <Ref extends { repo: string }>(ref: Ref): Promise<Ref> => ({
    ...ref,
    repo: await resolveName(db, ref.repo, actor),
  });
  const related = async (one: RelatedLane): Promise<RelatedLane> =>
    resolved({ ...one, origin: await resolved(one.origin) });
  return {
    ...lane,
    origin: lane.origin && (await resolved(lane.origin)),
    ...(lane.related_lanes && { related_lanes: await Promise.all(lane.related_lanes.map(related)) }),
  };
}
