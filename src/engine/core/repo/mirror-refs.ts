import type { RepoRow } from "../../schema/repo-row.ts";
export const MIRROR_REFS = "refs/zz/mirror/";

/** Where the remote's copy of a target, and its branch for pull requests into that, are kept as last fetched. */
export function mirrorRefsOf({ default_branch }: RepoRow, target: string): { upstream: string; offered: string } {
  const folder = target === default_branch ? MIRROR_REFS : `${MIRROR_REFS}targets/${target}/`;
  return { upstream: `${folder}upstream`, offered: `${folder}branch` };
}
