import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { EMPTY_TREE } from "../git-objects/ids.ts";
import type { RawName } from "../git-objects/tree.ts";
import { moveDownloads } from "./caches.ts";
import { changedEntries, joined, pathOnDisk, records } from "./entries.ts";
import type { WorkFolder } from "./folder.ts";

/** Recreates the home and `.git`, where a proposal's `setup` could have left settings or hooks for the reviewer. */
export async function forgetSetupSettings(folder: WorkFolder): Promise<void> {
  const { home, contents } = folder;
  const used = `${home}-of-setup`;
  await rename(home, used);
  await mkdir(home);
  await moveDownloads(used, home);
  await folder.switchTo(contents.view);
}

/**
 * Resets the files that match these gitignore patterns to their content in the proposal's base, whether the proposal or
 * its `setup` changed them. The folder's own git still shows the proposal's version. Returns the matching paths that
 * the proposal changes.
 */
export async function restoreFromBase({ contents }: WorkFolder, patterns: readonly string[]): Promise<RawName[]> {
  const { work, view, tree } = contents;
  const base = view.base ?? EMPTY_TREE;
  const baseIndex = join(work.scratch, "base-index");
  await work.git(["read-tree", base], { index: baseIndex });
  const listing = ["ls-files", "-z", "--ignored", ...patterns.map((pattern) => `--exclude=${pattern}`)];
  const matching = async (which: string, index: string): Promise<RawName[]> =>
    records((await work.git([...listing, which], { index })).stdout);

  const [inBase, inProposal] = [await matching("--cached", baseIndex), await matching("--cached", work.index)];
  // With an index that does not exist, every file on disk counts as untracked.
  for (const name of await matching("--others", join(work.scratch, "no-index")))
    await rm(pathOnDisk(work.path, name), { recursive: true, force: true });
  await work.git(["checkout-index", "--force", "-z", "--stdin"], { index: baseIndex, input: joined(inBase) });
  const agentIndex = join(work.path, ".git", "index");
  await work.git(["update-index", "--skip-worktree", "-z", "--stdin"], {
    index: agentIndex,
    input: joined(inProposal),
  });

  const changes = await changedEntries(work.store, base, tree);
  return [...new Set([...inProposal, ...inBase])].filter((name) => changes.has(name));
}
