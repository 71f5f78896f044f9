import type { LfsFile, RemoteLink, RemoteTarget } from "../../engine/ports/git.ts";
import { copyObject, hostedFolder, lackedBy } from "../../git/lfs/folder.ts";
import type { OutsideRemote } from "../../git/lfs/outside.ts";
import { sendOutside, withOutsideObjects } from "../../git/lfs/outside.ts";
import { distinctObjects } from "../../git-objects/lfs-pointers.ts";
import type { Limits } from "../../protocol/limits.ts";
import { overLimit } from "../../protocol/limits.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { openRemote } from "./remote.ts";
import { signIfAsked } from "./signing.ts";

/** Downloads the LFS objects that a repo lacks from an outside remote. Returns the files still missing, and why. */
async function fetchFromOutside(
  dir: string,
  remote: OutsideRemote,
  files: readonly LfsFile[],
  { limits, signal }: { limits: Limits; signal: AbortSignal },
): Promise<{ lacking: LfsFile[]; why: string }> {
  const hosted = hostedFolder(dir);
  const wanted = distinctObjects(await lackedBy(hosted, files));
  const allowed = wanted.filter(({ size }) => size <= limits.lfs_object_bytes);
  const reasons = new Set<string>();
  if (allowed.length < wanted.length) {
    const { message, hint } = overLimit(limits, "lfs_object_bytes", "An LFS object");
    reasons.add(`${message} ${hint}`);
  }
  if (allowed.length > 0) {
    await withOutsideObjects(remote, allowed, async (folder, failure) => {
      for (const object of allowed) {
        try {
          if (!(await copyObject(folder, hosted, object, signal)))
            reasons.add(`zz asked ${remote.endpoint ?? remote.url} for them. ${failure}`);
        } catch (error) {
          if (!(error instanceof Refusal && error.code === "lfs_object_corrupt")) throw error;
          reasons.add(error.message);
        }
      }
    });
  }
  return { lacking: await lackedBy(hosted, files), why: [...reasons].join("\n") };
}

export function linkToRemote(dir: string, target: RemoteTarget): RemoteLink {
  const { lfs, ...link } = openRemote(dir, target);
  return {
    ...link,
    sign: (commit) => signIfAsked(dir, commit, target.signal),
    fetchLargeFiles: (files, limits) => fetchFromOutside(dir, lfs, files, { limits, signal: target.signal }),
    sendLargeFiles: (objects, branch) => sendOutside(lfs, { objects, folder: hostedFolder(dir), branch }),
  };
}
