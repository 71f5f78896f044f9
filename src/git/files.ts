import { closeSync, fsync, openSync, readFileSync } from "node:fs";
import { open } from "node:fs/promises";

/** The hook that decides every push to a repo. A shard has none. */
export const PUSH_HOOK = "hooks/proc-receive";

function nullIfMissing(error: unknown): null {
  if (["ENOENT", "ENOTDIR", "EISDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return null;
  throw error;
}

/** Resolves to null where the file is not there, and rejects for any other failure. */
export function unlessMissing<T>(attempt: Promise<T>): Promise<T | null> {
  return attempt.catch(nullIfMissing);
}

export function unlessMissingSync<T>(attempt: () => T): T | null {
  try {
    return attempt();
  } catch (error) {
    return nullIfMissing(error);
  }
}

/** Reads a one-line file, such as a ref. A synchronous read costs less than four trips to the thread pool. */
export function readLine(path: string): string | undefined {
  return unlessMissingSync(() => readFileSync(path, "utf8"))?.trimEnd();
}

/** Makes a folder's entries durable. Git syncs a file's contents, but not the rename that puts the file in place. */
export async function syncFolder(path: string): Promise<void> {
  const folder = unlessMissingSync(() => openSync(path, "r"));
  if (folder === null) return;
  const error = await new Promise((resolve) => fsync(folder, resolve));
  closeSync(folder);
  if (error) throw error;
}

export async function writeSynced(path: string, content: string | Buffer, mode: number): Promise<void> {
  const file = await open(path, "wx", mode);
  try {
    await file.writeFile(content);
    await file.sync();
  } finally {
    await file.close();
  }
}
