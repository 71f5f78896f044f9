import { cp } from "node:fs/promises";
import { join } from "node:path";
import type { Checkout } from "../checkout/checkout.ts";
import { ignoredFiles } from "../checkout/unpublished.ts";
import { rawName } from "../git-objects/tree.ts";
import { missing, quote } from "../protocol/refusal.ts";
import { clearInside } from "../sandbox/inside.ts";
import type { CheckedOut } from "./checkout.ts";
import type { WorkFolder } from "./folder.ts";

/** Ignored files of the user's checkout, which each working folder gets a copy of. */
export interface Copies {
  checkout: Checkout;
  globs: readonly string[];
}

export async function checkCopies({ checkout, globs }: Copies): Promise<void> {
  for (const glob of globs) {
    if ((await ignoredFiles(checkout, glob)).length > 0) continue;
    throw missing(
      "nothing_to_copy",
      `No ignored file of this checkout matches ${quote(glob)}.`,
      "Globs start at the checkout's root, and `**/` matches any folder. List the files with `git status --ignored`.",
    );
  }
}

/** Returns the paths to copy. A copy never replaces a file that the commit has. */
export async function copiedPaths({ entries }: CheckedOut, copies: Copies | undefined): Promise<string[]> {
  const isTracked = (path: string): boolean =>
    path.split("/").some((_, at, names) => entries.has(rawName(names.slice(0, at + 1).join("/"))));
  const matches = await Promise.all(copies?.globs.map((glob) => ignoredFiles(copies.checkout, glob)) ?? []);
  return [...new Set(matches.flat())].map((path) => path.replace(/\/$/, "")).filter((path) => !isTracked(path));
}

/** Copies the user's files into the working folder, and returns their paths. */
export async function copyInto(
  { contents: checkedOut, secrets }: WorkFolder,
  copies: Copies | undefined,
): Promise<string[]> {
  if (!copies) return [];
  const paths = await copiedPaths(checkedOut, copies);
  await secrets.addPaths(paths, copies.checkout.root);
  for (const path of paths) {
    const target = await clearInside(checkedOut.work.path, path);
    await cp(join(copies.checkout.root, path), target, { recursive: true, dereference: true });
  }
  return paths;
}
