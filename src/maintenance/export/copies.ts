import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Repository } from "../../adapters/git/repository.ts";
import { type Access, cloneBranch } from "../../checkout/transfer.ts";
import { openLanes } from "../../engine/features/checkpoints/history-files.ts";
import { MetaFiles } from "../../engine/features/checkpoints/layout.ts";
import { META_BRANCH } from "../../protocol/names.ts";
import { conflict } from "../../protocol/refusal.ts";
import { checkFolderIsFree, exportFolder } from "./folder.ts";
import { checkFileIsFree, exportLanes } from "./lanes-database.ts";

export interface CopyOptions {
  access: Access;
  /** The checkpoint, a commit of zz-meta. */
  commit: string;
  dir?: string;
  sqlite?: string;
  signal: AbortSignal;
}

function explainUnwritable(error: NodeJS.ErrnoException): never {
  if (!error.path || !["EACCES", "EPERM", "EROFS", "ENOTDIR", "EEXIST"].includes(error.code ?? "")) throw error;
  throw conflict(
    "export_unwritable",
    `The export can't be written at ${error.path} (${error.code}).`,
    "Name a place inside a folder that you may write to.",
  );
}

/** Fetches a checkpoint with a reader's ordinary access, and exports it on this machine. */
export async function copyCheckpoint({ access, commit, dir, sqlite, signal }: CopyOptions): Promise<void> {
  if (dir) await checkFolderIsFree(dir);
  if (sqlite) await checkFileIsFree(sqlite);
  const scratch = await mkdtemp(join(tmpdir(), "zz-export-"));
  const git = new Repository(scratch);
  try {
    await cloneBranch(access, META_BRANCH, scratch, { signal });
    const files = new MetaFiles(git, commit);
    if (dir) await exportFolder(files, dir, signal).catch(explainUnwritable);
    if (sqlite) await exportLanes(openLanes(files), sqlite).catch(explainUnwritable);
  } finally {
    await git.close();
    await rm(scratch, { recursive: true, force: true });
  }
}
