import { ROOT_LANE } from "../../src/protocol/names.ts";
import type { Lane } from "../../src/protocol/nouns/lane.ts";

/** Child Lanes by parent id, oldest first. The key null holds the Lanes whose parent was not loaded. */
export type Branches = Map<string | null, Lane[]>;

/** Returns the id of the parent Lane in the same repo. For a Lane that a cascade opened, that is the root Lane. */
export function parentOf({ repo, origin }: Lane): string | null {
  return origin && (origin.repo === repo ? origin.lane : ROOT_LANE);
}

export function branchesOf(newestFirst: Lane[]): Branches {
  const known = new Set<string | null>(newestFirst.map(({ id }) => id));
  const branches: Branches = new Map();
  for (const lane of newestFirst) {
    const parent = known.has(parentOf(lane)) ? parentOf(lane) : null;
    branches.set(parent, [lane, ...(branches.get(parent) ?? [])]);
  }
  return branches;
}
