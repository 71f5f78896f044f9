import { setImmediate as giveWay } from "node:timers/promises";
import type { Batch, Published, SecretScanner } from "../../engine/ports/git.ts";
import { runGit } from "../../git/run.ts";
import { changedFiles } from "../../git-objects/changed-paths.ts";
import { checkOid } from "../../git-objects/ids.ts";
import { SUBMODULE_MODE, textOf } from "../../git-objects/tree.ts";
import type { AddedSecret } from "../../protocol/nouns/secret.ts";
import { type Finder, type Found, trimmedLines } from "../../secrets/found.ts";
import { loadKeyFinder, mayHoldKey } from "../../secrets/known-keys.ts";
import type { Repository } from "./repository.ts";

const LARGEST_FILE_BYTES = 32 * 1024 * 1024;
/** Like git, treat a file as binary if it has a NUL within this many bytes. */
const SNIFFED_BYTES = 8_000;
/**
 * A large file is searched in parts, so that a server can do other work in between. Parts overlap by the longest key.
 */
const PART_CHARACTERS = 256 * 1024;
const OVERLAP_CHARACTERS = 16_384;
const FILES_AT_ONCE = 8;
const REVERTED = /^This reverts commit ([\da-f]{40})\b/gm;
const MOST_REVERTED = 20;

interface Candidate extends AddedSecret {
  /** The secret exactly as it appears in the file. */
  text: string;
}

export interface Search {
  git: Repository;
  published: Published;
  /** What to look for. The default finds well-known kinds of key. */
  find?: Finder;
}

interface NewBlob {
  path: string;
  oid: string;
}

async function candidatesIn({ find }: Search, path: string, bytes: Buffer): Promise<Candidate[]> {
  if (bytes.subarray(0, SNIFFED_BYTES).includes(0)) return [];
  const text = bytes.toString();
  if (!find && !mayHoldKey(text)) return [];
  const finder = find ?? (await loadKeyFinder());
  const found: Found[] = [];
  for (let from = 0; from < text.length; from += PART_CHARACTERS) {
    if (from > 0) await giveWay();
    const offset = Math.max(from - OVERLAP_CHARACTERS, 0);
    for (const each of finder(text.slice(offset, from + PART_CHARACTERS + OVERLAP_CHARACTERS))) {
      const [start, end] = [each.start + offset, each.end + offset];
      if (start >= from && start < from + PART_CHARACTERS) found.push({ ...each, start, end });
    }
  }
  let [line, nextBreak] = [1, text.indexOf("\n")];
  return found
    .sort((a, b) => a.start - b.start)
    .map(({ start, end, kind, fingerprint }) => {
      for (; nextBreak >= 0 && nextBreak < start; line++) nextBreak = text.indexOf("\n", nextBreak + 1);
      return { path, line, kind, fingerprint, text: text.slice(start, end) };
    });
}

async function candidatesOf(search: Search, batch: Batch, blobs: readonly NewBlob[]): Promise<Candidate[]> {
  async function read({ path, oid }: NewBlob): Promise<Candidate[]> {
    const size = batch.pending.get(oid)?.bytes.length ?? (await search.git.objectSize(oid)) ?? 0;
    return size > LARGEST_FILE_BYTES ? [] : candidatesIn(search, path, await batch.readBlob(oid));
  }
  const candidates: Candidate[][] = [];
  for (let at = 0; at < blobs.length; at += FILES_AT_ONCE)
    candidates.push(...(await Promise.all(blobs.slice(at, at + FILES_AT_ONCE).map(read))));
  return candidates.flat();
}

