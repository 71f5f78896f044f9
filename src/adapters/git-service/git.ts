import type { LRUCache } from "lru-cache";
import type {
  Batch,
  ChangeApplier,
  Git,
  LargeFiles,
  NewRef,
  RefMove,
  RemoteLink,
  RemoteTarget,
  SecretScanner,
  Settle,
  TreeMerger,
} from "../../engine/ports/git.ts";
import type { GitLog } from "../../engine/ports/git-log.ts";
import { entryAt } from "../../git-objects/entry-at.ts";
import { checkRef, EMPTY_TREE } from "../../git-objects/ids.ts";
import { keyOf } from "../../git-objects/lfs-pointers.ts";
import { type Commit, parseCommit } from "../../git-objects/objects.ts";
import { GITMODULES, type RawName, rawName, Tree, type TreeEntry } from "../../git-objects/tree.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import type { FileChange } from "../../protocol/nouns/changeset.ts";
import type { Catalog } from "../bucket/catalog.ts";
import { forwarding } from "../calls.ts";
import { ObjectBatch, pendingBelow } from "../git/batch.ts";
import { prefetch } from "../git/prefetch.ts";
import { splice } from "../git/splice.ts";
import { answering, type GitServiceCalls, type Lookup, type Made, type PLAIN_METHODS } from "./calls.ts";
import { together } from "./together.ts";

/** Trees and commits, by their folders and ids. */
export type ObjectCache = LRUCache<string, Tree | Commit>;

function addTo<Result>(batch: Batch, { outcome, added }: Made<Result>): Result {
  for (const object of added) batch.add(object);
  return outcome;
}

/** A repo or shard whose git is run by the git service. What needs no git, such as building a tree, is done here. */
export class ServedGit implements Git {
  readonly folder: string;
  readonly log: GitLog;
  readonly largeFiles: LargeFiles;
  readonly secrets: SecretScanner;
  readonly #service: GitServiceCalls;
  readonly #cache: ObjectCache;
  readonly #catalog: Catalog | undefined;
  readonly #plain: Pick<Git, (typeof PLAIN_METHODS)[number]>;
  readonly #lookUpWithOthers: (lookup: Lookup) => Promise<PromiseSettledResult<unknown>>;

  /** If the folder's catalog is at hand, reading a ref doesn't wake the service. */
  constructor(folder: string, service: GitServiceCalls, cache: ObjectCache, catalog?: Catalog) {
    [this.folder, this.#service, this.#cache, this.#catalog] = [folder, service, cache, catalog];
    const part = <T extends object>(name: Parameters<typeof service.plain>[1]): T =>
      forwarding<T>((method, args) => service.plain(folder, name, method, args));
    this.#plain = part(null);
    this.#lookUpWithOthers = together((lookups) => service.lookUp(folder, lookups));
    this.log = part("log");

    const { count, lacking, filesIn, allFiles, neededAt, serverNamedAt } = part<LargeFiles>("largeFiles");
    this.largeFiles = {
      count,
      filesIn,
      allFiles,
      neededAt,
      serverNamedAt,
      async lacking<T extends LfsObject>(given: Iterable<T>): Promise<T[]> {
        const objects = [...given];
        const keys = new Set(objects.length > 0 ? (await lacking(objects)).map(keyOf) : []);
        return objects.filter((object) => keys.has(keyOf(object)));
      },
      objectOfBlob: (batch, blob) => service.objectOfBlob(folder, pendingBelow(batch, [blob]), blob),
      storeBlob: (batch, blob, object) => service.storeBlob(folder, pendingBelow(batch, [blob]), blob, object),
    };

    const { messagesOf, beforeReverted } = part<SecretScanner>("secrets");
    this.secrets = {
      messagesOf,
      beforeReverted,
      inTree: (published, batch, from, to) =>
        answering(published, (answers) =>
          service.secretsInTree(folder, pendingBelow(batch, [from, to]), answers, from, to),
        ),
      inCommits: (published, revisions) =>
        answering(published, (answers) => service.secretsInCommits(folder, answers, revisions)),
    };
  }

  async #lookUp<T>(...lookup: Lookup): Promise<T> {
    const answer = await this.#lookUpWithOthers(lookup);
    if (answer.status === "rejected") throw answer.reason;
    return answer.value as T;
  }

