import {
  flatten,
  LADDER_REFS,
  NOTE_TARGET_OF_KIND,
  REPO_RUNG,
  type Rung,
  RungKind,
} from "../../../protocol/nouns/rung.ts";
import { sha1 } from "../../digest.ts";
import type { Git } from "../../ports/git.ts";
import { Notes } from "./notes.ts";

export const CODE_NOTES = `${LADDER_REFS}/code`;
export const CHANGESET_NOTES = `${LADDER_REFS}/changeset`;
/** This cursor holds the commit that the code's rungs describe. */
export const CODE_CURSOR = "code";

const READABLE_LENGTH = 60;

/** Where a note is, and the path of its top-level rung. The wanted rung may be embedded in that one. */
export interface Place {
  ref: string;
  oid: string;
  path: string;
  /** The full path of the rung wanted. */
  wanted: string;
}

/**
 * A notes ref holds only one note per commit, so each rung on the root commit has its own ref. The digest makes it
 * unique.
 */
export function rootRefOf(kind: RungKind, path: string): string {
  return `${LADDER_REFS}/${kind}/${path.replace(/[^A-Za-z0-9]+/g, "-").slice(0, READABLE_LENGTH)}-${sha1(path).slice(0, 10)}`;
}

const rootCommits = new WeakMap<Git, string>();

/** Returns the root commit. It is cached, since the default branch is never rewritten. */
export async function rootCommitOf(git: Git, head: string): Promise<string> {
  const root = rootCommits.get(git) ?? (await git.log.rootOf(head));
  rootCommits.set(git, root);
  return root;
}

/** Returns the rung path of a file or folder. A file called `_repo` is escaped, so it is not mistaken for the repo. */
export function codePath(path: string): string {
  return path === "" ? REPO_RUNG : path === REPO_RUNG ? `./${path}` : path;
}

export function filePath(rungPath: string): string {
  return rungPath === REPO_RUNG || rungPath === "." ? "" : rungPath.replace(/^\.\/|\/$/g, "");
}

async function codePlace(git: Git, head: string, wanted: string): Promise<Place | undefined> {
  // Both a file's name and a function's may have a # in it.
  for (let end = wanted.length; end > 0; end = wanted.lastIndexOf("#", end - 1)) {
    const file = filePath(wanted.slice(0, end));
    const entry = await git.entryAt(head, file);
    if (entry)
      return { ref: CODE_NOTES, oid: entry.oid, path: codePath(file), wanted: codePath(file) + wanted.slice(end) };
  }
  return undefined;
}

async function changesetPlace(git: Git, wanted: string): Promise<Place | undefined> {
  const [, prefix, rest = ""] = /^([0-9a-f]{7,40})(\/.*)?$/s.exec(wanted) ?? [];
  const commit = prefix && (await git.resolveCommit(prefix));
  return commit ? { ref: CHANGESET_NOTES, oid: commit, path: commit, wanted: commit + rest } : undefined;
}

/** Where a rung of this kind and path is or would be, with the code as at `head`. */
export async function placeOf(git: Git, head: string, kind: RungKind, path: string): Promise<Place | undefined> {
  const target = NOTE_TARGET_OF_KIND[kind];
  if (target === "code") return codePlace(git, head, path);
  if (target === "changeset") return changesetPlace(git, path);
  const oid = await rootCommitOf(git, head);
  // An answer is embedded in the rung of its imported thread.
  const thread = kind === "answer" && /^(?:issues|pulls)\/\d+(?=#)/.exec(path)?.[0];
  if (thread) return { ref: rootRefOf("ask", thread), oid, path: thread, wanted: path };
  return { ref: rootRefOf(kind, path), oid, path, wanted: path };
}

/** One kind for each place where a rung can be stored, in the order in which they are searched. */
const KINDS_TRIED = RungKind.options.filter(
  (kind) => kind === "file" || kind === "changeset" || NOTE_TARGET_OF_KIND[kind] === "root",
);

export async function findRung(git: Git, head: string, path: string, kind?: RungKind): Promise<Rung | undefined> {
  for (const candidate of kind ? [kind] : KINDS_TRIED) {
    const place = await placeOf(git, head, candidate, path);
    const rungs = place ? await (await Notes.open(git, place.ref)).rungsOn(place.oid) : [];
    const found = rungs
      .filter((rung) => rung.path === place?.path)
      .flatMap(flatten)
      .find((rung) => rung.path === place?.wanted);
    if (found) return found;
  }
  return undefined;
}
