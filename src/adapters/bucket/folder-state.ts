import type { RawName } from "../../git-objects/tree.ts";
import { quote, type Refusal, unavailable } from "../../protocol/refusal.ts";

/** What zz no longer needs stays in the bucket for this long, so that the database can be put back to an earlier time. */
export const KEEP_MS = 24 * 60 * 60_000;

/** A pack followed by its index, or an LFS object. */
export interface StoredFile {
  key: string;
  kind: "pack" | "lfs";
  /** A pack's checksum, or an LFS object's id. */
  name: string;
  bytes: number;
  index_bytes: number;
  sha256: string;
}

export const FILE_COLUMNS = ["key", "kind", "name", "bytes", "index_bytes", "sha256"] as const;

/** A folder at one moment. A write is refused if it was prepared at a moment that makes it unsafe. */
export interface Position {
  id: string;
  /** Goes up with every change. */
  version: number;
  /** Goes up with every sweep. A file is taken only in the generation in which it was uploaded. */
  generation: number;
  /** Goes up whenever a purge removes objects. What was built on the earlier ones is then not taken. */
  erasures: number;
}

export interface FolderState extends Position {
  /** For a shard, the folder that it borrows objects from. */
  root: string | null;
  default_branch: string;
  /** Whether a purge has asked writers to wait for a moment. */
  is_paused: boolean;
  /** Whether `refs` has them all, and not just those that have changed. */
  is_whole: boolean;
  refs: [ref: RawName, oid: string | null][];
  /** Empty if nothing has changed. */
  packs: StoredFile[];
}

export function noSuchFolder(folder: string): Refusal {
  return unavailable("no_such_folder", `The storage has no ${quote(folder)}.`, "It may just have been deleted.");
}
