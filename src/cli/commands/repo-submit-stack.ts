import { editsBetween, filesWrittenBetween, stagedTree, treeOf } from "../../checkout/change.ts";
import { REMOTE } from "../../checkout/checkout.ts";
import { filteredAmong } from "../../checkout/filters.ts";
import { type Piece, piecesAbove, rememberedStack, rememberStack } from "../../checkout/stack.ts";
import { checkSubmodulesPublished } from "../../checkout/submodules.ts";
import { fetchCommit } from "../../checkout/transfer.ts";
import { changesetRef } from "../../protocol/names.ts";
import { type Changeset, hasEnded, isLive } from "../../protocol/nouns/changeset.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { conflict, forbidden, Refusal } from "../../protocol/refusal.ts";
import { counted, firstLine } from "../../protocol/text.ts";
import { headline, shortCommit } from "../../protocol/words/plain.ts";
import { dim, table, yellow } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import type { Start } from "../repo/change-start.ts";
import { accessTo } from "../repo/git-access.ts";
import { sendObjectsOfEdits } from "../repo/large-files.ts";
import { rightsOf } from "../rights.ts";
import { stateText } from "../views/state.ts";

/** A Changeset that this branch was submitted as before, and what has become of it since. */
interface Earlier {
  sent: Changeset;
  newest: Changeset;
}

interface Sent {
  /** The Changeset whose files are the commit's, which the next commit's change starts from. */
  changeset: Changeset;
  how: "submitted" | "revised" | "unchanged";
}

async function changesetOfId(context: Context, changeset: string): Promise<Output<"changeset_get">> {
  const { client, repo } = await context.inRepo();
  return client.call("changeset_get", { repo, changeset, analyse: false });
}

async function newestOf(context: Context, { id }: { id: string }): Promise<Output<"changeset_get">> {
  const now = await changesetOfId(context, id);
  return hasEnded(now) && now.revised_by ? newestOf(context, { id: now.revised_by }) : now;
}

async function earlierStack(context: Context, { checkout, target }: Start): Promise<Earlier[]> {
  const earlier: Earlier[] = [];
  for (const id of await rememberedStack(checkout)) {
    const sent = await changesetOfId(context, id).catch((error: unknown) => {
      // The checkout may have been linked to another repo since.
      if (!(error instanceof Refusal && error.code === "changeset_not_found")) throw error;
    });
    if (sent?.target === target) earlier.push({ sent, newest: await newestOf(context, sent) });
  }
  return earlier;
}

/**
 * Pairs commits with the changes that they were sent as, by their first lines. If as many are left over on each side, the
 * commits were reworded, and are paired in order.
 */
function pairUp(pieces: readonly Piece[], earlier: readonly Earlier[]): Map<Piece, Earlier> {
  const pairs = new Map<Piece, Earlier>();
  const unpaired = (): Earlier[] => earlier.filter((each) => ![...pairs.values()].includes(each));
  for (const piece of pieces) {
    const same = unpaired().filter(({ sent }) => firstLine(sent.message) === firstLine(piece.message));
    if (same[0]) pairs.set(piece, same.find(({ newest }) => newest.state !== "merged") ?? same[0]);
  }
  const [commits, changes] = [
    pieces.filter((piece) => !pairs.has(piece)),
    unpaired().filter(({ newest }) => newest.state !== "merged"),
  ];
  if (commits.length === changes.length)
    for (const [index, piece] of commits.entries()) pairs.set(piece, changes[index] as Earlier);
  return pairs;
}

async function treeOfChangeset(context: Context, { id, head }: Changeset): Promise<string> {
  const { client, repo } = await context.inRepo();
  const checkout = await context.checkout();
  await fetchCommit(
    checkout,
    await accessTo(context, await client.call("repo_get", { repo }), "read"),
    changesetRef(id),
    head,
  );
  return treeOf(checkout, head);
}

/** Whether a change stands on `below`, or on nothing that has yet to land if that has landed or there is none. */
async function standsOn(context: Context, { on }: Changeset, below: Changeset | undefined): Promise<boolean> {
  async function unlanded(id: string | undefined): Promise<string | undefined> {
    const newest = id ? await newestOf(context, { id }) : undefined;
    return newest?.state === "merged" ? undefined : newest?.id;
  }
  return (await unlanded(on)) === (await unlanded(below?.id));
}

/** Says what to do with a commit that was sent before: nothing, revise a Changeset, or send it as a new one. */
async function compare(
  context: Context,
  piece: Piece,
  { sent }: Earlier,
  below: Changeset | undefined,
): Promise<{ same: Changeset } | { revises?: string }> {
  const newest = await newestOf(context, sent);
  // After a squash, a commit has the same files as before, but the change that it stood on is gone.
  const isInPlace = newest.state === "merged" || (await standsOn(context, newest, below));
  for (const same of isInPlace ? [newest, sent] : [])
    if (same.message === piece.message && (await treeOfChangeset(context, same)) === piece.tree) return { same };
  if (newest.state === "merged") return {};
  if (newest.author === (await rightsOf(context)).agent) return { revises: newest.id };
  throw conflict(
    "revised_by_another",
    `${newest.author} has revised ${sent.id} as ${newest.id}, and ${shortCommit(piece.commit)} would undo that.`,
    `Rebase the later commits onto it: git fetch ${REMOTE} ${changesetRef(newest.id)} && git rebase --onto FETCH_HEAD ${piece.commit}`,
  );
}

