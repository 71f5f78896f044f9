import { z } from "zod";
import { groupBy } from "../../../protocol/groups.ts";
import type { Changeset, CommentThread } from "../../../protocol/nouns/changeset.ts";
import { Comment } from "../../../protocol/nouns/changeset.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { startOf } from "../../../protocol/text.ts";
import type { Git } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { textAt } from "../repo/file-text.ts";
import { lineFollower } from "../repo/follow-line.ts";
import { findChangeset } from "../repo/lookup.ts";
import { earlierRevisions } from "./revisions.ts";

const LARGEST_FOLLOWED_BYTES = 2 * 1024 * 1024;
const QUOTED_CHARACTERS = 300;

/** The line comments with which a revision was sent back. */
interface Round {
  revision: Changeset;
  from: string;
  at: string;
  comments: z.infer<typeof Comment>[];
}

async function roundOf(state: RepoState, revision: Changeset): Promise<Round | undefined> {
  // A change that was already approved is sent back by answering its `submit_changeset`.
  for (const id of [revision.review_ask, revision.submit_ask].filter(Boolean)) {
    const { answer } = await state.asks.need(id);
    const comments = answer?.action === "deny" ? z.array(Comment).safeParse(answer.payload.comments).data : undefined;
    if (answer && comments?.length) return { revision, from: answer.from, at: answer.at, comments };
  }
  return undefined;
}

/** The text whose lines a comment counts: the file as proposed or, if the change deletes it, as it was. */
async function commentedText(
  git: Git,
  { base, head, write_set }: Changeset,
  path: string,
): Promise<string | undefined> {
  if (!(await git.has(head))) return undefined;
  const proposed = await textAt(git, head, path, LARGEST_FOLLOWED_BYTES);
  return proposed ?? (base && write_set.includes(path) ? textAt(git, base, path, LARGEST_FOLLOWED_BYTES) : undefined);
}

async function nameIn(git: Git, later: Changeset, earlier: Changeset, path: string): Promise<string> {
  if (!(await git.has(earlier.head)) || !(await git.has(later.head)) || (await git.entryAt(later.head, path)))
    return path;
  return (await git.changes(earlier.head, later.head)).find(({ from }) => from === path)?.path ?? path;
}

/** Moves each comment of a round to its place in `changeset`, as a thread of its own. */
async function placed(
  git: Git,
  changeset: Changeset,
  { revision, from, at, comments }: Round,
): Promise<CommentThread[]> {
  const threads: CommentThread[] = [];
  for (const [written, ofFile] of groupBy(comments, ({ path }) => path)) {
    const path = await nameIn(git, changeset, revision, written);
    const [before = "", after] = [
      await commentedText(git, revision, written),
      await commentedText(git, changeset, path),
    ];
    const [follow, lines] = [lineFollower(before, after ?? ""), before.split("\n")];
    for (const { line, text } of ofFile) {
      const now = revision === changeset ? { line, isChanged: false } : follow(line);
      const was = now.isChanged || after === undefined ? startOf(lines[line - 1] ?? "", QUOTED_CHARACTERS) : undefined;
      threads.push({
        path,
        line: after === undefined ? null : now.line,
        comments: [{ from, at, text, changeset: revision.id, was }],
      });
    }
  }
  return threads;
}

export async function threadsOn(call: RepoCall, given: string): Promise<Output<"changeset_threads">> {
  const { changeset, rounds } = await call.read(async (state) => {
    const changeset = await findChangeset(state, given);
    const rounds = [await roundOf(state, changeset)];
    for await (const earlier of earlierRevisions(state, changeset)) rounds.unshift(await roundOf(state, earlier));
    return { changeset, rounds: rounds.filter((round) => round !== undefined) };
  });
  const single: CommentThread[] = [];
  for (const round of rounds) single.push(...(await placed(call.git, changeset, round)));
  const threads = [...groupBy(single, ({ path, line }) => `${line} ${path}`).values()].map((same) => ({
    ...(same[0] as CommentThread),
    comments: same.flatMap(({ comments }) => comments),
  }));
  return { threads };
}
