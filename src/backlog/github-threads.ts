import { hash } from "node:crypto";
import { createScanner } from "jsonc-parser";
import * as z from "zod";
import { groupBy } from "../protocol/groups.ts";
import type { Thread } from "../protocol/nouns/thread.ts";
import { tryParse } from "../protocol/parse.ts";
import { malformed, quote, type Refusal } from "../protocol/refusal.ts";
import { timeOf } from "../protocol/text.ts";
import { decodeText } from "../text-files/decode.ts";

const EXPORTS = {
  issue: "gh issue list --state all --limit 1000 --json number,title,body,author,createdAt,state,url,labels,comments",
  pull_request:
    "gh pr list --state all --limit 1000 --json number,title,body,author,createdAt,state,url,labels,comments,reviews,mergeCommit",
};
/** `gh … list` stops at 100 comments a thread, and has none of those on lines of code. */
export const COMMENTS_EXPORT =
  'for of in issues pulls; do gh api --paginate "repos/{owner}/{repo}/$of/comments?per_page=100"; done';
const ADDRESS = /\/(issues|pull)\/(\d+)\/?$/;

/** `gh` prints only the fields that were chosen, and null for one that has no value. */
function maybe<T extends z.ZodType>(schema: T): z.ZodType<z.output<T> | undefined> {
  return schema
    .nullish()
    .transform((value) => value ?? undefined)
    .optional();
}

const OptionalText = maybe(z.string().transform((text) => text.replace(/\r\n?/g, "\n").trim()));
const Time = maybe(
  z.string().transform((text) => (Number.isNaN(Date.parse(text)) ? undefined : timeOf(Date.parse(text)))),
);
const Post = z.object({
  author: maybe(z.object({ login: OptionalText })),
  body: OptionalText,
  url: OptionalText,
  createdAt: Time,
});
const Reply = Post.extend({ id: OptionalText, submittedAt: Time, state: OptionalText });
const Item = Post.extend({
  number: maybe(z.int().min(1)),
  title: OptionalText,
  state: OptionalText,
  labels: maybe(z.array(z.object({ name: z.string() }))),
  mergeCommit: maybe(z.object({ oid: z.string() })),
  comments: maybe(z.array(Reply)),
  reviews: maybe(z.array(Reply)),
});

const ApiComment = z.object({
  node_id: z.string(),
  html_url: z.string(),
  user: maybe(z.object({ login: OptionalText })),
  body: OptionalText,
  created_at: Time,
  path: OptionalText,
  line: maybe(z.int()),
  original_line: maybe(z.int()),
});

function postIn({
  author,
  body,
  url,
  createdAt,
}: z.infer<typeof Post>): Pick<Thread, "author" | "body" | "url" | "at"> {
  return { author: author?.login || undefined, body, url: url || undefined, at: createdAt };
}

function byTime(a: { at?: string }, b: { at?: string }): number {
  return (a.at ?? "").localeCompare(b.at ?? "");
}

function repliesOf({ comments = [], reviews = [] }: z.infer<typeof Item>): Thread["replies"] {
  return [...comments, ...reviews]
    .map((reply) => {
      const post = { ...postIn(reply), at: reply.createdAt ?? reply.submittedAt };
      // Some versions of gh give a review no id.
      const id = reply.id || hash("sha1", JSON.stringify([post.author, post.at ?? post.body])).slice(0, 10);
      return { id, ...post, verdict: reply.state?.toLowerCase() };
    })
    .sort(byTime);
}

/** Parses a file into one list. `gh api --paginate` may print its pages one after another, or as a list of lists. */
function listIn(bytes: Buffer, refuse: (cause: string) => Refusal): unknown[] {
  const text = decodeText(bytes).trim();
  if (text.includes("\0")) throw refuse("is not text, or is UTF-16 with no byte order mark.");
  if (text === "") throw refuse("is empty.");
  const [scanner, pages] = [createScanner(text, true), [] as string[]];
  for (let [depth, start] = [0, 0]; scanner.getPosition() < text.length; ) {
    scanner.scan();
    const sign = text[scanner.getTokenOffset()] ?? "";
    depth += Number("[{".includes(sign)) - Number("]}".includes(sign));
    if (depth > 0 && scanner.getPosition() < text.length) continue;
    pages.push(text.slice(start, scanner.getPosition()));
    start = scanner.getPosition();
  }
  try {
    return pages.map((page) => JSON.parse(page)).flat(2);
  } catch (error) {
    throw refuse(`is not JSON: ${(error as Error).message}.`);
  }
}

/**
 * Parses the output of `gh issue list --json` or `gh pr list --json`. The single thread that `view` prints is accepted
 * too.
 */
export function parseThreads(bytes: Buffer, kind: Thread["kind"], file: string): Thread[] {
  const refuse = (cause: string): Refusal =>
    malformed("bad_export", `${quote(file)} ${cause}`, `Make it with: ${EXPORTS[kind]} > FILE`);
  const parsed = tryParse(z.array(Item), listIn(bytes, refuse), "It");
  if ("fault" in parsed) throw refuse(`is not as gh prints it: ${parsed.fault.sentence}`);

  return parsed.value.map((item, index) => {
    const [, section, digits] = ADDRESS.exec(item.url ?? "") ?? [];
    const number = item.number ?? Number(digits);
    if (!number) throw refuse(`has neither a number nor a url in its item ${index + 1}.`);
    if (section && (section === "issues") !== (kind === "issue"))
      throw refuse(
        kind === "issue" ? "holds pull requests, which go with --prs." : "holds issues, which go with --issues.",
      );
    return {
      kind,
      number,
      title: item.title,
      ...postIn(item),
      state: item.state?.toLowerCase(),
      labels: item.labels?.map(({ name }) => name),
      commit: item.mergeCommit?.oid,
      replies: repliesOf(item),
    };
  });
}

/**
 * Parses the output of `gh api` into threads that hold only comments. A comment on a line of code starts with its path
 * and line.
 */
export function parseComments(bytes: Buffer, file: string): Thread[] {
  const refuse = (cause: string): Refusal =>
    malformed("bad_export", `${quote(file)} ${cause}`, `Make it with: ${COMMENTS_EXPORT} > FILE`);
  const parsed = tryParse(z.array(ApiComment), listIn(bytes, refuse), "It");
  if ("fault" in parsed) throw refuse(`is not as gh api prints comments: ${parsed.fault.sentence}`);
  return parsed.value.map(
    ({ node_id: id, html_url: url, user, body, created_at: at, path, line, original_line }, index) => {
      const [, section, digits] = ADDRESS.exec(url.replace(/#.*/, "")) ?? [];
      if (!digits) throw refuse(`has no issue or pull request in the html_url of its item ${index + 1}.`);
      const place = path && [path, line ?? original_line].filter(Boolean).join(":");
      const reply = { id, author: user?.login || undefined, at, url, body: place ? `${place}: ${body ?? ""}` : body };
      return { kind: section === "issues" ? "issue" : "pull_request", number: Number(digits), replies: [reply] };
    },
  );
}

/** One thread for each issue or pull request, with each reply once, oldest first. */
export function mergeThreads(threads: readonly Thread[]): Thread[] {
  return [...groupBy(threads, ({ kind, number }) => `${kind} ${number}`).values()].map((same) => {
    const replies = new Map(same.flatMap(({ replies }) => replies.map((reply) => [reply.id, reply] as const)));
    return { ...(same[0] as Thread), replies: [...replies.values()].sort(byTime) };
  });
}
