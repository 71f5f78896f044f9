import { join, resolve } from "node:path";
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
import { PUSH_HOOK } from "../../git/files.ts";
import { launchGit } from "../../git/launcher.ts";
import { hostedFolder, writeObject } from "../../git/lfs/folder.ts";
import { runGit } from "../../git/run.ts";
import { entryAt } from "../../git-objects/entry-at.ts";
import { checkOid, checkRef, EMPTY_TREE, isOid } from "../../git-objects/ids.ts";
import type { Commit } from "../../git-objects/objects.ts";
import { parseCommit } from "../../git-objects/objects.ts";
import type { RawName } from "../../git-objects/tree.ts";
import { Tree, type TreeEntry } from "../../git-objects/tree.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import type { FileChange } from "../../protocol/nouns/changeset.ts";
import { malformed } from "../../protocol/refusal.ts";
import { secretScannerOf } from "./added-secrets.ts";
import { writeBareRepo } from "./bare-layout.ts";
import { ObjectBatch } from "./batch.ts";
import { changesBetween, forgetDiffs, unifiedDiff } from "./diff.ts";
import { filtersOf } from "./filters.ts";
import { gitLogOf } from "./git-log.ts";
import { GroupWriter } from "./group-writer.ts";
import { largeFilesOf } from "./large-files.ts";
import { Merger } from "./merge.ts";
import { ObjectReader } from "./object-reader.ts";
import { copyPack } from "./pack.ts";
import { RefUpdater } from "./ref-updater.ts";
import { listRefs, moveRefs, readRef } from "./refs.ts";
import { linkToRemote } from "./remote-link.ts";
import { submodulePaths } from "./submodule-entries.ts";
import { TreeChanger } from "./tree-changes.ts";
import { SCRATCH_PREFIX, Upkeep } from "./upkeep.ts";

/** Makes a bare repo in which `hook`, as its proc-receive hook, decides every push. */
export function createRepository(dir: string, options: { defaultBranch: string; hook: string }): Promise<void> {
  return writeBareRepo(resolve(dir), {
    defaultBranch: options.defaultBranch,
    config: {
      receive: { procReceiveRefs: "refs", hideRefs: "refs/zz/" },
      uploadPack: { hideRefs: ["refs/zz/shards/", "refs/zz/mirror/"] },
    },
    files: { [PUSH_HOOK]: options.hook },
  });
}

export async function setDefaultBranch(dir: string, branch: string): Promise<void> {
  await runGit(["symbolic-ref", "HEAD", checkRef(`refs/heads/${branch}`)], { cwd: dir, gitDir: "." });
}

/** A bare repo on this disk, worked on by stock git. */
export class Repository implements Git {
  readonly dir: string;
  log: GitLog;
  largeFiles: LargeFiles;
  secrets: SecretScanner;
  readonly #reader: ObjectReader;
  readonly #updater: RefUpdater;
  readonly #writer: GroupWriter;
  readonly #upkeep: Upkeep;

  constructor(dir: string) {
    this.dir = resolve(dir);
    this.log = gitLogOf(this);
    this.largeFiles = largeFilesOf(this);
    this.secrets = secretScannerOf(this);
    this.#reader = new ObjectReader(this.dir);
    this.#updater = new RefUpdater(this.dir);
    this.#writer = new GroupWriter(this);
    this.#upkeep = new Upkeep(this.dir);
  }

  readRef(ref: string): Promise<string | null> {
    return readRef(this.dir, ref);
  }

  listRefs(prefix: string): Promise<Map<string, string>> {
    return listRefs(this.dir, prefix);
  }