interface Options {
  deadline?: string;
  seat?: string;
}

async function send(
  context: Context,
  { checkout, target }: Start,
  from: { base: string | undefined; tree: string },
  { tree, message }: Piece,
  more: Options & { revises?: string },
): Promise<Changeset> {
  const { client, repo } = await context.inRepo();
  await checkSubmodulesPublished(checkout, from.tree, tree);
  const files = await editsBetween(checkout, from.tree, tree);
  const filtered = await filteredAmong(checkout, await filesWrittenBetween(checkout, from.tree, tree));
  await sendObjectsOfEdits(context, checkout, files, undefined);
  const where = { repo, lane: more.revises ? undefined : context.lane, target, base: from.base ?? null };
  const { id } = await client.call("changeset_submit", { ...where, ...more, message, files, filtered });
  // zz now moves the changes above. Those that come out the same as the next commits then keep their approvals.
  if (more.revises) await client.call("queue_drain", { repo, wait_seconds: 0, unless_attended: true });
  return changesetOfId(context, id);
}

async function checkStackable(context: Context, { checkout, base }: Start, pieces: readonly Piece[]): Promise<void> {
  if (pieces.length === 0 || (await stagedTree(checkout)) !== pieces.at(-1)?.tree)
    throw conflict(
      "nothing_to_submit",
      pieces.length === 0
        ? "This checkout has no commit that zz lacks."
        : "Some changes are staged, and a stack has only commits.",
      "Commit each change by itself, then submit again.",
    );
  const baseTree = await treeOf(checkout, base);
  const empty = pieces.find(
    ({ tree, message }, index) => message === "" || tree === (pieces[index - 1]?.tree ?? baseTree),
  );
  if (empty)
    throw conflict(
      "empty_commit",
      `${shortCommit(empty.commit)} has no change or no message, so nothing was submitted.`,
      "Drop or reword it with `git rebase -i`.",
    );
  if (pieces.length > 1 && !(await rightsOf(context)).hasSomewhere("contributor"))
    throw forbidden(
      "role_required",
      "A stack needs the Role contributor, since nothing is built on a viewer's unreviewed change.",
      "Submit the commits as one change, without --stack.",
    );
}

/** Submits each commit as a change on the one before. Sending a branch again revises only what has changed. */
export async function submitStack(context: Context, start: Start, { deadline, seat }: Options): Promise<void> {
  const { checkout, base, target } = start;
  const pieces = await piecesAbove(checkout, base);
  await checkStackable(context, start, pieces);
  const earlier = await earlierStack(context, start);
  const pairs = pairUp(pieces, earlier);
  const sent: Sent[] = [];
  let from = { base, tree: await treeOf(checkout, base) };
  for (const [index, piece] of pieces.entries()) {
    const before = pairs.get(piece);
    const plan = before ? await compare(context, piece, before, sent.at(-1)?.changeset) : {};
    const changeset = "same" in plan ? plan.same : await send(context, start, from, piece, { deadline, seat, ...plan });
    sent.push({ changeset, how: "same" in plan ? "unchanged" : plan.revises ? "revised" : "submitted" });
    from = { base: changeset.head, tree: piece.tree };
    // Remember each at once, so that a run which fails halfway can be repeated without sending any twice.
    const rest = pieces.slice(index + 1).flatMap((later) => pairs.get(later)?.sent.id ?? []);
    await rememberStack(checkout, [...sent.map((each) => each.changeset.id), ...rest]);
  }

  const items: (Output<"changeset_get"> & Pick<Sent, "how">)[] = [];
  for (const { changeset, how } of sent) items.push({ ...(await newestOf(context, changeset)), how });
  const dropped: Changeset[] = [];
  for (const each of earlier)
    if (![...pairs.values()].includes(each)) dropped.push(await newestOf(context, each.newest));
  context.output.result({ items, next_cursor: null }, () => [
    `A stack of ${counted(items.length, "change")} for ${target}, in the order of landing:`,
    ...table(items.map(({ id, how, state, message }) => [`  ${id}`, how, stateText(state), headline(message)])),
    ...items.flatMap(({ id, held }) => (held ? [yellow(`${id} is held, since ${held}.`)] : [])),
    ...dropped
      .filter(isLive)
      .map(({ id }) =>
        yellow(`${id} is no longer among your commits, but is still open. To end it: zz veto ${id} --reason TEXT`),
      ),
    dim("To revise a change, amend its commit and run this again."),
  ]);
}
