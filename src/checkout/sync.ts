import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { GitError } from "../git/run.ts";
import { treeOf } from "./change.ts";
import { type Checkout, commitOf, mergeBase, REMOTE } from "./checkout.ts";

/** How far back to look for commits that were squashed when they landed. */
const MAX_SQUASHED_COMMITS = 100;

/** What git leaves in its folder while a command waits for the user. */
const IN_PROGRESS_MARKERS = [
  ["rebase-merge", "rebase"],
  ["rebase-apply/applying", "am"],
  ["rebase-apply", "rebase"],
  ["MERGE_HEAD", "merge"],
  ["CHERRY_PICK_HEAD", "cherry-pick"],
  ["REVERT_HEAD", "revert"],
] as const;

export type Joining = "rebase" | "merge";

export type CatchUp =
  | { how: "none" | "fast_forward" | Joining }
  | { how: "unrelated" }
  | { how: "conflict"; tried: Joining; paths: string[] };

/** Returns the git command that is in progress in this checkout, such as a stopped rebase. */
export async function unfinishedCommand(checkout: Checkout): Promise<string | undefined> {
  const folder = await checkout.text(["rev-parse", "--absolute-git-dir"]);
  return IN_PROGRESS_MARKERS.find(([mark]) => existsSync(resolve(folder, mark)))?.[1];
}

/**
 * Tracked files with changes, staged or not. Changes inside a submodule are ignored, as a rebase does not touch them.
 */
export async function dirtyPaths(checkout: Checkout): Promise<string[]> {
  const options = ["--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all"];
  const [status, staged] = await Promise.all([
    checkout.text(["--no-optional-locks", "status", ...options]),
    checkout.text(["diff", "--cached", "--name-only", "-z", "--no-renames", "--ignore-submodules=none"]),
  ]);
  const paths = [...status.split("\0").map((line) => line.slice(3)), ...staged.split("\0")];
  return [...new Set(paths)].filter((path) => path !== "");
}

export async function countCommits(checkout: Checkout, ...range: string[]): Promise<number> {
  return Number(await checkout.text(["rev-list", "--count", ...range, "--"]));
}

/** Records where zz's branch is, as a fetch from the remote would. */
export async function trackHead(checkout: Checkout, branch: string, head: string): Promise<void> {
  await checkout.text(["update-ref", "-m", "zz sync", `refs/remotes/${REMOTE}/${branch}`, head]);
}

/** Fast-forwards a branch that is not checked out. False if it has commits of its own, or another worktree has it. */
export async function advanceBranch(checkout: Checkout, branch: string, head: string): Promise<boolean> {
  const flags = ["--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no"];
  return (await checkout.run(["fetch", ...flags, ".", `${head}:refs/heads/${branch}`], { allow: [1, 128] })).code === 0;
}

/** Runs a rebase or a merge. On a conflict, it aborts the command and returns the conflicting paths. */
async function attempt(checkout: Checkout, verb: Joining, args: string[]): Promise<string[]> {
  const command = [verb, "--no-autostash", "--no-rerere-autoupdate", ...args];
  const { code, stderr } = await checkout.run(command, { allow: [1, 2, 128] });
  if (code === 0) return [];
  const unmerged = await checkout.text(["diff", "--name-only", "-z", "--diff-filter=U"]);
  if (await unfinishedCommand(checkout)) await checkout.run([verb, "--abort"]);
  if (unmerged === "") throw new GitError(command, code, stderr);
  return unmerged.split("\0").filter((path) => path !== "");
}

/** Returns the newest commit of HEAD whose changes are all in `head` already, as happens after they land squashed. */
async function lastLanded(checkout: Checkout, head: string): Promise<string | undefined> {
  const tree = await treeOf(checkout, head);
  const commits = await checkout.text(["rev-list", `--max-count=${MAX_SQUASHED_COMMITS}`, `${head}..HEAD`, "--"]);
  for (const commit of commits.split("\n"))
    if ((await checkout.text(["merge-tree", "--write-tree", head, commit], { allow: [1] })) === tree) return commit;
  return undefined;
}

async function rebase(checkout: Checkout, head: string): Promise<string[]> {
  const from = (upstream: string): Promise<string[]> =>
    attempt(checkout, "rebase", ["--merge", "--no-autosquash", "--no-update-refs", "--onto", head, upstream]);
  const paths = await from(head);
  const landed = paths.length > 0 && (await lastLanded(checkout, head));
  return landed ? from(landed) : paths;
}

/** Brings `head` into the current branch of a clean checkout. On failure, the checkout is left unchanged. */
export async function catchUp(checkout: Checkout, branch: string, head: string): Promise<CatchUp> {
  const own = await commitOf(checkout, "HEAD");
  const base = own && (await mergeBase(checkout, own, head));
  if (own && !base) return { how: "unrelated" };
  if (base === head) return { how: "none" };
  if (base === own) {
    await checkout.run(["merge", "--ff-only", "--no-autostash", head]);
    return { how: "fast_forward" };
  }
  // A rebase would make duplicates of commits that a remote has, and would lose what was resolved in a merge.
  const [all, rewritable] = await Promise.all([
    countCommits(checkout, `${head}..HEAD`),
    countCommits(checkout, "--no-merges", `${head}..HEAD`, "--not", "--remotes"),
  ]);
  const how = all === rewritable ? "rebase" : "merge";
  const paths = await (how === "rebase"
    ? rebase(checkout, head)
    : attempt(checkout, "merge", ["--no-ff", "--no-edit", "-m", `Merge ${REMOTE}/${branch}`, head]));
  return paths.length > 0 ? { how: "conflict", tried: how, paths } : { how };
}
