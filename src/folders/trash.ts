import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { lstat, mkdir, rename } from "node:fs/promises";
import { join } from "node:path";

/**
 * A shell command that empties the current folder. Unlike Node's `rm`, it copes with read-only folders, and with paths
 * over the length limit.
 */
export const EMPTY = "rm -rf -- * || { chmod -R u+rwX -- *; rm -rf -- *; }";

/**
 * Moves a folder into the trash, and empties the trash in the background. So a run never waits for the previous run's
 * files to be deleted, and never fails because they can't be.
 */
export async function discard(root: string, path: string): Promise<void> {
  if (!(await lstat(path).catch(() => undefined))) return;
  const trash = join(root, "trash");
  await mkdir(trash, { recursive: true });
  try {
    await rename(path, join(trash, randomUUID()));
  } catch (error) {
    // Another process may have just done the same.
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return;
    throw error;
  }
  spawn("nice", ["/bin/sh", "-c", EMPTY], {
    cwd: trash,
    env: { PATH: process.env.PATH },
    stdio: "ignore",
    detached: true,
  })
    .on("error", () => {})
    .unref();
}
