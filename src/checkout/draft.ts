import { mkdir, writeFile } from "node:fs/promises";
import { devNull } from "node:os";
import { join } from "node:path";
import { runGit } from "../git/run.ts";
import { type Checkout, openCheckout } from "./checkout.ts";
import { type Access, fetchCommit } from "./transfer.ts";

/**
 * Overrides the project's attributes and the user's settings, so that files are checked out and added byte for byte.
 */
const NO_CONVERSION = "* -text -filter -ident -working-tree-encoding\n";

/** Checks out one commit of a ref in an empty folder, with hooks and filters off so that none of its code runs. */
export async function checkOutDraft(folder: string, access: Access, ref: string, commit: string): Promise<Checkout> {
  await runGit(["init", "--quiet", "--template=", folder]);
  await mkdir(join(folder, ".git/info"), { recursive: true });
  await writeFile(join(folder, ".git/info/attributes"), NO_CONVERSION);
  // In local mode the objects are on this disk already.
  if (access.pusher) await writeFile(join(folder, ".git/objects/info/alternates"), `${join(access.url, "objects")}\n`);
  const checkout = await openCheckout(folder);
  await checkout.run(["config", "--local", "core.hooksPath", devNull]);
  await fetchCommit(checkout, access, ref, commit);
  await checkout.run(["checkout", "--quiet", "--no-recurse-submodules", "--detach", commit]);
  return checkout;
}

/** Returns the tree of the working files, without untracked files that git ignores. */
export async function workingTree(checkout: Checkout): Promise<string> {
  await checkout.run(["add", "--all"]);
  return checkout.text(["write-tree"]);
}
