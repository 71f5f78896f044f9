import type { LargeFiles, LfsFile } from "../../engine/ports/git.ts";
import { hostedFolder, lackedBy, objectsIn } from "../../git/lfs/folder.ts";
import { branchRef, changesetRef, META_BRANCH } from "../../protocol/names.ts";
import { objectOfBlob, storeBlobAs } from "./lfs-convert.ts";
import { lfsFilesIn, neededAt, serverNamedAt } from "./lfs-scan.ts";
import type { Repository } from "./repository.ts";

/** Every version of every LFS file on a repo's branches and tags and, if asked, in its Changesets. */
async function hostedLfsFiles(git: Repository, { withChangesets = false } = {}): Promise<LfsFile[]> {
  const prefixes = ["refs/heads/", "refs/tags/", ...(withChangesets ? [changesetRef("")] : [])];
  const refs = (await Promise.all(prefixes.map((prefix) => git.listRefs(prefix)))).flatMap((each) => [...each]);
  return lfsFilesIn(git.dir, { tips: refs.filter(([ref]) => ref !== branchRef(META_BRANCH)).map(([, id]) => id) });
}

export function largeFilesOf(git: Repository): LargeFiles {
  const { dir } = git;
  return {
    count: async () => (await objectsIn(hostedFolder(dir))).length,
    lacking: (objects) => lackedBy(hostedFolder(dir), objects),
    filesIn: (range) => lfsFilesIn(dir, range),
    allFiles: (options) => hostedLfsFiles(git, options),
    neededAt: (commit, files) => neededAt(git, commit, files),
    serverNamedAt: (commit) => serverNamedAt(dir, commit),
    objectOfBlob: (batch, blob) => objectOfBlob(git, batch, blob),
    storeBlob: (batch, blob, object) => storeBlobAs(git, batch, blob, object),
  };
}
