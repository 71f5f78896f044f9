import { createHash } from "node:crypto";
import type { Batch } from "../../engine/ports/git.ts";
import { hasObject, hostedFolder, writeObject } from "../../git/lfs/folder.ts";
import { exitOf, GitError, spawnGit } from "../../git/run.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import type { Repository } from "./repository.ts";

// Does the work of git-lfs's clean filter, for a blob that holds a file's content where a pointer belongs.

/** A blob in a repo is streamed, since it may be as large as a push. */
async function* piecesOf(git: Repository, batch: Batch, blob: string): AsyncGenerator<Uint8Array> {
  const pending = batch.pending.get(blob);
  if (pending) return yield pending.bytes;
  const args = ["cat-file", "blob", blob];
  const child = spawnGit(args, { cwd: git.dir, gitDir: ".", stdio: ["ignore", "pipe", "pipe"] });
  const exit = exitOf(child, git.dir).catch((error: Error) => ({ code: -1, stderr: error.message }));
  if (child.stdout) yield* child.stdout;
  const { code, stderr } = await exit;
  if (code !== 0) throw new GitError(args, code, stderr);
}

/** The LFS object that has a blob's content. */
export async function objectOfBlob(git: Repository, batch: Batch, blob: string): Promise<LfsObject> {
  const hash = createHash("sha256");
  let size = 0;
  for await (const piece of piecesOf(git, batch, blob)) {
    hash.update(piece);
    size += piece.length;
  }
  return { oid: hash.digest("hex"), size };
}

/** Stores a blob's content durably among the repo's LFS objects. */
export async function storeBlobAs(git: Repository, batch: Batch, blob: string, object: LfsObject): Promise<void> {
  const folder = hostedFolder(git.dir);
  if (!(await hasObject(folder, object))) await writeObject(folder, object, piecesOf(git, batch, blob));
}
