import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// Tests make, sync and delete thousands of small files, and spend about a third of their time waiting for a disk to
// do that. They kill processes but never the machine, so a file system in memory shows the same behaviour.

/** Linux's file system in memory. */
export const MEMORY = "/dev/shm";
const NEEDED_BYTES = 4 * 1024 ** 3;

/** Makes a folder in memory. Returns undefined if there is too little room, or git could not run its hooks there. */
export function makeFolderInMemory(): string | undefined {
  let folder: string;
  try {
    const { bavail, bsize } = statfsSync(MEMORY);
    if (bavail * bsize < NEEDED_BYTES) return undefined;
    folder = mkdtempSync(join(MEMORY, "zz-"));
  } catch {
    return undefined;
  }
  const probe = join(folder, "probe");
  writeFileSync(probe, "#!/bin/sh\n", { mode: 0o700 });
  if (spawnSync(probe).status === 0) return folder;
  rmSync(folder, { recursive: true });
  return undefined;
}
