import { randomUUID } from "node:crypto";
import type { Position, StoredFile } from "./folder-state.ts";

/** What the keys of a folder's files in the bucket start with. */
export function prefixOf(id: string): string {
  return `git/${id}/`;
}

export function newKey({ id, generation }: Position, kind: StoredFile["kind"]): string {
  return `${prefixOf(id)}${generation}-${randomUUID()}.${kind}`;
}

/** NaN for a key that zz did not make. */
export function generationOf(key: string): number {
  return Number(/\/(\d+)-[\da-f-]{36}\.(?:pack|lfs)$/.exec(key)?.[1]);
}