  async moveRefs(moves: readonly RefMove[]): Promise<boolean> {
    const moved = await moveRefs(this.#updater, moves);
    this.tidy();
    return moved;
  }

  async isAncestor(ancestor: string, descendant: string): Promise<boolean> {
    if (ancestor === descendant) return true;
    const types = await Promise.all([this.objectType(ancestor), this.objectType(descendant)]);
    if (types.some((type) => type !== "commit")) return false;
    if ((await this.readCommit(descendant)).parents.includes(ancestor)) return true;
    const args = ["merge-base", "--is-ancestor", ancestor, descendant];
    return (await launchGit(args, { cwd: this.dir, allow: [1] })).code === 0;
  }

  async has(oid: string): Promise<boolean> {
    return (await this.#reader.info(oid)) !== null;
  }

  async objectType(oid: string): Promise<string | null> {
    return (await this.#reader.info(oid))?.type ?? null;
  }

  async objectSize(oid: string): Promise<number | null> {
    return (await this.#reader.info(oid))?.size ?? null;
  }

  async resolveCommit(hexPrefix: string): Promise<string | null> {
    const prefix = hexPrefix.toLowerCase();
    if (!/^[0-9a-f]{4,40}$/.test(prefix)) return null;
    const candidates = isOid(prefix) ? [prefix] : await this.#lines(["rev-parse", `--disambiguate=${prefix}`]);
    const types = await Promise.all(candidates.map((oid) => this.objectType(oid)));
    const [commit = null, ...rivals] = candidates.filter((_, index) => types[index] === "commit");
    return rivals.length === 0 ? commit : null;
  }

  readBlob(oid: string): Promise<Buffer> {
    return this.#reader.read(oid, "blob");
  }

  async readCommit(oid: string): Promise<Commit> {
    return parseCommit(await this.#reader.read(oid, "commit"));
  }

  async readTree(oid: string | null): Promise<Tree> {
    return oid === null || oid === EMPTY_TREE ? Tree.empty : Tree.from(await this.#reader.read(oid, "tree"));
  }

  async entryAt(commit: string, path: string): Promise<TreeEntry | null> {
    return entryAt(this, await this.readCommit(commit), path);
  }

  async firstParents(from: string | null, to: string, limit: number): Promise<string[]> {
    const range = from === null ? checkOid(to) : `${checkOid(from)}..${checkOid(to)}`;
    const count = `--max-count=${Math.min(limit, 2 ** 31 - 1)}`;
    return this.#lines(["rev-list", "--first-parent", "--reverse", count, range, "--"]);
  }

  diff(base: string | null, head: string, options: { path?: string } = {}): Promise<string> {
    return unifiedDiff(this.dir, base, head, options.path);
  }

  changes(base: string | null, head: string): Promise<FileChange[]> {
    return changesBetween(this.dir, base, head);
  }

  filtersOf(batch: Batch, tree: string, paths: readonly RawName[]): Promise<Map<RawName, string>> {
    return filtersOf({ gitDir: this.dir, batch, tree, paths, scratchPrefix: join(this.dir, SCRATCH_PREFIX) });
  }

  submodulePaths(batch: Batch, tree: string | null): Promise<Set<RawName>> {
    return submodulePaths(batch, tree);
  }

  batch(): Batch {
    return new ObjectBatch(this);
  }

  merger(batch: Batch, options?: { settle?: Settle }): TreeMerger {
    return new Merger(this, batch, options);
  }

  changeApplier(): ChangeApplier {
    return new TreeChanger(this);
  }

  remote(target: RemoteTarget): RemoteLink {
    return linkToRemote(this.dir, target);
  }

  async store(batch: Batch, refs: readonly NewRef[] = []): Promise<void> {
    const objects = [...batch.pending.values()];
    await this.#writer.write(objects, refs);
    for (const object of objects) this.#reader.remember(object);
    batch.forget(objects);
  }

  async takeFromShard(options: { shardDir: string; base: string | null; head: string; ref: string }): Promise<void> {
    const { shardDir, base, head, ref } = options;
    checkRef(ref);
    if (base !== null && !(await this.has(base))) {
      throw malformed(
        "unknown_base",
        `The base ${checkOid(base)} is not in the repo that the shard was made from.`,
        "Name a base that is, so that everything the change brings in is reviewed.",
      );
    }
    await copyPack({ from: shardDir, to: this.dir, base, head });
    await this.readCommit(head);
    await this.store(this.batch(), [{ ref, to: head }]);
  }

  /** Runs `work` while those of these LFS objects that the repo has are in its folder of them. */
  withLargeObjects<T>(_objects: readonly LfsObject[] | "all", work: () => Promise<T>): Promise<T> {
    return work();
  }

  /** Checks an LFS object's content, and stores it durably. */
  storeLargeObject(object: LfsObject, pieces: AsyncIterable<Uint8Array>): Promise<void> {
    return writeObject(hostedFolder(this.dir), object, pieces);
  }

  protected tidy(): void {
    this.#upkeep.startIfNeeded();
  }

  /** Clears the caches of objects and diffs. Call it after objects have been removed. */
  forget(): void {
    this.#reader.forget();
    forgetDiffs();
  }

  async close(): Promise<void> {
    await this.#writer.idle();
    await Promise.all([this.#upkeep.idle(), this.#reader.close(), this.#updater.close()]);
  }

  async #lines(args: string[]): Promise<string[]> {
    return (await launchGit(args, { cwd: this.dir })).stdout.toString().split("\n").filter(Boolean);
  }
}
