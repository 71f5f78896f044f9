import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { hasObject, hostedFolder, isIntact, objectPath, syncObject } from "../../git/lfs/folder.ts";
import { checkLimit, type Limits } from "../../protocol/limits.ts";
import { malformed, quote } from "../../protocol/refusal.ts";
import { lfsFilesIn } from "./lfs-scan.ts";
import { listRefs } from "./refs.ts";

/**
 * Checks and syncs the LFS objects of pushed commits, as a server does for an upload. This is needed for a push to a
 * local path, where git-lfs copies the objects into place itself and does neither.
 */
export async function acceptPlacedObjects(dir: string, tips: readonly string[], limits: Limits): Promise<void> {
  const folder = hostedFolder(dir);
  if (!existsSync(folder)) return;
  const without = [...(await listRefs(dir, "refs/heads/")).values()];
  for (const file of await lfsFilesIn(dir, { tips, without })) {
    if (!(await hasObject(folder, file))) continue;
    checkLimit(limits, "lfs_object_bytes", file.size, `The LFS file ${quote(file.path)}`);
    if (!(await isIntact(folder, file))) {
      // Remove the corrupt object, or git-lfs would think that it is here and never send the real one.
      await rm(objectPath(folder, file.oid), { force: true });
      throw malformed(
        "lfs_object_corrupt",
        `The LFS object of ${quote(file.path)} does not have the hash that its pointer gives.`,
        "Find the damaged copy with `git lfs fsck`, and add the file again.",
      );
    }
    await syncObject(folder, file);
  }
}
