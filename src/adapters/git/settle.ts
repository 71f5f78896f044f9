import type { Settle, TreeEdit } from "../../engine/ports/git.ts";
import type { GitObject } from "../../git-objects/objects.ts";
import { isRegularFile, rawName, Tree, textOf } from "../../git-objects/tree.ts";
import { pathProblem } from "../../protocol/names.ts";
import { editedTrees } from "./edit-tree.ts";
import { makeObject } from "./encode.ts";
import type { ConflictedPath } from "./merge-report.ts";
import { ObjectReader } from "./object-reader.ts";
import type { Scratch } from "./scratch.ts";

/** A file with a larger version than this stays a conflict, unread. */
const MAX_VERSION_BYTES = 8 * 1024 * 1024;
/** The values of the `merge` attribute that ask for an ordinary merge of lines. */
const TEXT_DRIVERS = ["unspecified", "set", "text"];

function isContentConflict({ kind, path, placed, stages }: ConflictedPath): boolean {
  const canBeNamed = rawName(textOf(path)) === path && pathProblem(textOf(path)) === undefined;
  return kind === "content" && placed === path && canBeNamed && stages.length === 3 && stages.every(isRegularFile);
}

async function settleFile(
  reader: ObjectReader,
  { path, stages }: ConflictedPath,
  settle: Settle,
): Promise<{ blob: GitObject; mode: string } | null> {
  const infos = await Promise.all(stages.map(({ oid }) => reader.info(oid)));
  if (infos.some((info) => !info || info.size > MAX_VERSION_BYTES)) return null;
  const [base, head, proposal] = await Promise.all(stages.map(({ oid }) => reader.read(oid, "blob")));
  const [baseMode, headMode, proposalMode] = stages.map(({ mode }) => mode);
  const mode = headMode === baseMode ? proposalMode : headMode;
  const bytes = base && head && proposal && (await settle({ path: textOf(path), base, head, proposal }));
  return bytes && mode ? { blob: makeObject("blob", bytes), mode } : null;
}

/**
 * Resolves each conflict with `settle`, and writes the resulting tree to the scratch repo. Returns null if any remains.
 */
export async function settleConflicts(
  scratch: Scratch,
  { tree, conflicts }: { tree: string; conflicts: ConflictedPath[] },
  settle: Settle,
): Promise<{ tree: string; settled: string[] } | null> {
  if (conflicts.length === 0 || !conflicts.every(isContentConflict)) return null;
  const drivers = await scratch.mergeDrivers(conflicts.map(({ path }) => path));
  if (!drivers.every((driver) => TEXT_DRIVERS.includes(driver))) return null;

  const reader = new ObjectReader(scratch.gitDir);
  try {
    const edits: TreeEdit[] = [];
    for (const conflict of conflicts) {
      const file = await settleFile(reader, conflict, settle);
      if (!file) return null;
      await scratch.write(file.blob);
      edits.push({ path: textOf(conflict.path), oid: file.blob.oid, mode: file.mode });
    }
    const readTree = async (oid: string | null): Promise<Tree> =>
      Tree.from(oid === null ? Buffer.alloc(0) : await reader.read(oid, "tree"));
    const { root, below } = await editedTrees({ readTree }, tree, edits);
    for (const folder of [root, ...below]) await scratch.write(folder);
    return { tree: root.oid, settled: edits.map(({ path }) => path) };
  } finally {
    await reader.close();
  }
}
