import type { Batch, MergeResult, MergeSides, Settle, TreeMerger } from "../../engine/ports/git.ts";
import { MergeAborted } from "../../engine/ports/git.ts";
import { GitError } from "../../git/run.ts";
import { changedFiles } from "../../git-objects/changed-paths.ts";
import { folderOid, type RawName } from "../../git-objects/tree.ts";
import { describeConflicts } from "./conflicts.ts";
import { parseMergeReport } from "./merge-report.ts";
import type { Repository } from "./repository.ts";
import { Scratch } from "./scratch.ts";
import { settleConflicts } from "./settle.ts";
import { splice } from "./splice.ts";

function explainAbort(error: unknown): never {
  const isAbort = error instanceof GitError && /\bBUG\b|[Aa]ssertion/.test(error.stderr);
  throw isAbort ? new MergeAborted(error.message, { cause: error }) : error;
}

/** Does three-way merges, with the same results as stock git. A clean merge adds its objects to the batch. */
export class Merger implements TreeMerger {
  readonly #repository: Repository;
  readonly #batch: Batch;
  readonly #settle: Settle | undefined;
  #scratch: Scratch | undefined;
  #lastTask: Promise<unknown> = Promise.resolve();

  constructor(repository: Repository, batch: Batch, { settle }: { settle?: Settle } = {}) {
    this.#repository = repository;
    this.#batch = batch;
    this.#settle = settle;
  }

  /**
   * Reads concurrently the folders that these commits changed, on all three sides. One at a time, each would wait for a
   * turn of a busy server's event loop. A read error is ignored here, and thrown by the merge.
   */
  async prefetch(proposals: readonly { base: string | null; head: string }[], onto: string): Promise<void> {
    const batch = this.#batch;
    await Promise.allSettled(
      proposals.map(async ({ base, head }) => {
        const [from, to] = await Promise.all([base === null ? null : batch.treeOf(base), batch.treeOf(head)]);
        const folders = new Set(
          (await changedFiles(batch, from, to)).map(({ path }) => path.slice(0, path.lastIndexOf("/") + 1)),
        );
        await Promise.all([...folders].map((folder) => this.#readDown(onto, folder.split("/"))));
      }),
    );
  }

  async merge(sides: MergeSides): Promise<MergeResult> {
    const tree = await splice(this.#batch, sides);
    return tree === null ? this.#serially(() => this.#mergeWithGit(sides).catch(explainAbort)) : { tree };
  }

  close(): Promise<void> {
    return this.#serially(async () => {
      await this.#scratch?.remove();
      this.#scratch = undefined;
    });
  }

  async #readDown(root: string, names: readonly RawName[]): Promise<void> {
    let oid: string | null = root;
    for (const name of names) oid &&= folderOid((await this.#batch.readTree(oid)).get(name));
  }

  /** Runs tasks one at a time, since the scratch repo holds the attributes of only one merge. */
  #serially<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#lastTask.then(task, task);
    this.#lastTask = result;
    return result;
  }

  async #mergeWithGit(sides: MergeSides): Promise<MergeResult> {
    this.#scratch ??= await Scratch.create(this.#repository.dir, this.#batch);
    const commits = await this.#scratch.prepare(sides);
    const { clean, tree, report } = await this.#scratch.merge(commits);
    const conflicts = clean ? [] : parseMergeReport(report, commits);
    const merged = clean
      ? { tree }
      : this.#settle && (await settleConflicts(this.#scratch, { tree, conflicts }, this.#settle));
    if (!merged) return { conflicts: await describeConflicts(this.#scratch, commits, conflicts) };
    await this.#scratch.pull(merged.tree, sides.head);
    return merged;
  }
}
