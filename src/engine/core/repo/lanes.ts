import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** A Lane and those above it, nearest first. */
export async function lineageOf(state: RepoState, id: string): Promise<LaneRecord[]> {
  const lane = await state.lanes.need(id);
  return lane.origin === null ? [lane] : [lane, ...(await lineageOf(state, lane.origin))];
}

/** Lists the Lanes below a Lane, depth first, with siblings oldest first. */
export async function descendantsOf(state: RepoState, id: string): Promise<LaneRecord[]> {
  const family = await state.lanes.find("family", id);
  const children = new Map<string | null, LaneRecord[]>();
  for (const lane of family.sort((a, b) => a.seq - b.seq))
    children.get(lane.origin)?.push(lane) ?? children.set(lane.origin, [lane]);
  const below = (parent: string): LaneRecord[] =>
    (children.get(parent) ?? []).flatMap((child) => [child, ...below(child.id)]);
  return below(id);
}

/** The ids of a Lane and all its descendants. */
export async function familyOf(state: RepoState, id: string): Promise<string[]> {
  return [id, ...(await descendantsOf(state, id)).map((lane) => lane.id)];
}

/** The ids of a Lane and of those that share its branch. */
export async function gatheringIn(state: RepoState, id: string): Promise<string[]> {
  return [id, ...(await descendantsOf(state, id)).filter(({ gathers_in }) => gathers_in === id).map((lane) => lane.id)];
}
