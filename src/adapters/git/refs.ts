import { join, resolve } from "node:path";
import type { RefMove } from "../../engine/ports/git.ts";
import { readLine, syncFolder } from "../../git/files.ts";
import { GitError, gitText } from "../../git/run.ts";
import { foldersAbove } from "../../git-objects/folders-above.ts";
import { checkOid, checkRef, isOid, ZERO_OID } from "../../git-objects/ids.ts";
import { removeIfAbandoned } from "./locks.ts";
import { readPackedRefs } from "./packed-refs.ts";
import { type RefUpdater, UPDATE_REF } from "./ref-updater.ts";

const MAX_LOCK_WAITS = 10;
const NOT_AT_FROM = /but expected [0-9a-f]{40}$|reference already exists$|unable to resolve reference '\S*'$/m;

async function matchingRefs(dir: string, pattern: string): Promise<Map<string, string>> {
  const args = ["for-each-ref", "--format=%(objectname) %(refname)", "--", pattern];
  const lines = (await gitText(args, { cwd: dir, gitDir: "." })).split("\n").filter(Boolean);
  return new Map(lines.map((line) => [line.slice(41), line.slice(0, 40)]));
}

export async function listRefs(dir: string, prefix: string): Promise<Map<string, string>> {
  // Git matches whole folders only.
  const refs = await matchingRefs(dir, prefix.slice(0, prefix.lastIndexOf("/") + 1) || "refs/");
  return new Map([...refs].filter(([ref]) => ref.startsWith(prefix)));
}

export async function readRef(dir: string, ref: string): Promise<string | null> {
  const loose = readLine(join(dir, checkRef(ref)));
  if (loose !== undefined && isOid(loose)) return loose;
  // Git writes packed-refs before it removes a loose file, so reading in this order misses nothing.
  if (loose === undefined) return (await readPackedRefs(dir))(ref);
  return (await matchingRefs(dir, ref)).get(ref) ?? null;
}

/** Moves all the refs atomically. Returns false if one was not at its `from`. */
export async function moveRefs(updater: RefUpdater, moves: readonly RefMove[]): Promise<boolean> {
  const { dir } = updater;
  if (moves.length === 0) return true;
  const input = moves
    .map(({ ref, from, to }) => `update ${checkRef(ref)}\0${checkOid(to ?? ZERO_OID)}\0${checkOid(from ?? ZERO_OID)}\0`)
    .join("");
  for (let waits = 1; ; waits++) {
    const { code, stderr } = await updater.transact(input);
    if (code === 0) break;
    if (NOT_AT_FROM.test(stderr)) return false;
    const lock = /Unable to create '(.*\.lock)': File exists/.exec(stderr)?.[1];
    if (lock === undefined || waits === MAX_LOCK_WAITS) throw new GitError(UPDATE_REF, code, stderr);
    removeIfAbandoned(dir, resolve(dir, lock));
  }
  await Promise.all(foldersAbove(moves.map(({ ref }) => ref)).map((folder) => syncFolder(join(dir, folder))));
  return true;
}
