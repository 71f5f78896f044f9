import { join } from "node:path";
import { gitText, runGit } from "../../git/run.ts";
import { inScratch } from "../git/erase/storage.ts";
import { COMMIT_GRAPH, MAX_LOOSE_REFS } from "../git/upkeep.ts";
import { type CachedFolder, type Copy, positionOf } from "./cached-folder.ts";
import { packPaths, placePack } from "./cached-packs.ts";
import { upload } from "./transfer.ts";

const PACK_OBJECTS = ["pack-objects", "--stdin-packs", "--quiet", "--delta-base-offset", "--threads=1"];

/**
 * The smallest packs, up to the last that is less than twice the size of those before it together. So sizes at least
 * double, and a byte is uploaded again only when the pack that holds it grows by half.
 */
export function packsToMerge(sizes: ReadonlyMap<string, { bytes: number }>): string[] {
  const packs = [...sizes].sort(([, one], [, other]) => one.bytes - other.bytes);
  let [count, total] = [0, 0];
  for (const [at, [, { bytes }]] of packs.entries()) {
    if (bytes <= 2 * total) count = at + 1;
    total += bytes;
  }
  return packs.slice(0, count).map(([name]) => name);
}

/** Replaces small packs with one that has all of their objects, whether or not a ref leads to them yet. */
export async function compact(cached: CachedFolder, copy: Copy): Promise<void> {
  const { dir, origin } = cached;
  const merged = packsToMerge(copy.packs);
  if (merged.length === 0) return;
  await inScratch(dir, async (scratch) => {
    const input = merged.map((name) => `pack-${name}.pack\n`).join("");
    const name = await gitText([...PACK_OBJECTS, join(scratch, "pack")], { cwd: dir, gitDir: ".", input });
    const file = await upload(origin.bucket, copy, { kind: "pack", name }, packPaths(scratch, name));
    const version = await origin.catalog.replacePacks(positionOf(copy), merged, file);
    if (version === undefined || cached.copy !== copy) return;
    placePack(scratch, dir, name);
    copy.packs.set(name, { bytes: file.bytes, version });
  });
  await cached.refresh();
  // A fetch or a push reads the commit of every ref. The commit graph lets git do that without unpacking them.
  if (copy.refs.size > MAX_LOOSE_REFS) await runGit(COMMIT_GRAPH, { cwd: dir, gitDir: "." });
}
