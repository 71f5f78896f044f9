import type { Batch } from "../../engine/ports/git.ts";
import { changedFiles } from "../../git-objects/changed-paths.ts";
import { folderOid, type RawName } from "../../git-objects/tree.ts";

async function readDown(batch: Batch, root: string, names: readonly RawName[]): Promise<void> {
  let oid: string | null = root;
  for (const name of names) oid &&= folderOid((await batch.readTree(oid)).get(name));
}

/**
 * Reads concurrently the folders that these commits changed, on all three sides. One at a time, each would wait for a
 * turn of a busy server's event loop. A read error is ignored here, and thrown by the merge.
 */
export async function prefetch(
  batch: Batch,
  proposals: readonly { base: string | null; head: string }[],
  onto: string,
): Promise<void> {
  await Promise.allSettled(
    proposals.map(async ({ base, head }) => {
      const [from, to] = await Promise.all([base === null ? null : batch.treeOf(base), batch.treeOf(head)]);
      const folders = new Set(
        (await changedFiles(batch, from, to)).map(({ path }) => path.slice(0, path.lastIndexOf("/") + 1)),
      );
      await Promise.all([...folders].map((folder) => readDown(batch, onto, folder.split("/"))));
    }),
  );
}
