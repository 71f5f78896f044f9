import { describeFiles, isWorthReading } from "../../code/describe.ts";
import { dialectOf } from "../../code/imports/dialects.ts";
import { isManifest, readManifest } from "../../code/manifests.ts";
import type { CodeReader } from "../../engine/ports/code.ts";
import { footprintFinder } from "./footprint.ts";
import { cluesTo, fileClue, nodeOf } from "./nodes.ts";
import { newCaches, snapshotAt } from "./snapshot.ts";

/** Reads code with tree-sitter, on this process's parser threads. */
export function openCodeReader(closing: AbortSignal): CodeReader {
  const reading = { caches: newCaches(), closing };
  return {
    isWorthReading,
    describeFiles: (files) => describeFiles(files),
    isManifest,
    readManifest,
    // Loaded on first use, since only a conflict needs it.
    keepBothAdditions: async (file) => (await import("../../code/additions.ts")).keepBothAdditions(file),
    footprintOf: footprintFinder(reading),
    hasNode: (path) => Boolean(dialectOf(path)),
    nodesAt(git, commit) {
      const snapshot = snapshotAt({ reading, git, commit });
      return (path) => nodeOf(snapshot, path);
    },
    fileClue,
    cluesTo,
  };
}
