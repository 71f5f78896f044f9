import { mkdir, rm, writeFile } from "node:fs/promises";
import { LRUCache } from "lru-cache";
import type { Batch } from "../../engine/ports/git.ts";
import { foldersAbove } from "../../git-objects/folders-above.ts";
import { folderOid, isRegularFile, type RawName, type TreeSource } from "../../git-objects/tree.ts";
import { pathProblem } from "../../protocol/names.ts";

const FILE_NAME = ".gitattributes";
/** A few trees that refer to each other many times can expand to billions of paths. */
const MAX_ATTRIBUTE_FILES = 10_000;
const MAX_CACHED = 200_000;

export interface AttributeFile {
  /** Empty, or ending in a slash. */
  folder: RawName;
  oid: string;
}

/** A tree's id determines its content, so one cache serves every repo. */
const cache = new LRUCache<string, AttributeFile[]>({
  maxSize: MAX_CACHED,
  sizeCalculation: (files) => files.length + 1,
});

/** Whether git would check this folder out. Only ASCII characters can make a name escape its folder or mean `.git`. */
function isSafeName(name: RawName): boolean {
  return !name.includes("/") && pathProblem(name.replace(/[\x80-\xff]/g, "_")) === undefined;
}

/** The `.gitattributes` files that git would read in a checkout of this tree. It never follows a symlink to one. */
export function findAttributeFiles(source: TreeSource, root: string): Promise<AttributeFile[]> {
  const searches = new Map<string, Promise<AttributeFile[]>>();

  async function search(oid: string): Promise<AttributeFile[]> {
    const tree = await source.readTree(oid);
    const own = tree.get(FILE_NAME);
    const nested = [...tree.folders()].map(async ([name, child]) => {
      const found = await find(child);
      if (found.length === 0 || !isSafeName(name)) return [];
      return found.map((file) => ({ folder: `${name}/${file.folder}`, oid: file.oid }));
    });
    const here = own && isRegularFile(own) ? [{ folder: "", oid: own.oid }] : [];
    const files = [...here, ...(await Promise.all(nested)).flat()].slice(0, MAX_ATTRIBUTE_FILES);
    cache.set(oid, files);
    return files;
  }

  async function find(oid: string): Promise<AttributeFile[]> {
    const known = cache.get(oid) ?? searches.get(oid);
    if (known) return known;
    const started = search(oid);
    searches.set(oid, started);
    return started;
  }

  return find(root);
}

/** Returns the `.gitattributes` files that apply to these paths. It reads only the folders above them. */
export async function attributeFilesAbove(
  source: TreeSource,
  root: string,
  paths: readonly RawName[],
): Promise<AttributeFile[]> {
  const trees = new Map([["", await source.readTree(root)]]);
  for (const folder of foldersAbove(paths)) {
    const nameAt = folder.lastIndexOf("/") + 1;
    const name = folder.slice(nameAt);
    const oid = folderOid(trees.get(folder.slice(0, nameAt))?.get(name) ?? null);
    if (oid && isSafeName(name)) trees.set(`${folder}/`, await source.readTree(oid));
  }
  return [...trees].flatMap(([folder, tree]) => {
    const own = tree.get(FILE_NAME);
    return own && isRegularFile(own) ? [{ folder, oid: own.oid }] : [];
  });
}

/** Makes `dir` hold these files and nothing else. Only folders and plain files are made, so none can lead outside. */
export async function writeAttributeFiles(dir: string, files: AttributeFile[], batch: Batch): Promise<void> {
  await rm(dir, { recursive: true, force: true });
  await mkdir(dir);
  const inside = (path: RawName): Buffer => Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(path, "latin1")]);
  for (const { folder, oid } of files) {
    try {
      await mkdir(inside(folder), { recursive: true });
      await writeFile(inside(folder + FILE_NAME), await batch.readBlob(oid));
    } catch (error) {
      // A path that this file system can't hold would be missing from a user's checkout too.
      if (!["ENAMETOOLONG", "EILSEQ"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
  }
}
