import { resolve } from "node:path";
import type { FileChange } from "../protocol/nouns/changeset.ts";
import { malformed } from "../protocol/refusal.ts";
import { writeBareRepo } from "./bare-layout.ts";
import { ObjectBatch } from "./batch.ts";
import { changesBetween, unifiedDiff } from "./diff.ts";
import { PUSH_HOOK } from "./files.ts";
import { GroupWriter } from "./group-writer.ts";
import { launchGit } from "./launcher.ts";
import { ObjectReader } from "./object-reader.ts";
import { type Commit, checkOid, EMPTY_TREE, isOid, parseCommit } from "./objects.ts";
import { copyPack } from "./pack.ts";
import { RefUpdater } from "./ref-updater.ts";
import { checkRef, listRefs, moveRefs, type NewRef, type RefMove, readRef } from "./refs.ts";
import { runGit } from "./run.ts";
import { FOLDER_MODE, isFolder, rawName, Tree, type TreeEntry } from "./tree.ts";
import { Upkeep } from "./upkeep.ts";

export type { Commit, NewRef, RefMove, TreeEntry };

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

/** A bare repo's refs and objects. Any number of these, in any number of processes, may share one folder. */
export class Repository {
  readonly dir: string;
  readonly #reader: ObjectReader;
  readonly #updater: RefUpdater;
  readonly #writer: GroupWriter;
  readonly #upkeep: Upkeep;

  constructor(dir: string) {
    this.dir = resolve(dir);
    this.#reader = new ObjectReader(this.dir);
    this.#updater = new RefUpdater(this.dir);
    this.#writer = new GroupWriter(this.#updater);
    this.#upkeep = new Upkeep(this.dir);
  }

  readRef(ref: string): Promise<string | null> {
    return readRef(this.dir, ref);
  }

  /** Object ids by the refs' full names. */
  listRefs(prefix: string): Promise<Map<string, string>> {
    return listRefs(this.dir, prefix);
  }

  /** Moves every ref or none, durably. False when one was not at its `from`; null means absent. */
  async moveRefs(moves: readonly RefMove[]): Promise<boolean> {
    const moved = await moveRefs(this.#updater, moves);
    this.#upkeep.nudge();
    return moved;
  }

  /** False if either commit is missing, unless they are the same. */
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

  /** In bytes, without reading the object. */
  async objectSize(oid: string): Promise<number | null> {
    return (await this.#reader.info(oid))?.size ?? null;
  }

  /** The one commit whose id starts with these four or more digits. A branch with such a name doesn't count. */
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

  /** What a commit has at a path. The empty path is its root folder. */
  async entryAt(commit: string, path: string): Promise<TreeEntry | null> {
    let entry: TreeEntry | null = { mode: FOLDER_MODE, oid: (await this.readCommit(commit)).tree };
    for (const name of path === "" ? [] : rawName(path).split("/")) {
      if (!entry || !isFolder(entry)) return null;
      entry = (await this.readTree(entry.oid)).get(name);
    }
    return entry;
  }

  /** The newest `limit` commits on the first-parent line after `from` and up to `to`, oldest first. */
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

  batch(): ObjectBatch {
    return new ObjectBatch(this);
  }

  /** Makes the batch's objects durable, then creates the refs. The batch can be used, and stored, again. */
  async store(batch: ObjectBatch, refs: readonly NewRef[] = []): Promise<void> {
    const objects = [...batch.pending.values()];
    await this.#writer.write(objects, refs);
    for (const object of objects) this.#reader.remember(object);
    batch.forget(objects);
    this.#upkeep.nudge();
  }

  /** Copies `base..head` from a shard, checks every object, and creates `ref` at `head`. */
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

  /** Waits for writes in flight, and ends this object's git processes. */
  async close(): Promise<void> {
    await this.#writer.idle();
    await Promise.all([this.#upkeep.idle(), this.#reader.close(), this.#updater.close()]);
  }

  async #lines(args: string[]): Promise<string[]> {
    return (await launchGit(args, { cwd: this.dir })).stdout.toString().split("\n").filter(Boolean);
  }
}
