import { folderOid, isRegularFile, type RawName, Tree, type TreeEntry, textOf } from "../../git-objects/tree.ts";
import type { Conflict } from "../../protocol/nouns/changeset.ts";
import { type Hunk, parseHunks, shortenHunks, unusedMarkerSize } from "./hunks.ts";
import type { ConflictedPath } from "./merge-report.ts";
import { ObjectReader } from "./object-reader.ts";
import type { Scratch, SideCommits } from "./scratch.ts";

export const MAX_HUNK_CHARACTERS = 512 * 1024;
/** Files past this much content, all versions counted, are listed without hunks. */
const MAX_READ_BYTES = 64 * 1024 * 1024;

async function readFileAt(reader: ObjectReader, tree: string, path: RawName): Promise<string> {
  let folder: string | null = tree;
  let entry: TreeEntry | null = null;
  for (const name of path.split("/")) {
    entry = folder === null ? null : Tree.from(await reader.read(folder, "tree")).get(name);
    folder = folderOid(entry);
  }
  return entry && isRegularFile(entry) ? (await reader.read(entry.oid, "blob")).toString() : "";
}

/** Reads the versions of each conflicted file in which git may have left conflict markers. */
async function readVersions(reader: ObjectReader, paths: ConflictedPath[]): Promise<Map<ConflictedPath, Buffer[]>> {
  const versions = new Map<ConflictedPath, Buffer[]>();
  let bytesLeft = MAX_READ_BYTES;
  for (const conflict of paths) {
    const files = conflict.stages.filter(isRegularFile);
    if (conflict.kind === "binary" || conflict.kind === "modify/delete" || files.length === 0) continue;
    const infos = await Promise.all(files.map(({ oid }) => reader.info(oid)));
    const bytes = infos.reduce((sum, info) => sum + (info?.size ?? 0), 0);
    if (bytes > bytesLeft) continue;
    bytesLeft -= bytes;
    versions.set(conflict, await Promise.all(files.map(({ oid }) => reader.read(oid, "blob"))));
  }
  return versions;
}

/**
 * Merges again in diff3 style to get the hunks. The first merge can't use that style, because it stops git from
 * trimming lines that both sides share. That changes which merges are clean, and what `union` writes.
 */
async function findHunks(
  scratch: Scratch,
  sides: SideCommits,
  paths: ConflictedPath[],
): Promise<Map<ConflictedPath, Hunk[]>> {
  const hunks = new Map<ConflictedPath, Hunk[]>();
  const reader = new ObjectReader(scratch.gitDir);
  try {
    const versions = await readVersions(reader, paths);
    if (versions.size === 0) return hunks;
    const markerSize = unusedMarkerSize([...versions.values()].flat());
    const { tree } = await scratch.merge(sides, markerSize);
    for (const conflict of versions.keys()) {
      hunks.set(conflict, parseHunks(await readFileAt(reader, tree, conflict.placed), markerSize));
    }
    return hunks;
  } finally {
    await reader.close();
  }
}

export async function describeConflicts(
  scratch: Scratch,
  sides: SideCommits,
  paths: ConflictedPath[],
): Promise<Conflict[]> {
  const hunks = await findHunks(scratch, sides, paths);
  shortenHunks([...hunks.values()].flat(), MAX_HUNK_CHARACTERS);
  return paths.map((conflict) => ({
    path: textOf(conflict.path),
    kind: conflict.kind,
    hunks: hunks.get(conflict) ?? [],
  }));
}
