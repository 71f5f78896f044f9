import { branchRef } from "../protocol/names.ts";
import { malformed, quote } from "../protocol/refusal.ts";
import { type Checkout, commitOf } from "./checkout.ts";
import { countCommits } from "./sync.ts";
import { type Access, fetchCommit } from "./transfer.ts";

/** The checkout's ignored files that a glob matches, as paths from its root. */
export async function ignoredFiles(checkout: Checkout, glob: string): Promise<string[]> {
  const listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", `:(glob)${glob}`];
  const { code, stdout } = await checkout.run(listing, { allow: [128] });
  if (code === 0 && glob !== "") return stdout.toString().split("\0").filter(Boolean);
  throw malformed(
    "bad_glob",
    `${quote(glob)} is not a path inside this checkout.`,
    "Give it from the checkout's root, as in `zz work --copy '**/.env'`.",
  );
}

/** Counts the commits of the checkout's branch that zz lacks. It may fetch zz's head, but moves no ref. */
export async function countUnpublished(
  checkout: Checkout,
  access: Access,
  branch: string,
  head: string | null,
): Promise<number> {
  const own = await commitOf(checkout, branchRef(branch));
  if (!own || own === head) return 0;
  if (head) await fetchCommit(checkout, access, branchRef(branch), head);
  return countCommits(checkout, head ? `${head}..${own}` : own);
}
