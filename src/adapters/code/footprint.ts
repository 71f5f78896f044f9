import { LRUCache } from "lru-cache";
import { Area } from "../../code/graph/area.ts";
import { differenceOf } from "../../code/graph/difference.ts";
import { Reads } from "../../code/graph/reads.ts";
import { dialectOf } from "../../code/imports/dialects.ts";
import { JobFailure } from "../../code/pool.ts";
import type { CodeReader } from "../../engine/ports/code.ts";
import type { Git } from "../../engine/ports/git.ts";
import type { ChangedFile } from "../../git-objects/changed-paths.ts";
import { changedFiles } from "../../git-objects/changed-paths.ts";
import { isRegularFile, textOf } from "../../git-objects/tree.ts";
import type { Footprint } from "../../protocol/nouns/footprint.ts";
import { unanalysedFootprint } from "../../protocol/nouns/footprint.ts";
import { quote } from "../../protocol/refusal.ts";
import type { Reading } from "./snapshot.ts";
import { OverBudget, snapshotAt } from "./snapshot.ts";

const MAX_CHANGED_SOURCES = 200;

const MAX_FILES_READ = 2_000;

const MAX_CACHED_FOOTPRINTS = 2_000;
const MAX_CACHED_CHARACTERS = 16 * 1024 * 1024;

async function analyse(
  reading: Reading,
  git: Git,
  base: string | null,
  head: string,
  changed: ChangedFile[],
): Promise<Footprint> {
  if (changed.filter(({ path, after }) => after && dialectOf(path)).length > MAX_CHANGED_SOURCES)
    throw new OverBudget(`It changes more than ${MAX_CHANGED_SOURCES} source files.`);
  const earlier = snapshotAt({ reading, git, commit: base });
  const later = snapshotAt({ reading, git, commit: head, maxFiles: MAX_FILES_READ });
  const [writes, reads] = [new Area(), new Reads(later)];
  for (const { path: raw, before, after } of changed) {
    const path = textOf(raw);
    const facts = await later.facts(path);
    if (!facts) {
      if (isRegularFile(after) && dialectOf(path)) reads.doubt ??= `${quote(path)} is too large to parse.`;
      writes.add(path);
      continue;
    }
    if (facts.broken) reads.doubt ??= `${quote(path)} does not parse.`;
    const { names, units, imports } = differenceOf(await earlier.facts(path), facts);
    writes.add(path, before?.mode === after?.mode ? names : []);
    await reads.add(path, units, imports);
  }
  return {
    read_set: reads.area.paths(),
    write_set: writes.paths(),
    read_symbols: reads.area.symbols(),
    write_symbols: writes.symbols(),
    unanalysed: reads.doubt ?? null,
  };
}

/** Returns `CodeReader.footprintOf`, with a cache of its own. */
export function footprintFinder(reading: Reading): CodeReader["footprintOf"] {
  const cache = new LRUCache<string, Promise<Footprint>>({
    max: MAX_CACHED_FOOTPRINTS,
    maxSize: MAX_CACHED_CHARACTERS,
  });
  return (git, base, head) => {
    const key = `${base} ${head}`;
    async function compute(): Promise<Footprint> {
      const [from, to] = await Promise.all([base === null ? null : git.readCommit(base), git.readCommit(head)]);
      const changed = await changedFiles(git, from?.tree ?? null, to.tree);
      return analyse(reading, git, base, head, changed).catch((error: unknown) => {
        // Don't cache a parser's timeout, since it may succeed when the machine is less busy.
        if (error instanceof JobFailure) cache.delete(key);
        else if (!(error instanceof OverBudget)) throw error;
        return unanalysedFootprint(changed.map(({ path }) => textOf(path)).sort(), error.message);
      });
    }
    const known = cache.get(key);
    if (known) return known;
    const footprint = compute();
    cache.set(key, footprint, { size: 1 });
    footprint.then(
      // Its size is known only now. The cache weighs an entry again only if it gets another value.
      (found) => cache.has(key) && cache.set(key, Promise.resolve(found), { size: JSON.stringify(found).length }),
      () => cache.delete(key),
    );
    return footprint;
  };
}
