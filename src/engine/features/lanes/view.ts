import { laneRef, ROOT_LANE } from "../../../protocol/names.ts";
import { type Lane, type LaneRecord, type RelatedLane, statusOf } from "../../../protocol/nouns/lane.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { targetOfLane } from "../../../protocol/rules/lanes.ts";
import { gathererOf } from "../../core/indexes/records.ts";
import { descendantsOf } from "../../core/repo/lanes.ts";
import type { Call } from "../../runtime/call.ts";
import { boundsOf } from "../../runtime/paging.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { lanesDownstream } from "../cascades/lanes.ts";

const NEWEST_ENTRIES = 100;

/** Returns a Lane's origin. For a Lane that a cascade opened, that is the source repo's Lane, not this repo's root. */
function originOf(repo: string, { id, origin, upstream }: LaneRecord): Lane["origin"] {
  if (upstream) return { repo: upstream.name, lane: id };
  return origin === null ? null : { repo, lane: origin };
}

export async function laneView(state: RepoState, record: LaneRecord): Promise<Lane> {
  const {
    seq: _seq,
    appointed: _appointed,
    frozen: _frozen,
    branch: _branch,
    cascade: _cascade,
    upstream,
    origin: _origin,
    id,
    ...rest
  } = record;
  const repo = state.repo.slug;
  const lane = {
    id,
    repo,
    origin: originOf(repo, record),
    ...rest,
    status: statusOf(record),
    review_gate: record.review_gate ?? "per_changeset",
    target: targetOfLane(state, record),
    ...(upstream?.accepted === false && { awaits_acceptance: true as const }),
  };
  if (id !== ROOT_LANE) return lane;
  // The root Lane's lists are derived from the Roles, so that removing a Role also removes its rights over the Lane.
  const grants = await state.rows("grants").find("atLeast", "maintainer");
  const including = (list: string[]): string[] => [...new Set([...grants.map(({ principal }) => principal), ...list])];
  return { ...lane, coordinators: including(lane.coordinators), maintainers: including(lane.maintainers) };
}

export async function laneWithoutHistory(
  state: RepoState,
  lane: LaneRecord,
): Promise<Omit<Output<"lane_get">, "history">> {
  const repo = state.repo.slug;
  const descendants = await descendantsOf(state, lane.id);
  const { id: gatherer, branch } = await gathererOf(state, lane.id);
  return {
    ...(await laneView(state, lane)),
    branch: lane.review_gate === "end_of_lane" ? laneRef(gatherer) : null,
    head: branch?.parts.length ? branch.head : null,
    gathered: branch?.parts ?? [],
    related_lanes: [
      ...descendants.map((below) => ({
        repo,
        lane: below.id,
        origin: originOf(repo, below) as RelatedLane["origin"],
        status: statusOf(below),
      })),
      ...(await lanesDownstream(state, [lane, ...descendants])),
    ],
  };
}

export async function laneInFull(call: Call, state: RepoState, lane: LaneRecord): Promise<Output<"lane_get">> {
  const history = await state.db.history.newest(state.repo.id, lane.id, boundsOf(call, NEWEST_ENTRIES));
  return { ...(await laneWithoutHistory(state, lane)), history };
}
