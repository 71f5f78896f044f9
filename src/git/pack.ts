import { hash } from "node:crypto";
import { mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { deflate, deflateSync } from "node:zlib";
import { malformed, missing } from "../protocol/refusal.ts";
import { syncFolder } from "./files.ts";
import { launchGit } from "./launcher.ts";
import { checkOid, type GitObject, type ObjectType } from "./objects.ts";
import { exitOf, GitError, type GitResult, spawnGit } from "./run.ts";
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
const MAX_BLOCKING_DEFLATE_BYTES = 256 * 1024;
const MAX_STORED_BLOCK_BYTES = 0xffff;
const ZLIB_LOOKAHEAD_BYTES = 262;
const CHECKSUM_BYTES = 20;
const ADLER_MODULUS = 65_521;
const deflateOffThread = promisify(deflate);

/** The type and the size's lowest four bits, then the rest of the size seven bits at a time. */
function entryHeader({ type, bytes }: GitObject): Buffer {
  const header: number[] = [];
  let byte = (TYPE_CODES[type] << 4) | (bytes.length % 16);
  for (let rest = Math.floor(bytes.length / 16); rest > 0; rest = Math.floor(rest / 128)) {
    header.push(byte | 0x80);
    byte = rest % 128;
  }
  return Buffer.from([...header, byte]);
}

/** What zlib writes at level 0, without the cost of setting zlib up: a header, one stored block and an Adler-32 sum. */
function storedStream(bytes: Buffer): Buffer {
  const stream = Buffer.concat([Buffer.from([0x78, 0x01, 0x01, 0, 0, 0, 0]), bytes], 7 + bytes.length + 4);
  stream.writeUInt16LE(bytes.length, 3);
  stream.writeUInt16LE(bytes.length ^ 0xffff, 5);
  let sum = 1;
  let sumOfSums = 0;
  for (let at = 0; at < bytes.length; at++) {
    sum += bytes[at] as number;
    sumOfSums += sum;
  }
  stream.writeUInt16BE(sumOfSums % ADLER_MODULUS, stream.length - 4);
  stream.writeUInt16BE(sum % ADLER_MODULUS, stream.length - 2);
  return stream;
}

function zlibStreamOf({ type, bytes }: GitObject): Buffer | Promise<Buffer> {
  // A tree is mostly ids, which don't compress.
  if (type === "tree" && bytes.length <= MAX_STORED_BLOCK_BYTES) return storedStream(bytes);
  if (bytes.length > MAX_BLOCKING_DEFLATE_BYTES) return deflateOffThread(bytes, { level: 1 });
  // Setting zlib up costs more than compressing a small object does, unless its tables are sized to fit.
  const windowBits = Math.min(Math.max(Math.ceil(Math.log2(bytes.length + ZLIB_LOOKAHEAD_BYTES)), 9), 15);
  return deflateSync(bytes, { level: 1, windowBits, memLevel: windowBits - 6, chunkSize: bytes.length + 128 });
}

async function encodePack(objects: readonly GitObject[]): Promise<Buffer> {
  const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0", "latin1");
  header.writeUInt32BE(objects.length, 8);
  const pieces: Buffer[] = [header];
  for (const object of objects) {
    pieces.push(entryHeader(object), await zlibStreamOf(object));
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
 * Has git check and index a pack, off to one side, and then moves it in.
 * Left to itself, git keeps what it refused, and runs its last checks after the pack is live.
 */
async function receivePack(
  dir: string,
  index: (args: string[], incoming: string) => Promise<GitResult>,
): Promise<void> {
  const packFolder = join(dir, "objects/pack");
  const incoming = await mkdtemp(join(dir, INCOMING_PREFIX));
  try {
    const said = (await index([...INDEX_PACK, join(incoming, "new.pack")], incoming)).stdout.toString();
    const checksum = /^pack\t([0-9a-f]{40})$/m.exec(said)?.[1];
    if (!checksum) throw new GitError(INDEX_PACK, 0, "It named no pack.");
    // The index goes last, since that is what makes a pack visible.
    for (const kind of ["pack", "idx"]) {
      await rename(join(incoming, `new.${kind}`), join(packFolder, `pack-${checksum}.${kind}`));
    }
    await syncFolder(packFolder);
  } catch (error) {
    throw error instanceof GitError ? indexFailure(error) : error;
  } finally {
    await rm(incoming, { recursive: true, force: true });
  }
}

/** Adds the objects to the repo as one pack: checked, with nothing that they name missing, and durable. */
export async function writePack(dir: string, objects: readonly GitObject[]): Promise<void> {
  if (objects.length === 0) return;
  const pack = await encodePack(objects);
  await receivePack(dir, async (args, incoming) => {
    const inputFile = join(incoming, "sent");
    await writeFile(inputFile, pack);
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
    // A pack that stops short is the sender's failure, and the sender knows why.
    const packed = error instanceof GitError && error.stderr.includes("early EOF") && (await packing);
    if (!packed) throw error;
    const absent = /^fatal: bad object ([0-9a-f]{40})/m.exec(packed.stderr)?.[1];
    if (absent) throw missing("no_such_commit", `The shard has no commit ${absent}.`, "Push it there first: git push");
    throw new GitError(PACK_OBJECTS, packed.code, packed.stderr);
  }
}
