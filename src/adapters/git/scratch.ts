import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import type { Batch, MergeSides } from "../../engine/ports/git.ts";
import { unlessMissing } from "../../git/files.ts";
import { type LaunchOptions, launchGit } from "../../git/launcher.ts";
import { GitError, runGit } from "../../git/run.ts";
import { checkOid, isOid } from "../../git-objects/ids.ts";
import type { GitObject } from "../../git-objects/objects.ts";
import { folderOid, type RawName, SUBMODULE_MODE, Tree } from "../../git-objects/tree.ts";
import { findAttributeFiles, writeAttributeFiles } from "./attributes.ts";
import { decodeLoose, encodeLoose, loosePath, makeSystemCommit } from "./encode.ts";
import { SCRATCH_PREFIX } from "./upkeep.ts";

/** One at a time, each file would wait for several turns of a busy server's event loop. */
const WRITES_AT_ONCE = 128;

/** The commits that stand for the two sides. Git labels conflicts with their ids. */
export interface SideCommits {
  head: string;
  proposal: string;
}

/**
 * A temporary repo in which git merges. It borrows the real repo's objects, so a failed merge leaves nothing in that
 * repo. Its work tree holds only `.gitattributes` files, because git 2.39 reads them only from a work tree.
 */
export class Scratch {
  readonly gitDir: string;
  readonly #workTree: string;
  readonly #batch: Batch;
  readonly #written = new Set<string>();
  #attributes: string | undefined;

  private constructor(dir: string, batch: Batch) {
    this.gitDir = dir;
    this.#workTree = join(dir, "work");
    this.#batch = batch;
  }

  static async create(repoDir: string, batch: Batch): Promise<Scratch> {
    const dir = await mkdtemp(join(repoDir, SCRATCH_PREFIX));
    await Promise.all(["objects/info", "refs", "info"].map((path) => mkdir(join(dir, path), { recursive: true })));
    await Promise.all([
      writeFile(join(dir, "HEAD"), "ref: refs/heads/unused\n"),
      writeFile(join(dir, "objects/info/alternates"), "../../objects\n"),
    ]);
    return new Scratch(dir, batch);
  }

  /** Sets up a merge. Git 2.39 can't be told a base, so it gets two commits whose only parent has that tree. */
  async prepare({ base, head, proposal }: MergeSides): Promise<SideCommits> {
    const commit = (tree: string, message: string, parents: string[]): GitObject =>
      makeSystemCommit({ tree, parents, message }, new Date(0));
    const baseCommit = commit(base, "base", []);
    const headCommit = commit(head, "head", [baseCommit.oid]);
    const proposalCommit = commit(proposal, "proposal", [baseCommit.oid]);
    const objects = [baseCommit, headCommit, proposalCommit, ...this.#pendingUnder([base, head, proposal])];
    await pLimit(WRITES_AT_ONCE).map(objects, (object) => this.write(object));
    await this.#useAttributesOf(head);
    return { head: headCommit.oid, proposal: proposalCommit.oid };
  }

  /** Returns the merged tree and git's report of conflicts. With `markerSize`, conflicts are written in diff3 style. */
  async merge(sides: SideCommits, markerSize?: number): Promise<{ clean: boolean; tree: string; report: Buffer }> {
    if (markerSize) await writeFile(join(this.gitDir, "info/attributes"), `* conflict-marker-size=${markerSize}\n`);
    const settings = ["-c", "core.fsync=none", ...(markerSize ? ["-c", "merge.conflictStyle=diff3"] : [])];
    const args = [...settings, "merge-tree", "--write-tree", "-z", sides.head, sides.proposal];
    const { code, stdout, stderr } = await launchGit(args, { ...this.#place(), allow: [1] });
    const tree = stdout.toString("latin1", 0, 40);
    if (!isOid(tree)) throw new GitError(args, code, stderr);
    return { clean: code === 0, tree, report: stdout.subarray(41) };
  }

  /** Each path's `merge` attribute in the prepared merge, as `git check-attr` words it. */
  async mergeDrivers(paths: readonly RawName[]): Promise<string[]> {
    const input = Buffer.from(paths.map((path) => `./${path}\0`).join(""), "latin1");
    const { stdout } = await runGit(["check-attr", "--stdin", "-z", "merge"], { ...this.#place(), input });
    const fields = stdout.toString("latin1").split("\0");
    return paths.map((_, index) => fields[index * 3 + 2] ?? "");
  }

  /** Adds to the batch the objects under `oid` that exist only here. `known` is a tree that the batch already sees. */
  async pull(oid: string, known: string | null): Promise<void> {
    if (this.#batch.pending.has(oid)) return;
    const file = await unlessMissing(readFile(join(this.gitDir, loosePath(oid))));
    if (!file) return;
    const object = decodeLoose(oid, file);
    if (object.type === "tree") {
      const differences = (await this.#batch.readTree(known)).differences(Tree.from(object.bytes));
      for (const { before, after } of differences.values()) {
        if (after && after.mode !== SUBMODULE_MODE) await this.pull(after.oid, folderOid(before));
      }
    }
    this.#batch.add(object);
  }

  remove(): Promise<void> {
    return rm(this.gitDir, { recursive: true, force: true });
  }

  #place(): LaunchOptions {
    return { cwd: this.#workTree, gitDir: this.gitDir, env: { GIT_WORK_TREE: this.#workTree } };
  }

  /**
   * Returns only the pending objects that these trees reach. Most of a long batch is trees that later merges replaced.
   */
  #pendingUnder(roots: string[]): GitObject[] {
    const found: GitObject[] = [];
    const reached = new Set(roots.map(checkOid));
    for (const oid of reached) {
      const object = this.#batch.pending.get(oid);
      if (!object || this.#written.has(oid)) continue;
      found.push(object);
      if (object.type === "tree") for (const [, entry] of Tree.from(object.bytes).entries()) reached.add(entry.oid);
    }
    return found;
  }

  async write(object: GitObject): Promise<void> {
    if (this.#written.has(object.oid)) return;
    const path = join(this.gitDir, loosePath(object.oid));
    await mkdir(dirname(path), { recursive: true });
    // Git may have written the object already, as a read-only file.
    await writeFile(path, encodeLoose(object), { flag: "wx" }).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
    });
    this.#written.add(object.oid);
  }

  async #useAttributesOf(tree: string): Promise<void> {
    const files = await findAttributeFiles(this.#batch, tree);
    const wanted = JSON.stringify(files);
    if (wanted === this.#attributes) return;
    this.#attributes = undefined;
    await writeAttributeFiles(this.#workTree, files, this.#batch);
    this.#attributes = wanted;
  }
}
