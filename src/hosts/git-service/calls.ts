import { LRUCache } from "lru-cache";
import type { CachedRepositories } from "../../adapters/bucket/cached-repositories.ts";
import type { BucketRepository } from "../../adapters/bucket/repository.ts";
import { callOwn, methodsOf } from "../../adapters/calls.ts";
import { openCodeReader } from "../../adapters/code/reader.ts";
import { damageIn } from "../../adapters/git/audit.ts";
import {
  asking,
  type GitServiceCalls,
  type Lookup,
  type Made,
  PLAIN_METHODS,
} from "../../adapters/git-service/calls.ts";
import type { Batch, ChangeApplier } from "../../engine/ports/git.ts";
import type { GitObject } from "../../git-objects/objects.ts";
import { withRemote } from "./uploads.ts";

/** How many repos and shards keep their caches of git objects. */
const OPEN_FOLDERS = 64;

function filled(batch: Batch, pending: readonly GitObject[]): Batch {
  for (const object of pending) batch.add(object);
  return batch;
}

async function making<Result>(batch: Batch, pending: GitObject[], work: () => Promise<Result>): Promise<Made<Result>> {
  const sent = new Set(filled(batch, pending).pending.keys());
  const outcome = await work();
  return { outcome, added: [...batch.pending.values()].filter(({ oid }) => !sent.has(oid)) };
}

async function lookUp(git: BucketRepository, [method, oid]: Lookup): Promise<unknown> {
  return method === "readTree" ? (await git.readTree(oid)).bytes : git[method](oid);
}

/** Runs the engine's calls on the same adapters as a server with a bucket has. */
export function gitServiceCalls(repositories: CachedRepositories, closing: AbortSignal): GitServiceCalls {
  const code = openCodeReader(closing);
  const open = new LRUCache<string, BucketRepository>({
    max: OPEN_FOLDERS,
    memoMethod: (folder) => repositories.open(folder),
    dispose: (git) => void git.close(),
  });
  closing.addEventListener("abort", () => open.clear());
  const gitOf = (folder: string): BucketRepository => open.memo(folder);

  function withBatch<Result>(
    folder: string,
    pending: GitObject[],
    work: (git: BucketRepository, batch: Batch) => Promise<Result>,
  ): Promise<Result> {
    const git = gitOf(folder);
    return work(git, filled(git.batch(), pending));
  }

  function applying<Result>(
    folder: string,
    pending: GitObject[],
    work: (applier: ChangeApplier) => Promise<Result>,
  ): Promise<Made<Result>> {
    const applier = gitOf(folder).changeApplier();
    return making(applier.batch, pending, () => work(applier)).finally(() => applier.close());
  }

  return {
    create: (...args) => repositories.create(...args),
    createShard: (...args) => repositories.createShard(...args),
    setDefaultBranch: (...args) => repositories.setDefaultBranch(...args),
    move: (...args) => repositories.move(...args),
    remove(folder) {
      open.delete(folder);
      return repositories.remove(folder);
    },

    plain: (folder, part, name, args) =>
      callOwn(part ? gitOf(folder)[part] : methodsOf(gitOf(folder), PLAIN_METHODS), name, args),
    remote: (folder, given, name, args) =>
      withRemote(repositories.ownCache.origin.bucket, given, (target) =>
        callOwn(gitOf(folder).remote({ ...target, signal: closing }), name, args),
      ),
    lookUp: (folder, lookups) => Promise.allSettled(lookups.map((lookup) => lookUp(gitOf(folder), lookup))),
    store: (folder, pending, refs) => withBatch(folder, pending, (git, batch) => git.store(batch, refs)),
    takeFromShard: (folder, shard, what) =>
      gitOf(folder).takeFromShard({ ...what, shardDir: repositories.pathOf(shard) }),
    filtersOf: (folder, pending, ...rest) => withBatch(folder, pending, (git, batch) => git.filtersOf(batch, ...rest)),
    submodulePaths: (folder, pending, tree) =>
      withBatch(folder, pending, (git, batch) => git.submodulePaths(batch, tree)),
    merge: (folder, pending, sides, settled) =>
      asking(settled ?? new Map(), (ask) => {
        const git = gitOf(folder);
        const batch = git.batch();
        const merger = git.merger(batch, { settle: settled && ((file) => ask(file.path, file)) });
        return making(batch, pending, () => merger.merge(sides)).finally(() => merger.close());
      }),
    apply: (folder, pending, ...rest) => applying(folder, pending, (applier) => applier.apply(...rest)),
    applyWhatFits: (folder, pending, ...rest) => applying(folder, pending, (applier) => applier.applyWhatFits(...rest)),
    secretsInTree: (folder, pending, published, from, to) =>
      asking(published, (ask) =>
        withBatch(folder, pending, ({ secrets }, batch) => secrets.inTree(() => ask("", undefined), batch, from, to)),
      ),
    secretsInCommits: (folder, published, revisions) =>
      asking(published, (ask) => gitOf(folder).secrets.inCommits(() => ask("", undefined), revisions)),
    objectOfBlob: (folder, pending, blob) =>
      withBatch(folder, pending, ({ largeFiles }, batch) => largeFiles.objectOfBlob(batch, blob)),
    storeBlob: (folder, pending, ...rest) =>
      withBatch(folder, pending, ({ largeFiles }, batch) => largeFiles.storeBlob(batch, ...rest)),
    damage: (folder) => repositories.onDisk(folder, () => damageIn(repositories.pathOf(folder))),

    describeFiles: (_folder, files) => code.describeFiles(files),
    keepBothAdditions: (_folder, file) => code.keepBothAdditions(file),
    footprintOf: (folder, base, head) => code.footprintOf(gitOf(folder), base, head),
    nodesAt(folder, commit, paths) {
      const nodeAt = code.nodesAt(gitOf(folder), commit);
      return Promise.all(paths.map((path) => nodeAt(path)));
    },
  };
}
