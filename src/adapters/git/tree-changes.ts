import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Batch, ChangeApplier, MergeResult, Settle, TreeChange, TreeEdit } from "../../engine/ports/git.ts";
import { MergeAborted } from "../../engine/ports/git.ts";
import { launchGit } from "../../git/launcher.ts";
import { changedFiles } from "../../git-objects/changed-paths.ts";
import { textOf } from "../../git-objects/tree.ts";
import { pathsOf } from "../../protocol/nouns/changeset.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { Merger } from "./merge.ts";
import type { Repository } from "./repository.ts";
import { SCRATCH_PREFIX } from "./upkeep.ts";

/** Merges a file's lines, keeping the head's wherever the two sides conflict. */
async function keepHeadInConflicts(dir: string, versions: Parameters<Settle>[0]): Promise<Buffer> {
  const folder = await mkdtemp(join(dir, SCRATCH_PREFIX));
  try {
    const names = ["head", "base", "proposal"] as const;
    for (const name of names) await writeFile(join(folder, name), versions[name]);
    return (await launchGit(["merge-file", "--stdout", "--ours", ...names], { cwd: folder })).stdout;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Applies changes to trees by git's three-way merge. New objects go into the batch. */
export class TreeChanger implements ChangeApplier {
  readonly batch: Batch;
  readonly #strict: Merger;
  readonly #lenient: Merger;

  constructor(repository: Repository) {
    this.batch = repository.batch();
    this.#strict = new Merger(repository, this.batch);
    this.#lenient = new Merger(repository, this.batch, { settle: (file) => keepHeadInConflicts(repository.dir, file) });
  }

  apply(change: TreeChange, tree: string): Promise<MergeResult> {
    return this.#merge(this.#strict, change, tree);
  }

  /** Skips the conflicting lines if it can, and otherwise the conflicting files, which it finds by bisection. */
  async applyWhatFits(change: TreeChange, tree: string): Promise<string> {
    const merged = await this.#merge(this.#lenient, change, tree);
    if ("tree" in merged) return merged.tree;
    const files = await this.batch.changedPaths(change.from, change.to);
    if (files.length < 2) return tree;
    let result = tree;
    for (const half of [files.slice(0, files.length >> 1), files.slice(files.length >> 1)])
      result = await this.applyWhatFits(await this.#without(change, new Set(pathsOf(half))), result);
    return result;
  }

  async close(): Promise<void> {
    await Promise.all([this.#strict.close(), this.#lenient.close()]);
  }

  async #merge(merger: Merger, change: TreeChange, tree: string): Promise<MergeResult> {
    try {
      return await merger.merge({ base: change.from, head: tree, proposal: change.to });
    } catch (error) {
      if (!(error instanceof MergeAborted)) throw error;
      const files = await changedFiles(this.batch, change.from, change.to);
      return { conflicts: files.map(({ path }) => ({ path: textOf(path), kind: "unmergeable", hunks: [] })) };
    }
  }

  async #without({ from, to }: TreeChange, paths: Set<string>): Promise<TreeChange> {
    const edits = (await changedFiles(this.batch, from, to))
      .map(({ path, before }): TreeEdit => ({ path: textOf(path), ...(before ?? { delete: true }) }))
      .filter(({ path }) => paths.has(path));
    try {
      // A name that is not UTF-8 can't be given as text, so there may be no edits.
      return { from, to: edits.length > 0 ? await this.batch.editTree(to, edits) : from };
    } catch (error) {
      // A file that has become a folder can't be put back by itself.
      if (error instanceof Refusal) return { from, to: from };
      throw error;
    }
  }
}
