import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { Author, LoggedCommit, NamedCommit, Tag } from "../../engine/ports/git-log.ts";
import type { PageBounds } from "../../engine/ports/storage.ts";
import { launchGit } from "../../git/launcher.ts";
import { exitOf, GitError, gitText, spawnGit } from "../../git/run.ts";
import { checkOid } from "../../git-objects/ids.ts";

export const HEADER = "--format=%x00%H%x00%aN%x00%aI%x00%B%x00";

function timeIn(text: string): string {
  return new Date(Date.parse(text) || 0).toISOString();
}

/** Each commit of a log that was printed with `HEADER`, and what follows its message. */
export function recordsIn(log: string): [LoggedCommit, string][] {
  return log
    .split(/(?:^|\n)\0(?=[0-9a-f]{40}\0)/)
    .slice(1)
    .map((record) => {
      const [commit = "", author = "", at = "", message = "", ...rest] = record.split("\0");
      return [{ commit, author, at: timeIn(at), message: message.trim() }, rest.join("")];
    });
}

async function log(dir: string, args: string[]): Promise<LoggedCommit[]> {
  return recordsIn(await gitText(["log", HEADER, ...args], { cwd: dir, gitDir: "." })).map(([commit]) => commit);
}

/**
 * The newest commits up to `head` that changed a path. The empty path matches all. A file is followed through renames.
 */
export function commitsTouching(
  dir: string,
  head: string,
  { path, isFile, limit }: { path: string; isFile: boolean; limit: number },
): Promise<LoggedCommit[]> {
  return log(dir, [`--max-count=${limit}`, ...(isFile ? ["--follow"] : []), checkOid(head), "--", path || "."]);
}

/** One page of the log, newest first. Git is stopped once it has written more than the page may hold. */
export async function logFrom(
  dir: string,
  head: string,
  { path, without, skip, limit, bytes }: { path?: string; without?: string; skip: number } & PageBounds,
): Promise<{ commits: LoggedCommit[]; more: boolean }> {
  const args = (count: number): string[] => [
    `--skip=${skip}`,
    `--max-count=${count}`,
    checkOid(head),
    ...(without ? [`^${checkOid(without)}`] : []),
    "--",
    ...(path ? [path] : []),
  ];
  const { stdout } = await launchGit(["log", HEADER, ...args(limit + 1)], { cwd: dir, maxBytes: bytes });
  const found = recordsIn(stdout.toString("utf8", 0, bytes + 1)).map(([commit]) => commit);
  if (stdout.length <= bytes) return { commits: found.slice(0, limit), more: found.length > limit };
  // The last of them may have been cut short.
  if (found.length > 1) return { commits: found.slice(0, -1), more: true };
  const ids = await launchGit(["rev-list", ...args(2)], { cwd: dir });
  const [first, second] = ids.stdout.toString().split("\n");
  return { commits: [await logOf(dir, first as string)], more: !!second };
}

export async function logOf(dir: string, commit: string): Promise<LoggedCommit> {
  return (await log(dir, ["--no-walk", checkOid(commit), "--"]))[0] as LoggedCommit;
}

/** Every commit after `from` and up to `to`, with parents before their children, and always in the same order. */
export async function commitsBetween(dir: string, from: string | null, to: string): Promise<string[]> {
  const range = from === null ? checkOid(to) : `${checkOid(from)}..${checkOid(to)}`;
  const list = await launchGit(["rev-list", "--topo-order", "--reverse", range, "--"], { cwd: dir });
  return list.stdout.toString().split("\n").filter(Boolean);
}

/** Everyone who wrote a commit up to `head`, by the name that `.mailmap` gives them. */
export async function commitAuthors(dir: string, head: string, newestKept: number): Promise<Author[]> {
  const args = ["log", "--format=%H%x00%aN%x00%aI%x00%s", checkOid(head), "--"];
  const child = spawnGit(args, { cwd: dir, gitDir: "." });
  const authors = new Map<string, Author>();
  createInterface({ input: child.stdout as Readable }).on("line", (line) => {
    const [commit = "", name, time = "", message = ""] = line.split("\0");
    if (!name) return;
    const at = timeIn(time);
    const author = authors.get(name) ?? { name, commits: 0, firstAt: at, lastAt: at, newest: [] };
    authors.set(name, author);
    if (author.commits++ < newestKept) author.newest.push({ commit, author: name, at, message });
    if (at < author.firstAt) author.firstAt = at;
    if (at > author.lastAt) author.lastAt = at;
  });
  const { code, stderr } = await exitOf(child, dir);
  if (code !== 0) throw new GitError(args, code, stderr);
  return [...authors.values()];
}

/** A field of the object that a tag leads to, or else of the ref's own object. */
function peeled(field: string): string {
  return `%(if)%(*${field})%(then)%(*${field})%(else)%(${field})%(end)`;
}

export async function namedCommits(dir: string, refs?: readonly string[]): Promise<NamedCommit[]> {
  const format = `--format=%(refname) ${peeled("objecttype")} ${peeled("objectname")} %(creatordate:iso-strict)`;
  const args = [
    "for-each-ref",
    "--sort=-version:refname",
    "--sort=-creatordate",
    format,
    "--",
    ...(refs ?? ["refs/heads/", "refs/tags/"]),
  ];
  return (await gitText(args, { cwd: dir, gitDir: "." })).split("\n").flatMap((line) => {
    const [ref = "", type, commit = "", at = ""] = line.split(" ");
    // Git takes each name for a folder as well.
    return type === "commit" && (refs?.includes(ref) ?? true) ? [{ ref, commit, at: timeIn(at) }] : [];
  });
}

/** The tags that point to commits. A tag with no message of its own gets its commit's message. */
export async function tagsOf(dir: string): Promise<Tag[]> {
  const fields = [
    "%(refname:lstrip=2)",
    peeled("objecttype"),
    peeled("objectname"),
    "%(taggername)%(authorname)",
    "%(creatordate:iso-strict)",
    "%(contents:subject)%0a%0a%(contents:body)",
  ];
  const format = `--format=${fields.join("%00")}%00`;
  const values = (await gitText(["for-each-ref", format, "refs/tags/"], { cwd: dir, gitDir: "." })).split("\0");
  const tags: Tag[] = [];
  for (let index = 0; index + fields.length < values.length; index += fields.length) {
    const [name = "", type, commit = "", author = "", at = "", text = ""] = values.slice(index, index + fields.length);
    if (type === "commit")
      tags.push({ name: name.replace(/^\n/, ""), commit, author, at: timeIn(at), message: text.trim() });
  }
  return tags;
}
