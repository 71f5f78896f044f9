import { GitError } from "../git/run.ts";
import { EMPTY_TREE } from "../git-objects/ids.ts";
import type { CheckConditions, CheckFailure, Suite } from "../protocol/nouns/checks.ts";
import { type Copies, copyInto } from "./copies.ts";
import { changedEntries } from "./entries.ts";
import { type FolderOptions, openFolder, type WorkFolder } from "./folder.ts";
import { copyLargeFiles } from "./large-files.ts";
import { copyCommit } from "./store.ts";
import { runSuite, type SuiteOptions } from "./suite.ts";
import { pathsText } from "./unsubmittable.ts";

const MAX_COPIES_NAMED = 100;
/** Matches git's errors for a commit whose paths this file system can't hold. Disk failures don't match. */
const UNWRITABLE = /File name too long|invalid path|failed to encode/i;

export interface Verdict {
  failure: CheckFailure | null;
  /** Absent if no command was run. */
  conditions?: CheckConditions;
}

export interface CheckOptions extends Omit<FolderOptions, "keep">, Omit<SuiteOptions, "commit" | "isTrusted"> {
  commit: string;
  /** The folder of the run that made or fetched `commit`. Without one, `commit` is fetched from the repo. */
  source?: WorkFolder;
  suite: Suite;
  copies?: Copies;
}

/** A commit that can't be checked out is reported as a failed check. Throwing would stop the runner. */
async function cloneOrFail(folder: WorkFolder, commit: string): Promise<CheckFailure | null> {
  try {
    await folder.clone({ branch: folder.target, base: commit, head: commit, agent: "zz" });
    return null;
  } catch (error) {
    if (!(error instanceof GitError && UNWRITABLE.test(error.stderr))) throw error;
    return { check: "checkout", reason: "could not write the commit's files", output: error.stderr };
  }
}

/** A change must not land if it points a submodule at a commit that nobody can fetch, whatever the checks would say. */
async function submoduleFailure({ store, contents }: WorkFolder, base: string | null): Promise<CheckFailure | null> {
  const empty = [...contents.submodules].filter(([, { problem }]) => problem);
  if (empty.length === 0) return null;
  const changed = await changedEntries(store.gitDir, base ?? EMPTY_TREE, contents.tree);
  const unfetched = empty.filter(([path]) => changed.has(path)).map(([path]) => path);
  if (unfetched.length === 0) return null;
  const reason = `could not fetch the submodule ${pathsText(unfetched)}`.slice(0, 200);
  return { check: "checkout", reason, output: `${contents.gaps.join("\n")}\n` };
}

/** Gives a check the one commit that it is to check, and nothing else that the run wrote. */
async function copyChange(from: WorkFolder, to: WorkFolder, commit: string, base: string | null): Promise<void> {
  await copyCommit(from.store, to.store, commit, base);
  await copyLargeFiles(from.contents.work, to.store, await from.treeOf(base), commit);
}

/** Runs the suite on a commit in a folder of its own, with nothing left there by any earlier run. */
export async function checkCommit(options: CheckOptions): Promise<Verdict> {
  const { commit, base, suite, purpose, source } = options;
  const folder = await openFolder({ ...options, keep: suite.keep });
  try {
    const isQueue = purpose === "queue";
    if (source) await copyChange(source, folder, commit, base);
    else await folder.fetch("candidate", options.access, commit);
    const failure = (await cloneOrFail(folder, commit)) ?? (await submoduleFailure(folder, base));
    if (failure) return { failure };
    const copied = await copyInto(folder, options.copies);
    const verdict = await runSuite(folder, suite, {
      ...options,
      commit: isQueue ? commit : undefined,
      isTrusted: purpose === "task-check",
    });
    return { ...verdict, conditions: { ...verdict.conditions, copied: copied.slice(0, MAX_COPIES_NAMED) } };
  } finally {
    folder.release();
  }
}
