import { mkdir, realpath } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { checkOid } from "../../git-objects/ids.ts";
import type { GitObject } from "../../git-objects/objects.ts";
import { Tree } from "../../git-objects/tree.ts";
import { branchRef, META_BRANCH } from "../../protocol/names.ts";
import { type BareLayout, writeBareRepo } from "./bare-layout.ts";
import { encodeLoose, loosePath, makeObject, makeSystemCommit } from "./encode.ts";
import type { Repository } from "./repository.ts";

export interface ShardOptions {
  dir: string;
  root: Repository;
  defaultBranch: string;
  /** The commit at which the default branch starts. It must stay reachable from some ref of the root. */
  base: string | null;
  /** The text of `meta.json`. */
  meta: string;
  /** The text of the pre-receive hook. */
  hook: string;
  time: Date;
}

/** The path is relative, so that the home can be moved. Git resolves symlinks before it follows the path. */
async function pathToRootObjects(dir: string, root: string): Promise<string> {
  await mkdir(dirname(dir), { recursive: true, mode: 0o700 });
  const [parent, rootDir] = await Promise.all([realpath(dirname(dir)), realpath(root)]);
  return relative(join(parent, basename(dir), "objects"), join(rootDir, "objects"));
}

/** The objects of a shard's `zz-meta`. The commit is last. */
export function metaObjects(meta: string, time: Date): [GitObject, GitObject, GitObject] {
  const blob = makeObject("blob", Buffer.from(meta));
  const tree = makeObject("tree", Tree.empty.rewrite(new Map([["meta.json", { mode: "100644", oid: blob.oid }]])));
  return [blob, tree, makeSystemCommit({ tree: tree.oid, parents: [], message: "Create the shard" }, time)];
}

type Layout = Pick<ShardOptions, "dir" | "defaultBranch" | "hook"> & { rootDir: string };

/** Makes a shard that has no ref or object but those in `files`. */
export async function writeShardLayout(
  { rootDir, defaultBranch, hook, ...layout }: Layout,
  files: BareLayout["files"] = {},
): Promise<void> {
  const dir = resolve(layout.dir);
  const rootObjects = await pathToRootObjects(dir, rootDir);
  await mkdir(join(rootDir, "lfs"), { recursive: true });
  await writeBareRepo(dir, {
    defaultBranch,
    config: {
      // A client doesn't send objects that are advertised, so advertise only those that the root will never prune.
      core: { alternateRefsPrefixes: branchRef(defaultBranch) },
      receive: { denyNonFastForwards: "false", hideRefs: [branchRef(META_BRANCH), "refs/zz/"] },
    },
    // Git-lfs uses a local remote's `lfs` folder directly. This link points it to the root's, which all shards share.
    links: { lfs: join("objects", rootObjects, "../lfs") },
    files: { "hooks/pre-receive": hook, "objects/info/alternates": `${rootObjects}\n`, ...files },
  });
}

/** Makes a fork that borrows the root's objects, at a cost that doesn't depend on the root's size. */
export async function createShard({ root, base, meta, time, ...layout }: ShardOptions): Promise<void> {
  const objects = metaObjects(meta, time);
  await writeShardLayout(
    { ...layout, rootDir: root.dir },
    {
      ...Object.fromEntries(objects.map((object) => [loosePath(object.oid), encodeLoose(object)])),
      [branchRef(META_BRANCH)]: `${objects[2].oid}\n`,
      ...(base === null ? {} : { [branchRef(layout.defaultBranch)]: `${checkOid(base)}\n` }),
    },
  );
}