  #remember<T extends Tree | Commit>(oid: string, object: T): T {
    this.#cache.set(`${this.folder} ${oid}`, object);
    return object;
  }

  async readTree(oid: string | null): Promise<Tree> {
    if (oid === null || oid === EMPTY_TREE) return Tree.empty;
    const known = this.#cache.get(`${this.folder} ${oid}`);
    if (known instanceof Tree) return known;
    // Without the copy, the cache would hold on to the whole of the reply.
    return this.#remember(oid, Tree.from(Buffer.from(await this.#lookUp<Buffer>("readTree", oid))));
  }

  async readCommit(oid: string): Promise<Commit> {
    const known = this.#cache.get(`${this.folder} ${oid}`);
    return known && !(known instanceof Tree)
      ? known
      : this.#remember(oid, await this.#lookUp<Commit>("readCommit", oid));
  }

  async entryAt(commit: string, path: string): Promise<TreeEntry | null> {
    return entryAt(this, await this.readCommit(commit), path);
  }

  async objectType(oid: string): Promise<string | null> {
    // No object is ever removed here, so one that has been read is still there.
    const known = this.#cache.get(`${this.folder} ${oid}`);
    if (known) return known instanceof Tree ? "tree" : "commit";
    return this.#lookUp("objectType", oid);
  }

  objectSize(oid: string): Promise<number | null> {
    return this.#lookUp("objectSize", oid);
  }

  async has(oid: string): Promise<boolean> {
    return (await this.objectType(oid)) !== null;
  }

  async readRef(ref: string): Promise<string | null> {
    return this.#catalog ? this.#catalog.readRef(this.folder, rawName(checkRef(ref))) : this.#plain.readRef(ref);
  }

  listRefs(prefix: string): Promise<Map<string, string>> {
    return this.#plain.listRefs(prefix);
  }

  moveRefs(moves: readonly RefMove[]): Promise<boolean> {
    return this.#plain.moveRefs(moves);
  }

  readBlob(oid: string): Promise<Buffer> {
    return this.#plain.readBlob(oid);
  }

  resolveCommit(hexPrefix: string): Promise<string | null> {
    return this.#plain.resolveCommit(hexPrefix);
  }

  async isAncestor(ancestor: string, descendant: string): Promise<boolean> {
    return ancestor === descendant || this.#plain.isAncestor(ancestor, descendant);
  }

  firstParents(from: string | null, to: string, limit: number): Promise<string[]> {
    return this.#plain.firstParents(from, to, limit);
  }

  diff(base: string | null, head: string, options?: { path?: string }): Promise<string> {
    return this.#plain.diff(base, head, options);
  }

  changes(base: string | null, head: string): Promise<FileChange[]> {
    return this.#plain.changes(base, head);
  }

  filtersOf(batch: Batch, tree: string, paths: readonly RawName[]): Promise<Map<RawName, string>> {
    return this.#service.filtersOf(this.folder, pendingBelow(batch, [tree]), tree, paths);
  }

  async submodulePaths(batch: Batch, tree: string | null): Promise<Set<RawName>> {
    if (!(await batch.readTree(tree)).get(GITMODULES)) return new Set();
    return this.#service.submodulePaths(this.folder, pendingBelow(batch, [tree]), tree);
  }

  batch(): Batch {
    return new ObjectBatch(this);
  }

  merger(batch: Batch, { settle }: { settle?: Settle } = {}): TreeMerger {
    return {
      prefetch: (proposals, onto) => prefetch(batch, proposals, onto),
      merge: async (sides) => {
        const tree = await splice(batch, sides);
        if (tree !== null) return { tree };
        const pending = pendingBelow(batch, Object.values(sides));
        const made = await answering(settle ?? (async () => null), (answers) =>
          this.#service.merge(this.folder, pending, sides, settle && answers),
        );
        return addTo(batch, made);
      },
      close: async () => {},
    };
  }

  changeApplier(): ChangeApplier {
    const [batch, service, folder] = [this.batch(), this.#service, this.folder];
    return {
      batch,
      apply: async (change, tree) =>
        addTo(batch, await service.apply(folder, pendingBelow(batch, [change.from, change.to, tree]), change, tree)),
      applyWhatFits: async (change, tree) =>
        addTo(
          batch,
          await service.applyWhatFits(folder, pendingBelow(batch, [change.from, change.to, tree]), change, tree),
        ),
      close: async () => {},
    };
  }

  async store(batch: Batch, refs: readonly NewRef[] = []): Promise<void> {
    const objects = [...batch.pending.values()];
    await this.#service.store(this.folder, objects, refs);
    for (const { oid, type, bytes } of objects) {
      if (type === "tree") this.#remember(oid, Tree.from(Buffer.from(bytes)));
      if (type === "commit") this.#remember(oid, parseCommit(bytes));
    }
    batch.forget(objects);
  }

  takeFromShard({ shardDir, ...what }: Parameters<Git["takeFromShard"]>[0]): Promise<void> {
    return this.#service.takeFromShard(this.folder, shardDir, what);
  }

  remote({ signal: _signal, ...target }: RemoteTarget): RemoteLink {
    return forwarding((name, args) => this.#service.remote(this.folder, target, name, args));
  }

  async close(): Promise<void> {}
}
