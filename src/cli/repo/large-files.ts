import { filesOf, lfsFilesIn, neededAt, serverNamedAt } from "../../adapters/git/lfs-scan.ts";
import { Repository } from "../../adapters/git/repository.ts";
import { type Checkout, isPartialClone, originOf } from "../../checkout/checkout.ts";
import { askingOnlyZz, fillsIn, outsideRemoteOf } from "../../checkout/lfs.ts";
import { lfsEndpointOf } from "../../checkout/lfs-host.ts";
import { fetchLfsObjects, offerLfsObjects } from "../../checkout/lfs-transfer.ts";
import type { Access } from "../../checkout/transfer.ts";
import type { CommitRange, LfsFile } from "../../engine/ports/git.ts";
import { lackedBy } from "../../git/lfs/folder.ts";
import { hasGitLfs, objectFolderOf, withOutsideObjects } from "../../git/lfs/outside.ts";
import { distinctObjects, parsePointer } from "../../git-objects/lfs-pointers.ts";
import { POINTER_BYTES } from "../../protocol/lfs-pointer.ts";
import { type LfsGap, lfsGapOf } from "../../protocol/nouns/lfs.ts";
import type { FileEdit } from "../../protocol/operations/changesets.ts";
import { conflict, quote } from "../../protocol/refusal.ts";
import { withoutCredentials } from "../../protocol/text.ts";
import { lfsGapText, SEND_MISSING_HINT } from "../../protocol/words/lfs.ts";
import { counted, dim, shellWord, yellow } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { rightsOf } from "../rights.ts";
import { accessTo } from "./git-access.ts";

/** A checkout, and the repo in zz with which it exchanges LFS objects. */
export interface LfsExchange {
  context: Context;
  checkout: Checkout;
  access: Access;
  signal?: AbortSignal;
}

export interface Sending {
  range: CommitRange;
  /** The commit that zz's default branch is to have. */
  head: string | undefined;
  /** False to fetch from origin only what `head` needs. */
  fetchesHistory?: boolean;
}

export interface Sent {
  /** How many objects of the range zz now has. */
  objects: number;
  gap: LfsGap | null;
  /** The part of the gap that a checkout of `head` needs. */
  gapAtHead: LfsGap | null;
}

async function folderOf(checkout: Checkout): Promise<string> {
  return (await objectFolderOf(checkout.root)) as string;
}

/**
 * Uploads the LFS objects that zz lacks, from the checkout or from `folder`. Returns the files whose objects are still
 * missing.
 */
async function offerFiles(exchange: LfsExchange, files: LfsFile[], folder?: string): Promise<LfsFile[]> {
  const { context, checkout, access, signal } = exchange;
  if (files.length === 0) return [];
  const from = folder ?? (await folderOf(checkout));
  const absent = await context.output.progress("Sending LFS objects", () =>
    offerLfsObjects(access, files, from, signal),
  );
  return filesOf(absent, files);
}

/** Copies LFS objects from the checkout's origin to zz, without storing them in the checkout. */
async function offerFromOrigin(
  exchange: LfsExchange,
  files: LfsFile[],
  head: string | undefined,
): Promise<{ absent: LfsFile[]; why: string }> {
  const { context, checkout, signal } = exchange;
  const origin = await originOf(checkout);
  if (!origin) return { absent: files, why: "The checkout does not have them, and has no remote to ask." };
  const gap = lfsGapOf(files, "") as LfsGap;
  if (!context.output.json) context.output.note(`Fetching ${lfsGapText(gap)} from ${origin}`);
  const remote = await outsideRemoteOf(checkout, origin, signal);
  return withOutsideObjects(remote, files, async (folder, failure) => {
    const named = head && (await serverNamedAt(checkout.gitDir, head));
    const unfollowed = named
      ? `\n.lfsconfig names ${quote(withoutCredentials(named))}, but zz takes no address from a file that a change can edit.`
      : "";
    const why = `zz asked ${withoutCredentials(remote.endpoint ?? remote.url)} for them. ${failure}${unfollowed}`;
    return { absent: await offerFiles(exchange, files, folder), why };
  });
}

/** Sends zz the objects of a range of commits. Those that the checkout never fetched come from its origin. */
export async function sendLargeFiles(
  exchange: LfsExchange,
  { range, head, fetchesHistory = true }: Sending,
): Promise<Sent> {
  const atHead = async (files: LfsFile[]): Promise<LfsFile[]> =>
    head ? neededInCheckout(exchange.checkout, head, files) : [];
  const files = await lfsFilesIn(exchange.checkout.gitDir, range);
  const notHere = await offerFiles(exchange, files);
  const wanted = fetchesHistory ? notHere : await atHead(notHere);
  const { absent, why } = wanted.length > 0 ? await offerFromOrigin(exchange, wanted, head) : { absent: [], why: "" };
  const asked = new Set(filesOf(wanted, notHere));
  const missing = [...absent, ...notHere.filter((file) => !asked.has(file))];
  return {
    objects: distinctObjects(files).length - distinctObjects(missing).length,
    gap: lfsGapOf(missing, absent.length > 0 ? why : "--no-lfs-history left them out."),
    gapAtHead: lfsGapOf(await atHead(absent), why),
  };
}