/** Drops the secrets that a published commit already has, so a line that is kept, moved or copied is not reported. */
async function unpublished({ git, published }: Search, candidates: Candidate[]): Promise<AddedSecret[]> {
  if (candidates.length === 0) return [];
  const commits = [...new Set(await published())].flatMap((commit) => (commit ? checkOid(commit) : []));
  const linesOf = ({ text }: Candidate): string[] => trimmedLines(text);
  const input = `${[...new Set(candidates.flatMap(linesOf))].join("\n")}\n`;
  const grep = ["grep", "--fixed-strings", "--only-matching", "-h", "-I", "-f", "-", ...commits, "--"];
  const said = commits.length > 0 && (await runGit(grep, { cwd: git.dir, gitDir: ".", input, allow: [1] })).stdout;
  const there = new Set(said ? said.toString().split("\n") : []);
  // If two values overlap, `git grep` prints only the longer.
  const isThere = (line: string): boolean => there.has(line) || [...there].some((longer) => longer.includes(line));
  const added = new Map<string, AddedSecret>();
  for (const candidate of candidates) {
    const { text: _text, ...secret } = candidate;
    const key = `${secret.fingerprint} ${secret.path}`;
    if (!added.has(key) && !linesOf(candidate).every(isThere)) added.set(key, secret);
  }
  return [...added.values()];
}

/** Finds the secrets that the tree `to` adds to `from`. Each is reported once per file, at its first line. */
export async function secretsInTree(
  search: Search,
  batch: Batch,
  from: string | null,
  to: string,
): Promise<AddedSecret[]> {
  const changed = await changedFiles(batch, from, to);
  const earlier = new Set(changed.map(({ before }) => before?.oid));
  const blobs = changed.flatMap(({ path, after }) =>
    after && after.mode !== SUBMODULE_MODE && !earlier.has(after.oid) ? { path: textOf(path), oid: after.oid } : [],
  );
  return unpublished(search, await candidatesOf(search, batch, blobs));
}

/** Commits are passed on standard input, since a push may name thousands. Options such as `--not` must be arguments. */
async function revList(git: Repository, flags: string[], revisions: readonly string[]): Promise<string> {
  const options = revisions.filter((word) => word.startsWith("--"));
  const input = `${revisions.filter((word) => !word.startsWith("--")).join("\n")}\n`;
  const args = ["rev-list", ...flags, "--stdin", ...options];
  return (await runGit(args, { cwd: git.dir, gitDir: ".", input })).stdout.toString();
}

export function messagesOf(git: Repository, revisions: readonly string[]): Promise<string> {
  return revList(git, ["--no-commit-header", "--format=%B"], revisions);
}

/** The secrets in any file or message of the commits that these arguments of `git rev-list` name. */
async function secretsInCommits(search: Search, revisions: readonly string[]): Promise<AddedSecret[]> {
  const { git } = search;
  const [listing, messages] = await Promise.all([
    revList(git, ["--objects", "--filter=object:type=blob", "--filter-provided-objects"], revisions),
    messagesOf(git, revisions),
  ]);
  const blobs = [...listing.matchAll(/^([\da-f]{40}) ?(.*)/gm)].map(([, oid = "", path = ""]) => ({ oid, path }));
  const inFiles = await candidatesOf(search, git.batch(), blobs);
  const inMessages = await candidatesIn(search, "a commit's message", Buffer.from(messages));
  return unpublished(search, [...inFiles, ...inMessages.map((each) => ({ ...each, line: null }))]);
}

/** Returns the parent of each landed commit that the message says it reverts. A revert only restores what that had. */
export async function beforeReverted(git: Repository, message: string, base: string | null): Promise<string[]> {
  const parents: string[] = [];
  for (const [, commit = ""] of [...message.matchAll(REVERTED)].slice(0, MOST_REVERTED))
    if (base && (await git.isAncestor(commit, base))) parents.push(...(await git.readCommit(commit)).parents);
  return parents;
}

export function secretScannerOf(git: Repository): SecretScanner {
  return {
    inTree: (published, batch, from, to) => secretsInTree({ git, published }, batch, from, to),
    inCommits: (published, revisions) => secretsInCommits({ git, published }, revisions),
    messagesOf: (revisions) => messagesOf(git, revisions),
    beforeReverted: (message, base) => beforeReverted(git, message, base),
  };
}
