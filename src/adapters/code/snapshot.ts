import { LRUCache } from "lru-cache";
import { baseOf, type Facts, folderOf, nameKeys, type Snapshot } from "../../code/facts.ts";
import { dialectOf } from "../../code/imports/dialects.ts";
import { languageOf } from "../../code/languages.ts";
import { parserPool } from "../../code/pool.ts";
import type { Git } from "../../engine/ports/git.ts";
import { folderOid, isRegularFile, rawName, type Tree, textOf } from "../../git-objects/tree.ts";
import { addToGroup } from "../../protocol/groups.ts";

const MAX_FILE_BYTES = 512 * 1024;
const MAX_CACHED_MENTIONS = 1_000_000;
const MAX_CACHED_PATHS = 500_000;

/** Thrown when an analysis would cost more than the caller allows. */
export class OverBudget extends Error {
  override readonly name = "OverBudget";
}

/** These caches are keyed by object id, so they never go stale, and a new commit reuses nearly all their entries. */
interface Caches {
  facts: LRUCache<string, Facts>;
  paths: LRUCache<string, string[]>;
}

export function newCaches(): Caches {
  return {
    facts: new LRUCache<string, Facts>({
      maxSize: MAX_CACHED_MENTIONS,
      sizeCalculation: ({ units, imports }) =>
        units.reduce((sum, unit) => sum + unit.mentions.length + 5, imports.length + 1),
    }),
    paths: new LRUCache<string, string[]>({ maxSize: MAX_CACHED_PATHS, sizeCalculation: ({ length }) => length + 1 }),
  };
}

/** The state that all code analysis in one process shares. */
export interface Reading {
  caches: Caches;
  closing: AbortSignal;
}

function memoised<T>(compute: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const known = new Map<string, Promise<T>>();
  return (key) => {
    const result = known.get(key) ?? compute(key);
    known.set(key, result);
    return result;
  };
}

/** The files of a commit, read as they are asked for. It throws `OverBudget` past `maxFiles` source files. */
export function snapshotAt(options: {
  reading: Reading;
  git: Git;
  commit: string | null;
  maxFiles?: number;
}): Snapshot {
  const {
    reading: { caches, closing },
    git,
    commit,
    maxFiles = Number.POSITIVE_INFINITY,
  } = options;
  let scanned = 0;

  const rootOid = async (): Promise<string | null> => commit && (await git.readCommit(commit)).tree;
  const treeAt: (folder: string) => Promise<Tree> = memoised(async (folder) => {
    closing.throwIfAborted();
    if (folder === "") return git.readTree(await rootOid());
    return git.readTree(folderOid((await treeAt(folderOf(folder))).get(rawName(baseOf(folder)))));
  });

  async function blobAt(path: string): Promise<string | undefined> {
    const entry = (await treeAt(folderOf(path))).get(rawName(baseOf(path)));
    return isRegularFile(entry) ? entry?.oid : undefined;
  }

  async function textOfBlob(oid: string | undefined): Promise<string | undefined> {
    closing.throwIfAborted();
    if (!oid || ((await git.objectSize(oid)) ?? 0) > MAX_FILE_BYTES) return undefined;
    return (await git.readBlob(oid)).toString();
  }

  async function scan(path: string): Promise<Facts | undefined> {
    const oid = dialectOf(path) && (await blobAt(path));
    if (!oid) return undefined;
    if (++scanned > maxFiles) throw new OverBudget(`It involves more than ${maxFiles} source files.`);
    const key = `${oid} ${languageOf(path)?.grammar}`;
    const known = caches.facts.get(key);
    if (known) return known;
    const text = await textOfBlob(oid);
    const facts = text === undefined ? undefined : await parserPool.run("scanFile", { path, text });
    caches.facts.set(key, facts);
    return facts;
  }

  async function pathsUnder(oid: string | null): Promise<string[]> {
    const known = oid === null ? [] : caches.paths.get(oid);
    if (known) return known;
    closing.throwIfAborted();
    const paths: string[] = [];
    for (const [raw, entry] of (await git.readTree(oid)).entries()) {
      const name = textOf(raw);
      if (isRegularFile(entry)) paths.push(name);
      else if (name !== "node_modules")
        for (const path of await pathsUnder(folderOid(entry))) paths.push(`${name}/${path}`);
      if (paths.length > MAX_CACHED_PATHS) throw new OverBudget(`The repo has more than ${MAX_CACHED_PATHS} files.`);
    }
    if (oid) caches.paths.set(oid, paths);
    return paths;
  }

  async function indexNames(): Promise<Map<string, string[]>> {
    const index = new Map<string, string[]>();
    for (const path of await pathsUnder(await rootOid())) {
      for (const key of nameKeys(path)) addToGroup(index, key, path);
    }
    return index;
  }
  let names: Promise<Map<string, string[]>> | undefined;

  return {
    has: memoised(async (path) => (await blobAt(path)) !== undefined),
    text: memoised(async (path) => textOfBlob(await blobAt(path))),
    facts: memoised(scan),
    list: memoised(async (folder) =>
      [...(await treeAt(folder)).entries()]
        .filter(([, entry]) => isRegularFile(entry))
        .map(([name]) => (folder && `${folder}/`) + textOf(name)),
    ),
    async named(key) {
      names ??= indexNames();
      return (await names).get(key) ?? [];
    },
  };
}
