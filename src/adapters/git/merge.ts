import type { Batch, MergeResult, MergeSides, Settle, TreeMerger } from "../../engine/ports/git.ts";
import { MergeAborted } from "../../engine/ports/git.ts";
import { GitError } from "../../git/run.ts";
import { describeConflicts } from "./conflicts.ts";
import { parseMergeReport } from "./merge-report.ts";
import { prefetch } from "./prefetch.ts";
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

  prefetch(proposals: readonly { base: string | null; head: string }[], onto: string): Promise<void> {
    return prefetch(this.#batch, proposals, onto);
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