/** Warns about the LFS objects that could not be uploaded, and says whether the default branch needs them. */
function warnOfGap({ output }: Context, { gap, gapAtHead }: Sent): void {
  if (!gap) return;
  const effect = gapAtHead
    ? `The default branch needs ${counted(gapAtHead.objects, "object")} of those, so agents, checks and clones will lack them.`
    : "The default branch does not need them now.";
  output.note([yellow(`zz lacks ${lfsGapText(gap)}. ${effect}`), `\n${gap.why}\n`, dim(SEND_MISSING_HINT)]);
}

/** Warns about missing LFS objects, and returns a line that says how many zz has. */
export function reportSent(context: Context, sent: Sent): string[] {
  warnOfGap(context, sent);
  return sent.objects > 0 ? [`zz has ${counted(sent.objects, "LFS object")} of this repo.`] : [];
}

/**
 * Uploads the LFS objects of commits that are about to be pushed. Refuses if an object that the newest commit needs is
 * missing.
 */
export async function sendBeforePush(exchange: LfsExchange, own: string, head: string | null): Promise<void> {
  const sent = await sendLargeFiles(exchange, { range: { tips: [own], without: [head] }, head: own });
  if (!sent.gapAtHead) return warnOfGap(exchange.context, sent);
  throw conflict(
    "lfs_object_missing",
    `Neither zz nor this checkout has ${lfsGapText(sent.gapAtHead)}, so nothing was pushed.\n${sent.gapAtHead.why}`,
    "Get them with `git lfs fetch`, or remove those files. Then: zz sync",
  );
}

/**
 * A partial clone fetches the pointers of its older commits only when it pushes them, so their objects are uploaded
 * afterwards.
 */
export async function sendAfterPush(exchange: LfsExchange, own: string, head: string | null): Promise<void> {
  if (!(await isPartialClone(exchange.checkout))) return;
  warnOfGap(exchange.context, await sendLargeFiles(exchange, { range: { tips: [own], without: [head] }, head: own }));
}

/**
 * Uploads the LFS objects that a change's files point to. If the checkout lacks one, the server refuses the change and
 * names the path. A viewer may upload only to a shard, so one is created for the Ask.
 */
export async function sendObjectsOfEdits(
  context: Context,
  checkout: Checkout,
  edits: readonly FileEdit[],
  ask: string | undefined,
): Promise<void> {
  const objects = edits.flatMap(({ content = "", encoding }) => {
    const isSmall = encoding === "base64" && content.length < 2 * POINTER_BYTES;
    return (isSmall && parsePointer(Buffer.from(content, "base64"))) || [];
  });
  if (objects.length === 0) return;
  const { client, repo } = await context.inRepo();
  const needsShard = ask !== undefined && !(await rightsOf(context)).has("contributor");
  const hosted = await (needsShard ? client.call("shard_create", { repo, ask }) : client.call("repo_get", { repo }));
  const [access, folder] = [await accessTo(context, hosted, "write"), await folderOf(checkout)];
  await context.output.progress("Sending LFS objects", () => offerLfsObjects(access, objects, folder));
}

/**
 * Downloads the LFS objects that the checkout needs to move from `own` to `head`, and warns about files that will stay
 * pointers. The caller must run git through the returned checkout.
 */
export async function fetchBeforeCheckout(exchange: LfsExchange, head: string, own?: string): Promise<Checkout> {
  const { context, checkout, access, signal } = exchange;
  const found = await lfsFilesIn(checkout.gitDir, { tips: [head], without: [own], treesOnly: true });
  const files = await neededInCheckout(checkout, head, found);
  const fills = files.length > 0 ? await fillsIn(checkout) : undefined;
  if (fills === "never") {
    const [state, first] = (await hasGitLfs())
      ? ["is not turned on", "Run"]
      : ["is not installed", "Install it, then run"];
    const said = `git-lfs ${state}, so this checkout has only the pointers of ${counted(files.length, "LFS file")}.`;
    context.output.note([yellow(said), "\n", dim(`${first}: git lfs install && git lfs pull zz`)]);
  } else if (fills === "all") {
    const folder = await folderOf(checkout);
    await context.output.progress("Fetching LFS objects", () => fetchLfsObjects(access, files, folder, signal));
    const gap = lfsGapOf(await lackedBy(folder, files), "");
    if (gap)
      context.output.note([
        yellow(`zz lacks ${lfsGapText(gap)}, so those files are pointers here.`),
        "\n",
        dim(SEND_MISSING_HINT),
      ]);
  }
  return askingOnlyZz(checkout, access);
}

/** zz's own commands ignore `.lfsconfig`, but the user's `git push` and `git pull` obey it. */
export async function warnOfOtherServer({ context, checkout, access }: LfsExchange, head: string): Promise<void> {
  const named = await serverNamedAt(checkout.gitDir, head);
  const endpoint = lfsEndpointOf(access);
  if (!named || named === endpoint) return;
  const said = `.lfsconfig sends plain git's LFS transfers to ${quote(withoutCredentials(named))}. zz's own commands use zz.`;
  context.output.note([yellow(said), "\n", dim(`To have git use zz too: git config lfs.url ${shellWord(endpoint)}`)]);
}

async function neededInCheckout({ gitDir }: Checkout, commit: string, files: readonly LfsFile[]): Promise<LfsFile[]> {
  const git = new Repository(gitDir);
  return neededAt(git, commit, files).finally(() => git.close());
}
