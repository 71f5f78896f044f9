import { branchRef } from "../../../../protocol/names.ts";
import { branchDiverged, mergeMessage, pushRefused } from "../../../../protocol/rules/mirror.ts";
import { landMerge } from "./incoming.ts";
import { sendLargeFiles } from "./large-files.ts";
import { commonTree } from "./merge-base.ts";
import { record, type Sync } from "./state.ts";

export interface Tips {
  head: string;
  upstream: string | null;
  /** The tip of the branch that zz publishes to. */
  offered: string | null;
}

/**
 * If both sides have the same files, a push would only offer an empty pull request. It is useful only to withdraw one.
 */
async function isWorthOffering(sync: Sync, { head, upstream, offered }: Tips): Promise<boolean> {
  const { git, batch, mirror } = sync;
  const tree = await batch.treeOf(head);
  if (!upstream || tree !== (await batch.treeOf(upstream))) return true;
  if (!offered || !(await git.isAncestor(offered, head))) return false;
  if (mirror.absorbed && (await git.isAncestor(offered, mirror.absorbed))) return false;
  const offeredTree = await batch.treeOf(offered);
  return offeredTree !== tree && offeredTree !== (await commonTree(sync, offered, [upstream]));
}

/**
 * Handles someone else's push to the published branch. Nobody has reviewed it, so it is merged only if it changes
 * nothing, as when a host's "update branch" button has merged upstream into the branch.
 */
async function joinBranch(sync: Sync, head: string, offered: string): Promise<void> {
  const { batch, merger, mirror } = sync;
  const tree = await batch.treeOf(head);
  const base = await commonTree(sync, head, [offered]);
  const result = base ? await merger.merge({ base, head: tree, proposal: await batch.treeOf(offered) }) : undefined;
  if (!result || !("tree" in result) || result.tree !== tree) throw branchDiverged(mirror.remote.url, mirror.branch);
  await landMerge(sync, { head, tree, merged: [offered], message: mergeMessage(mirror.branch, offered) });
}

/** Pushes a head that has upstream merged in. Returns the number of commits sent, or `again` if a branch has moved. */
export async function publish(sync: Sync, tips: Tips): Promise<number | "again"> {
  const { git, link, target, mirror } = sync;
  const { head, upstream, offered } = tips;
  if (offered === head) return 0;
  if (mirror.branch !== target) {
    if (!(await isWorthOffering(sync, tips))) return 0;
    if (offered && !(await git.isAncestor(offered, head))) {
      await joinBranch(sync, head, offered);
      return "again";
    }
    // Record this before pushing, since a push that seems to fail may still have arrived, and be squashed later.
    await record(sync, { published: head });
  }
  await sendLargeFiles(sync, head, [upstream, offered]);
  const outcome = await link.push(head, branchRef(mirror.branch));
  if (outcome === "behind") return "again";
  if (outcome !== "pushed") throw pushRefused(mirror.remote.url, mirror.branch, outcome.refused);
  const known = [upstream, offered, mirror.absorbed].filter((commit) => commit !== null);
  return git.log.count(head, known);
}
