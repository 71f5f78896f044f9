import { buffer } from "node:stream/consumers";
import type { R2Bucket } from "@cloudflare/workers-types";
import { unavailable } from "../../protocol/refusal.ts";
import type { Bucket } from "../bucket/bucket.ts";
import { messageOf, overPlatformLimit } from "./platform-limits.ts";

export function r2Failed(error: unknown): never {
  throw (
    overPlatformLimit(error) ??
    unavailable("bucket_unavailable", `R2 failed: ${messageOf(error)}`, "Nothing was lost. Try again.")
  );
}

/** It holds what it puts in memory. The git service's packs don't pass through it. */
export function r2Bucket(r2: R2Bucket): Bucket {
  return {
    url: "R2",
    async put(key, content) {
      await r2.put(key, Buffer.isBuffer(content) ? content : await buffer(content.stream)).catch(r2Failed);
    },
    async get(key) {
      const object = await r2.get(key).catch(r2Failed);
      return object ? buffersOf(object.body) : undefined;
    },
    async list(prefix) {
      const sizes = new Map<string, number>();
      for (let cursor: string | undefined; ; ) {
        const page = await r2.list({ prefix, cursor }).catch(r2Failed);
        for (const { key, size } of page.objects) sizes.set(key, size);
        if (!page.truncated) return sizes;
        cursor = page.cursor;
      }
    },
    delete: (key) => r2.delete(key).catch(r2Failed),
    close() {},
  };
}

async function* buffersOf(body: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  try {
    for await (const piece of body) yield Buffer.from(piece.buffer, piece.byteOffset, piece.length);
  } catch (error) {
    r2Failed(error);
  }
}

/** The ids of the repos that have files of git's. */
export async function repoIdsIn(r2: R2Bucket): Promise<string[]> {
  const ids: string[] = [];
  for (let cursor: string | undefined; ; ) {
    const page = await r2.list({ prefix: "git/", delimiter: "/", cursor }).catch(r2Failed);
    ids.push(...page.delimitedPrefixes.map((prefix) => prefix.split("/")[1] as string));
    if (!page.truncated) return ids;
    cursor = page.cursor;
  }
}
