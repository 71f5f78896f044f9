import { foldersAbove } from "../git-objects/folders-above.ts";
import { type Checkout, REMOTE } from "./checkout.ts";

/** A checkout's refs. Each map is from a short name to an object's id. */
export interface Branches {
  own: Map<string, string>;
  tags: Map<string, string>;
  /** Origin's branches that have no local branch of the same name. */
  onlyAtOrigin: Map<string, string>;
  /** Remote branches in none of the maps above: those of other remotes, and origin's whose names clash with `own`. */
  leftOut: string[];
}

/** Lists the checkout's branches and tags, ignoring any branch named `reserved`. */
export async function branchesOf(checkout: Checkout, origin: string | undefined, reserved: string): Promise<Branches> {
  const listing = await checkout.text(["for-each-ref", "--format=%(objectname) %(refname) %(symref)"]);
  const refs = listing.split("\n").map((line) => line.split(" "));
  function under(prefix: string): Map<string, string> {
    const named = refs.filter(([, ref]) => ref?.startsWith(prefix));
    const kept = prefix.startsWith("refs/remotes/") ? named.filter(([, , target]) => !target) : named;
    return new Map(kept.map(([id = "", ref = ""]) => [ref.slice(prefix.length), id]));
  }
  const own = under("refs/heads/");
  own.delete(reserved);

  // Git can't have both a branch `a` and a branch `a/b`.
  const taken = new Set([...own.keys(), reserved]);
  const folders = new Set(foldersAbove(taken));
  const fits = (name: string): boolean =>
    name !== "HEAD" &&
    !taken.has(name) &&
    !folders.has(name) &&
    !foldersAbove([name]).some((above) => taken.has(above));
  const onlyAtOrigin = new Map([...(origin ? under(`refs/remotes/${origin}/`) : [])].filter(([name]) => fits(name)));

  const leftOut = [...under("refs/remotes/").keys()].filter((remoteBranch) => {
    const name = remoteBranch.slice(remoteBranch.indexOf("/") + 1);
    return !remoteBranch.startsWith(`${REMOTE}/`) && !taken.has(name) && !onlyAtOrigin.has(name);
  });
  return { own, tags: under("refs/tags/"), onlyAtOrigin, leftOut };
}
