import { createHash, hash } from "node:crypto";
import { createReadStream, createWriteStream, readFileSync, statSync } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Refusal, unavailable } from "../../protocol/refusal.ts";
import type { Bucket } from "./bucket.ts";
import type { Position, StoredFile } from "./folder-state.ts";
import { newKey } from "./keys.ts";
import { sha256Of } from "./sha256.ts";

/** Up to this size, reading on this thread takes less time than handing the work to another. */
const MOST_READ_AT_ONCE = 256 * 1024;
const PIECE_BYTES = 1024 * 1024;

export function damaged(bucket: Bucket, { key }: StoredFile, how: "missing" | "damaged"): Refusal {
  return unavailable(`bucket_file_${how}`, `The file ${key} of ${bucket.url} is ${how}.`, "Run `zz doctor --rebuild`.");
}

async function* piecesOf(paths: readonly string[]): AsyncGenerator<Buffer> {
  for (const path of paths) yield* createReadStream(path, { highWaterMark: PIECE_BYTES });
}

/** Whether these files of this disk, one after the other, are the stored one. */
export async function isCopyOf({ sha256 }: StoredFile, paths: readonly string[]): Promise<boolean> {
  return (await sha256Of(piecesOf(paths)).catch(() => "")) === sha256;
}

/** Sends files as one object, so that a pack and its index cost one request. Returns the object's hash. */
export async function send(bucket: Bucket, key: string, paths: readonly string[]): Promise<string> {
  const bytes = paths.reduce((sum, path) => sum + statSync(path).size, 0);
  if (bytes <= MOST_READ_AT_ONCE) {
    const content = Buffer.concat(paths.map((path) => readFileSync(path)));
    await bucket.put(key, content);
    return hash("sha256", content);
  }
  const digest = createHash("sha256");
  const stream = Readable.from(piecesOf(paths), { objectMode: false }).map((piece: Buffer) => {
    digest.update(piece);
    return piece;
  });
  await bucket.put(key, { stream, bytes }).finally(() => stream.destroy());
  return digest.digest("hex");
}

/** Uploads under a new key. Until the catalog has the file, nothing reads it, and a sweep may delete it. */
export async function upload(
  bucket: Bucket,
  position: Position,
  { kind, name }: Pick<StoredFile, "kind" | "name">,
  paths: readonly string[],
): Promise<StoredFile> {
  const key = newKey(position, kind);
  const [own = 0, index_bytes = 0] = paths.map((path) => statSync(path).size);
  return { key, kind, name, bytes: own + index_bytes, index_bytes, sha256: await send(bucket, key, paths) };
}

/** Yields a stored file's bytes, and throws at their end if they are not what was uploaded. */
export async function* contentOf(bucket: Bucket, file: StoredFile): AsyncGenerator<Buffer> {
  const pieces = await bucket.get(file.key);
  if (!pieces) throw damaged(bucket, file, "missing");
  const digest = createHash("sha256");
  for await (const piece of pieces) {
    digest.update(piece);
    yield piece;
  }
  if (digest.digest("hex") !== file.sha256) throw damaged(bucket, file, "damaged");
}

export function download(bucket: Bucket, file: StoredFile, path: string): Promise<void> {
  return pipeline(contentOf(bucket, file), createWriteStream(path, { highWaterMark: PIECE_BYTES }));
}
