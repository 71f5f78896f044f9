import { describeFiles } from "../../code/describe.ts";
import type { CodeReader } from "../../engine/ports/code.ts";
import { footprintFinder } from "./footprint.ts";
import { nodeOf } from "./nodes.ts";
import { newCaches, snapshotAt } from "./snapshot.ts";
import { WITHOUT_PARSER } from "./without-parser.ts";

/** Reads code with tree-sitter, on this process's parser threads. */
export function openCodeReader(closing: AbortSignal): CodeReader {
  const reading = { caches: newCaches(), closing };
  return {
    ...WITHOUT_PARSER,
    describeFiles: (files) => describeFiles(files),
    // Loaded on first use, since only a conflict needs it.
    keepBothAdditions: async (file) => (await import("../../code/additions.ts")).keepBothAdditions(file),
    footprintOf: footprintFinder(reading),
    nodesAt(git, commit) {
      const snapshot = snapshotAt({ reading, git, commit });
      return (path) => nodeOf(snapshot, path);
    },
  };
}
