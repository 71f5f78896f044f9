import type { FileFacts, SourceFile } from "../../code/describe.ts";
import type { Manifest } from "../../code/manifests.ts";
import type { Footprint } from "../../protocol/nouns/footprint.ts";
import type { GraphNode } from "../schema/working-tables.ts";
import type { Git, Settle } from "./git.ts";

/** Analyses source code. No method throws because a file can't be parsed. */
export interface CodeReader {
  isWorthReading(file: Omit<SourceFile, "bytes">): boolean;
  /** Describes each file by parsing it, without a language model. */
  describeFiles(files: readonly SourceFile[]): Promise<FileFacts[]>;
  isManifest(path: string): boolean;
  /** Parses a package manifest. Returns undefined if the file is invalid or has no useful field. */
  readManifest(path: string, bytes: Uint8Array): Manifest | undefined;
  /** Merges a file to which both sides only add complete items with different names. Returns null otherwise. */
  keepBothAdditions: Settle;

  /** Returns what the change from `base` to `head` reads and writes. The result depends only on those two commits. */
  footprintOf(git: Git, base: string | null, head: string): Promise<Footprint>;
  /** Whether a file with this path gets a node in the dependency graph. */
  hasNode(path: string): boolean;
  /** Returns a function that works out the node of a file at this commit, or undefined if there is no such file. */
  nodesAt(git: Git, commit: string | null): (path: string) => Promise<GraphNode | undefined>;
  /** Returns the clue (an index key) that is held by every node which uses this file. */
  fileClue(path: string): string;
  /** Returns the clues under which to find every node that a change to this file may affect. */
  cluesTo(path: string, cameOrWent: boolean): string[];
}
