// An agent's file tools may refuse every path outside its session's folders. If it can't be given a second folder, it
// is told to write its result in the working folder, and zz moves the file out before anything else looks there.
import { randomUUID } from "node:crypto";
import { constants, copyFile, lstat, rm } from "node:fs/promises";
import { join } from "node:path";
import { MAX_RESULT_BYTES } from "../agent/result.ts";

/** The name is random, so that a change can't include a ready-made result for its own review. */
export function resultInFolder(folder: string): string {
  return join(folder, `zz-result-${randomUUID().slice(0, 8)}.json`);
}

/**
 * Moves the result out of the working folder, after the agent has ended. Returns false if it is not a regular file of
 * an allowed size.
 */
export async function moveResult(from: string, to: string): Promise<boolean> {
  const found = await lstat(from).catch(() => undefined);
  if (!found) return true;
  // The agent may have left a symlink at either path, so follow neither.
  const isUsable = found.isFile() && found.size <= MAX_RESULT_BYTES;
  if (isUsable) {
    await rm(to, { force: true, recursive: true });
    await copyFile(from, to, constants.COPYFILE_EXCL);
  }
  await rm(from, { force: true, recursive: true });
  return isUsable;
}
