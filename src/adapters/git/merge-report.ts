import type { RawName, TreeEntry } from "../../git-objects/tree.ts";
import type { SideCommits } from "./scratch.ts";

export interface ConflictedPath {
  path: RawName;
  kind: string;
  /** Its path in the merged tree. That differs from `path` if git moved the file aside. */
  placed: RawName;
  /** The versions that git could not reconcile. */
  stages: TreeEntry[];
}

/** Git may report a path several times. These kinds are the least specific, starting with the vaguest. */
const VAGUE_KINDS = ["content", "add/add"];

function precision(kind: string): number {
  return VAGUE_KINDS.includes(kind) ? VAGUE_KINDS.indexOf(kind) : VAGUE_KINDS.length;
}

/** Reads what `git merge-tree -z` says of a conflict: the unmerged entries, an empty field, then its messages. */
export function parseMergeReport(report: Buffer, sides: SideCommits): ConflictedPath[] {
  const fields = report.toString("latin1").split("\0").values();
  const next = (): string => fields.next().value ?? "";
  const aside = new RegExp(`~(?:${sides.head}|${sides.proposal})(?:_\\d+)?$`);
  const conflicts = new Map<RawName, ConflictedPath>();
  const conflictAt = (placed: RawName): ConflictedPath => {
    const path = placed.replace(aside, "");
    const conflict = conflicts.get(path) ?? { path, kind: "content", placed, stages: [] };
    conflicts.set(path, conflict);
    return conflict;
  };

  for (let entry = next(); entry !== ""; entry = next()) {
    const [mode = "", oid = ""] = entry.split(" ", 2);
    conflictAt(entry.slice(entry.indexOf("\t") + 1)).stages.push({ mode, oid });
  }

  // Git may print advice after the last message. It does not parse as a number, so the loop ends there.
  for (let count = Number(next()); count > 0; count = Number(next())) {
    const paths = Array.from({ length: count }, next);
    const type = next();
    const message = next();
    const kind = type === "CONFLICT (binary)" ? "binary" : /^CONFLICT \(([^)]+)\)/.exec(message)?.[1];
    if (kind === undefined) continue;
    const unmerged = paths.filter((path) => conflicts.has(path.replace(aside, "")));
    // Git reports a file/directory conflict even when it goes on to delete that file cleanly.
    if (unmerged.length === 0 && kind === "file/directory") continue;
    // Other kinds, such as a folder that was split in two, stop the merge even with no unmerged entry.
    for (const conflict of (unmerged.length > 0 ? unmerged : paths.slice(0, 1)).map(conflictAt)) {
      if (precision(kind) > precision(conflict.kind)) conflict.kind = kind;
    }
  }
  return [...conflicts.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}
