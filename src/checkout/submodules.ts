import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runGit } from "../git/run.ts";
import { conflict, quote } from "../protocol/refusal.ts";
import { submodulesMovedBetween } from "./change.ts";
import { type Checkout, isCheckoutRoot, openCheckout, originOf } from "./checkout.ts";

/** Fetches into an empty repo, because git would skip fetching a commit that the submodule already has. */
async function originHasCommit(submodule: Checkout, commit: string): Promise<boolean> {
  const origin = await originOf(submodule);
  if (!origin) return false;
  const url = await submodule.text(["remote", "get-url", "--", origin]);
  const gitDir = await mkdtemp(join(tmpdir(), "zz-submodule-"));
  try {
    await runGit(["init", "--quiet", "--bare", "--template=", gitDir]);
    const fetching = [`--git-dir=${gitDir}`, "fetch", "--quiet", "--depth=1", "--no-tags", "--", url, commit];
    return (await submodule.run(fetching, { allow: [1, 128] })).code === 0;
  } finally {
    await rm(gitDir, { recursive: true, force: true });
  }
}

async function isPublished(submodule: Checkout, commit: string): Promise<boolean> {
  const unpushed = await submodule.run(["rev-list", "-1", commit, "--not", "--remotes"], { allow: [128] });
  return (unpushed.code === 0 && unpushed.stdout.length === 0) || originHasCommit(submodule, commit);
}

/** Refuses a tree that moves a checked-out submodule to a commit which only this machine has. */
export async function checkSubmodulesPublished(checkout: Checkout, before: string, after: string): Promise<void> {
  for (const { path, commit } of await submodulesMovedBetween(checkout, before, after)) {
    const folder = join(checkout.root, path);
    if (!isCheckoutRoot(folder) || (await isPublished(await openCheckout(folder), commit))) continue;
    throw conflict(
      "unpublished_submodule",
      `The submodule ${quote(path)} is at ${commit.slice(0, 12)}, which its own remote does not give out, so nobody else could check it out.`,
      "Push that commit from inside the submodule, and try again. To add a folder's files instead, delete its .git, then `git rm --cached` and `git add` it.",
    );
  }
}
