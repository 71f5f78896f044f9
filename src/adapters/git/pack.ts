import { hash } from "node:crypto";
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { deflate, deflateSync } from "node:zlib";
import { syncFolder } from "../../git/files.ts";
import { launchGit } from "../../git/launcher.ts";
import { exitOf, GitError, type GitResult, spawnGit } from "../../git/run.ts";
import { checkOid } from "../../git-objects/ids.ts";
import type { GitObject, ObjectType } from "../../git-objects/objects.ts";
import { malformed, missing } from "../../protocol/refusal.ts";
import { INCOMING_PREFIX } from "./upkeep.ts";

/** Faults that old tools left in many real histories, and that can't hurt a checkout. */
export const HARMLESS_FAULTS: readonly string[] = [
  "badEmail",
  "badTimezone",
  "missingSpaceBeforeDate",
  "missingSpaceBeforeEmail",
  "missingTaggerEntry",
  "zeroPaddedDate",
  "zeroPaddedFilemode",
];

const INDEX_PACK = ["index-pack", "--stdin", `--strict=${HARMLESS_FAULTS.map((id) => `${id}=ignore`).join(",")}`];
const PACK_OBJECTS = ["pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset", "--no-use-bitmap-index"];
const TYPE_CODES: Record<ObjectType, number> = { commit: 1, tree: 2, blob: 3, tag: 4 };
/** Up to this size, compressing or writing on this thread takes less time than handing the work to another. */
const MAX_BLOCKING_BYTES = 256 * 1024;
const ZLIB_LOOKAHEAD_BYTES = 262;
const CHECKSUM_BYTES = 20;
const deflateOffThread = promisify(deflate);

/** A pack entry's header: the type and the size's lowest four bits, then the rest of the size in groups of seven. */
function entryHeader({ type, bytes }: GitObject): Buffer {
  const header: number[] = [];
  let byte = (TYPE_CODES[type] << 4) | (bytes.length % 16);
  for (let rest = Math.floor(bytes.length / 16); rest > 0; rest = Math.floor(rest / 128)) {
    header.push(byte | 0x80);
    byte = rest % 128;
  }
  return Buffer.from([...header, byte]);
}

function compress({ type, bytes }: GitObject): Buffer | Promise<Buffer> {
  // A tree is mostly ids, which don't compress.
  const level = type === "tree" ? 0 : 1;
  if (bytes.length > MAX_BLOCKING_BYTES) return deflateOffThread(bytes, { level });
  // Setting zlib up costs more than compressing a small object does, unless its tables are sized to fit.
  const windowBits = Math.min(Math.max(Math.ceil(Math.log2(bytes.length + ZLIB_LOOKAHEAD_BYTES)), 9), 15);
  return deflateSync(bytes, { level, windowBits, memLevel: windowBits - 6, chunkSize: bytes.length + 128 });
}

async function encodePack(objects: readonly GitObject[]): Promise<Buffer> {
  const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0", "latin1");
  header.writeUInt32BE(objects.length, 8);
  const pieces: Buffer[] = [header];
  for (const object of objects) {
    pieces.push(entryHeader(object), await compress(object));
  }
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const pack = Buffer.concat(pieces, length + CHECKSUM_BYTES);
  hash("sha1", pack.subarray(0, length), "buffer").copy(pack, length);
  return pack;
}

function indexFailure(error: GitError): Error {
  const fault = /^error: object ([0-9a-f]{40}): (.*)$/m.exec(error.stderr);
  if (!fault) return error;
  return malformed(
    "unsafe_object",
    `Git refuses the object ${fault[1]} (${fault[2]}).`,
    "Redo the change without it. To find it in a clone, run: git fsck --strict",
  );
}

/**
 * Has git check and index a pack in a temporary folder, and then moves it into the repo. Indexing in place would keep a
 * refused pack, and would run git's last checks after the pack became visible. The quick steps are synchronous, since
 * on a busy server each trip to the thread pool would wait for a whole turn of the event loop.
 */
async function receivePack(
  dir: string,
  index: (args: string[], incoming: string) => Promise<GitResult>,
): Promise<void> {
  const packFolder = join(dir, "objects/pack");
  const incoming = mkdtempSync(join(dir, INCOMING_PREFIX));
  try {
    const output = (await index([...INDEX_PACK, join(incoming, "new.pack")], incoming)).stdout.toString();
    const checksum = /^pack\t([0-9a-f]{40})$/m.exec(output)?.[1];
    if (!checksum) throw new GitError(INDEX_PACK, 0, "It named no pack.");
    // The index goes last, since that is what makes a pack visible.
    for (const kind of ["pack", "idx"]) {
      renameSync(join(incoming, `new.${kind}`), join(packFolder, `pack-${checksum}.${kind}`));
    }
    await syncFolder(packFolder);
  } catch (error) {
    throw error instanceof GitError ? indexFailure(error) : error;
  } finally {
    rmSync(incoming, { recursive: true, force: true });
  }
}

/** Adds the objects to the repo as one durable pack. Git checks them, and that everything they refer to exists. */
export async function writePack(dir: string, objects: readonly GitObject[]): Promise<void> {
  if (objects.length === 0) return;
  const pack = await encodePack(objects);
  await receivePack(dir, async (args, incoming) => {
    const inputFile = join(incoming, "sent");
    if (pack.length > MAX_BLOCKING_BYTES) await writeFile(inputFile, pack);
    else writeFileSync(inputFile, pack);
    return launchGit(args, { cwd: dir, inputFile });
  });
}

/** Streams `base..head` from one repo into another, with the same checks. A fetch would first list every ref. */
export async function copyPack(range: { from: string; to: string; base: string | null; head: string }): Promise<void> {
  const { from, to, base, head } = range;
  const revisions = `${checkOid(head)}\n${base === null ? "" : `^${checkOid(base)}\n`}`;
  let packing: ReturnType<typeof exitOf> | undefined;
  try {
    await receivePack(to, async (args) => {
      const indexer = spawnGit(args, { cwd: to, gitDir: "." });
      const exit = exitOf(indexer, to);
      const input = indexer.stdin as Writable;
      const packer = spawnGit(PACK_OBJECTS, { cwd: from, gitDir: "." });
      packing = exitOf(packer, from);
      packing.catch(() => input.end());
      packer.stdin?.end(revisions);
      packer.stdout?.pipe(input).once("close", () => packer.stdout?.destroy());
      const [{ code, stderr }, stdout] = await Promise.all([exit, buffer(indexer.stdout as Readable)]);
      if (code !== 0) throw new GitError(args, code, stderr);
      return { code, stdout, stderr };
    });
  } catch (error) {
    // A truncated pack means that pack-objects failed, so report its error instead.
    const packed = error instanceof GitError && error.stderr.includes("early EOF") && (await packing);
    if (!packed) throw error;
    const absent = /^fatal: bad object ([0-9a-f]{40})/m.exec(packed.stderr)?.[1];
    if (absent) throw missing("no_such_commit", `The shard has no commit ${absent}.`, "Push it there first: git push");
    throw new GitError(PACK_OBJECTS, packed.code, packed.stderr);
  }
}
