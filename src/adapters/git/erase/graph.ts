import type { GitObject } from "../../../git-objects/objects.ts";
import { parseCommit } from "../../../git-objects/objects.ts";
import { isFolder, SUBMODULE_MODE, Tree } from "../../../git-objects/tree.ts";
import { CatFile } from "../cat-file.ts";

const IDLE_MS = 60_000;

/** Returns null for an object that the repo lacks. */
export type ReadObject = (oid: string) => Promise<GitObject | null>;

/** Reads objects with a new git process and no cache, so that removed objects are seen to be missing. */
export async function withObjects<T>(dir: string, work: (read: ReadObject) => Promise<T>): Promise<T> {
  let reader: CatFile | undefined;
  try {
    return await work(async (oid) => {
      if (!reader?.open) reader = new CatFile({ dir, idleMs: IDLE_MS });
      const reply = await reader.ask("contents", oid);
      return reply && { oid, type: reply.type, bytes: reply.bytes };
    });
  } finally {
    await reader?.close();
  }
}

/**
 * Returns the objects that this object refers to. A tree's files are listed separately, since they need not be read.
 */
export function linksOf({ type, bytes }: GitObject): { inner: string[]; files: string[] } {
  const links = { inner: [] as string[], files: [] as string[] };
  if (type === "tag") links.inner.push(bytes.toString("latin1", "object ".length, "object ".length + 40));
  if (type === "commit") {
    const { tree, parents } = parseCommit(bytes);
    links.inner.push(tree, ...parents);
  }
  if (type === "tree") {
    for (const [, entry] of Tree.from(bytes).entries())
      if (entry.mode !== SUBMODULE_MODE) links[isFolder(entry) ? "inner" : "files"].push(entry.oid);
  }
  return links;
}

export interface Walk {
  read: ReadObject;
  /** The objects that earlier walks have visited. This walk adds every object that it reaches and finds. */
  seen: Set<string>;
  /** Whether to skip an object, and not follow its links. */
  skip(oid: string): boolean;
  /** Called for an object after the objects that it refers to. It is not called for a tree's files. */
  visit?(object: GitObject, links: string[]): unknown;
}

/** Visits every object that the tips reach. It uses an explicit stack, since a history can overflow the call stack. */
export async function walk(tips: Iterable<string>, { read, seen, skip, visit }: Walk): Promise<void> {
  const isNew = (oid: string): boolean => !seen.has(oid) && !skip(oid);
  const stack: (string | GitObject)[] = [...tips];
  for (let next = stack.pop(); next !== undefined; next = stack.pop()) {
    if (typeof next !== "string") {
      await visit?.(next, Object.values(linksOf(next)).flat());
      continue;
    }
    const object = isNew(next) && (await read(next));
    if (!object) continue;
    seen.add(next);
    if (visit) stack.push(object);
    const { inner, files } = linksOf(object);
    for (const oid of files) if (isNew(oid)) seen.add(oid);
    for (const oid of inner) if (isNew(oid)) stack.push(oid);
  }
}
