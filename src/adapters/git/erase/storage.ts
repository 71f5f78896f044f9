import { mkdtemp, readdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { syncFolder, unlessMissing } from "../../../git/files.ts";
import { gitText, runGit } from "../../../git/run.ts";
import { loosePath } from "../encode.ts";
import { INCOMING_PREFIX } from "../upkeep.ts";

// `git gc --prune=now` would also delete objects that another process has stored but not yet given a ref. So objects
// are removed by id: a pack that has one is rewritten without it, and every other pack is left alone.

const PACKS = "objects/pack";
/** Git ignores a loose object or a pack index whose name has this suffix. */
const HIDDEN = ".zz-hidden";
export const INDEX_HEADER_BYTES = 8 + 256 * 4;
export const OID_BYTES = 20;

/**
 * The ids of a repo's own objects, keyed by the pack index or loose file that holds them. Borrowed objects are left
 * out.
 */
export type Stored = Map<string, string[]>;

async function namesIn(dir: string, folder: string): Promise<string[]> {
  return (await unlessMissing(readdir(join(dir, folder)))) ?? [];
}

/** Lists every file in the folders of loose objects and packs. */
async function objectFiles(dir: string): Promise<string[]> {
  const folders = (await namesIn(dir, "objects")).filter((name) => name.length === 2 || name === "pack");
  const paths: string[] = [];
  for (const folder of folders.map((name) => `objects/${name}`))
    for (const name of await namesIn(dir, folder)) paths.push(`${folder}/${name}`);
  return paths;
}

function oidsInIndex(index: Buffer): string[] {
  const count = index.readUInt32BE(INDEX_HEADER_BYTES - 4);
  return Array.from({ length: count }, (_, place) => {
    const start = INDEX_HEADER_BYTES + place * OID_BYTES;
    return index.toString("hex", start, start + OID_BYTES);
  });
}

export async function listStored(dir: string): Promise<Stored> {
  const stored: Stored = new Map();
  for (const path of await objectFiles(dir)) {
    const oid = path.slice("objects/".length).replace("/", "");
    if (/^[0-9a-f]{40}$/.test(oid) && loosePath(oid) === path) stored.set(path, [oid]);
    const index = /\/pack-\w+\.idx$/.test(path) && (await unlessMissing(readFile(join(dir, path))));
    if (index) stored.set(path, oidsInIndex(index));
  }
  return stored;
}

export async function inScratch(dir: string, work: (scratch: string) => Promise<void>): Promise<void> {
  const scratch = await mkdtemp(join(dir, INCOMING_PREFIX));
  await work(scratch).finally(() => rm(scratch, { recursive: true, force: true }));
}

/** Makes objects visible to git again after a crash, by unhiding hidden files and indexing packs that have no index. */
export async function revealObjects(dir: string): Promise<void> {
  const paths = new Set(await objectFiles(dir));
  for (const path of [...paths].filter((each) => each.endsWith(HIDDEN))) {
    const shown = path.slice(0, -HIDDEN.length);
    if (shown.endsWith(".idx") && !paths.has(shown.replace(/idx$/, "pack"))) await rm(join(dir, path));
    else await rename(join(dir, path), join(dir, shown));
    paths.add(shown);
  }
  for (const pack of [...paths].filter((path) => /\/pack-\w+\.pack$/.test(path))) {
    const index = pack.replace(/pack$/, "idx");
    if (paths.has(index)) continue;
    // The pack's writer may be alive and about to add the same index, so add this one atomically too.
    await inScratch(dir, async (scratch) => {
      await runGit(["index-pack", "-o", join(scratch, "new.idx"), pack], { cwd: dir, gitDir: "." });
      await rename(join(scratch, "new.idx"), join(dir, index));
    });
  }
}

/** Writes a new pack of these objects. Git stores an object in full if its delta base is left out. */
export function packAgain(dir: string, oids: Set<string>): Promise<void> {
  return inScratch(dir, async (incoming) => {
    const args = ["pack-objects", "--quiet", "--delta-base-offset", "--threads=1", join(incoming, "pack")];
    const name = `pack-${await gitText(args, { cwd: dir, gitDir: ".", input: `${[...oids].join("\n")}\n` })}`;
    for (const kind of ["pack", "idx"])
      await rename(join(incoming, `${name}.${kind}`), join(dir, PACKS, `${name}.${kind}`));
    await syncFolder(join(dir, PACKS));
  });
}

/** Returns the files that have an unwanted object, once a new pack has all else that is in them. */
export async function packWithout(dir: string, stored: Stored, unwanted: ReadonlySet<string>): Promise<string[]> {
  const files = [...stored].filter(([, oids]) => oids.some((oid) => unwanted.has(oid)));
  const others = new Set(files.flatMap(([, oids]) => oids.filter((oid) => !unwanted.has(oid))));
  if (others.size > 0) await packAgain(dir, others);
  return files.map(([path]) => path);
}

/**
 * Durably removes objects from the files in `stored`. They are first hidden, so that no new ref can point to them. If
 * `isUnused` then finds that one just did, they are restored. The caller must prevent repacking meanwhile.
 */
export async function removeObjects(
  dir: string,
  stored: Stored,
  unwanted: ReadonlySet<string>,
  isUnused: () => Promise<boolean>,
): Promise<boolean> {
  const files = await packWithout(dir, stored, unwanted);
  if (files.length === 0) return true;
  // These files are only caches, and would refer to commits and packs that are gone.
  for (const path of ["objects/info/commit-graph", "objects/info/commit-graphs", `${PACKS}/multi-pack-index`])
    await rm(join(dir, path), { recursive: true, force: true });
  try {
    for (const path of files) await rename(join(dir, path), join(dir, path + HIDDEN));
    if (!(await isUnused())) return false;
    for (const path of files) {
      const beside = path.endsWith(".idx") ? ["pack", "rev", "bitmap", "mtimes", "keep"] : [];
      for (const kind of beside) await rm(join(dir, path.replace(/idx$/, kind)), { force: true });
      await rm(join(dir, path + HIDDEN));
    }
    for (const folder of new Set(files.map((path) => dirname(path)))) await syncFolder(join(dir, folder));
    return true;
  } finally {
    await revealObjects(dir);
  }
}
