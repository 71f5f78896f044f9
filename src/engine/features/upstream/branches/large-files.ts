import { type LfsGap, lfsGapOf } from "../../../../protocol/nouns/lfs.ts";
import { conflict, quote } from "../../../../protocol/refusal.ts";
import { withoutCredentials } from "../../../../protocol/text.ts";
import { lfsGapText, SEND_MISSING_HINT } from "../../../../protocol/words/lfs.ts";
import { shellWord } from "../../../../protocol/words/plain.ts";
import type { LfsFile } from "../../../ports/git.ts";
import type { Sync } from "./state.ts";

/**
 * Refuses if `.lfsconfig` names another LFS server. Upstream's users fetch from there, but zz needs the owner's
 * consent.
 */
async function checkServerIsChosen({ git, mirror }: Sync, commit: string): Promise<void> {
  const named = mirror.lfs ? undefined : await git.largeFiles.serverNamedAt(commit);
  if (!named || named === `${mirror.remote.url.replace(/(\.git)?\/*$/, ".git")}/info/lfs`) return;
  const shown = withoutCredentials(named);
  throw conflict(
    "mirror_lfs_server_unchosen",
    `.lfsconfig says that LFS objects are kept at ${quote(shown)}, and zz takes no address from a file that a change can edit.`,
    `If you trust that address: zz repo mirror --lfs-url ${shellWord(shown)}`,
  );
}

/**
 * Fetches the missing objects of these files. Returns those that `tip` still lacks. Gaps in older commits are only
 * reported.
 */
async function fetchMissing(sync: Sync, tip: string, files: LfsFile[]): Promise<LfsGap | null> {
  const { lacking, why } = await sync.link.fetchLargeFiles(files, sync.engine.limits);
  sync.lfsMissing = lfsGapOf(lacking, why) ?? sync.lfsMissing;
  return lfsGapOf(await sync.git.largeFiles.neededAt(tip, lacking), why);
}

/** Brings in the objects of upstream's new commits. It refuses if upstream's tip could not be checked out from zz. */
export async function fetchLargeFiles(sync: Sync, upstream: string, head: string | null): Promise<void> {
  const { git } = sync;
  if (head && (await git.isAncestor(upstream, head))) return;
  const files = await git.largeFiles.lacking(await git.largeFiles.filesIn({ tips: [upstream], without: [head] }));
  const gap = files.length > 0 ? await fetchMissing(sync, upstream, files) : null;
  if (!gap) return;
  await checkServerIsChosen(sync, upstream);
  throw conflict(
    "mirror_lfs_failed",
    `Nothing came in, since zz could not get ${lfsGapText(gap)}.\n${gap.why}`,
    "See that upstream has them, and that git-lfs reaches it with no prompt where zz runs. Then: zz repo mirror",
  );
}

/** Sends the objects of the commits that are about to be published. It refuses if `head` could not be checked out there. */
export async function sendLargeFiles(sync: Sync, head: string, published: (string | null)[]): Promise<void> {
  const { git, link, mirror } = sync;
  const files = await git.largeFiles.filesIn({ tips: [head], without: published });
  if (files.length === 0) return;
  await checkServerIsChosen(sync, head);
  // Upstream may have what zz lacks, as when the project was hosted there first.
  const gap = await fetchMissing(sync, head, files);
  if (gap) {
    throw conflict(
      "mirror_lfs_failed",
      `Nothing was published, since zz lacks ${lfsGapText(gap)}.\n${gap.why}`,
      SEND_MISSING_HINT,
    );
  }

  const lacking = new Set(await git.largeFiles.lacking(files));
  const objects = files.filter((file) => !lacking.has(file));
  const failure = objects.length > 0 && (await link.sendLargeFiles(objects, mirror.branch));
  if (!failure) return;
  throw conflict(
    "mirror_lfs_failed",
    `Nothing was published, since ${lfsGapText(lfsGapOf(objects, "") as LfsGap)} could not be sent. ${failure}`,
    "See that git-lfs reaches upstream with no prompt where zz runs. Then: zz repo mirror",
  );
}
