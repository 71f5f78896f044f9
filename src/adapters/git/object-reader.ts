import { LRUCache } from "lru-cache";
import { checkOid, isOid } from "../../git-objects/ids.ts";
import type { GitObject, ObjectType } from "../../git-objects/objects.ts";
import { missing } from "../../protocol/refusal.ts";
import { type BatchCommand, CatFile, type Reply } from "./cat-file.ts";

const IDLE_MS = 1_000;
const CACHE_BYTES = 32 * 1024 * 1024;
const CACHE_OVERHEAD_BYTES = 500;

/** Copies a Buffer out of Node's shared pool. Caching a slice would keep the whole pool in memory. */
function unpooled(bytes: Buffer): Buffer {
  if (bytes.length === bytes.buffer.byteLength) return bytes;
  const own = Buffer.allocUnsafeSlow(bytes.length);
  bytes.copy(own);
  return own;
}

/** Reads a repo's objects through one git process, which runs only while it is being used. */
export class ObjectReader {
  readonly #dir: string;
  readonly #reading = new Map<string, Promise<GitObject | null>>();
  readonly #cache = new LRUCache<string, GitObject>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ bytes }) => bytes.length + CACHE_OVERHEAD_BYTES,
  });
  #process: CatFile | undefined;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Always asks git, because `git gc` may have removed an object that is still cached. */
  async info(oid: string): Promise<{ type: ObjectType; size: number } | null> {
    return isOid(oid) ? this.#ask("info", oid) : null;
  }

  async read(oid: string, type: ObjectType): Promise<Buffer> {
    const object = this.#cache.get(oid) ?? (await (this.#reading.get(oid) ?? this.#load(checkOid(oid))));
    if (object?.type === type) return object.bytes;
    throw missing(`no_such_${type}`, `The repo has no ${type} ${oid}.`, "Check the id, and that it was pushed.");
  }

  /** Caches a tree or commit that is known to be in the repo. */
  remember(object: GitObject): void {
    if (object.type !== "tree" && object.type !== "commit") return;
    this.#cache.set(object.oid, { ...object, bytes: unpooled(object.bytes) });
  }

  /** Clears the cache. Also stops the git process, which may still have deleted packs open. */
  forget(): void {
    this.#cache.clear();
    void this.close();
  }

  async close(): Promise<void> {
    await this.#process?.close();
  }

  #load(oid: string): Promise<GitObject | null> {
    const loading = this.#ask("contents", oid)
      .then((reply) => {
        const object = reply && { oid, type: reply.type, bytes: reply.bytes };
        if (object) this.remember(object);
        return object;
      })
      .finally(() => this.#reading.delete(oid));
    this.#reading.set(oid, loading);
    return loading;
  }

  #ask(command: BatchCommand, oid: string): Promise<Reply | null> {
    if (!this.#process?.open) this.#process = new CatFile({ dir: this.#dir, idleMs: IDLE_MS });
    return this.#process.ask(command, oid);
  }
}
