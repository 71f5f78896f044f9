import { type ChangedFile, changedFiles } from "../../../git-objects/changed-paths.ts";
import { EMPTY_TREE } from "../../../git-objects/ids.ts";
import { textOf } from "../../../git-objects/tree.ts";
import type { Changeset, TaskEdit } from "../../../protocol/nouns/changeset.ts";
import { Refusal } from "../../../protocol/refusal.ts";
import type { Batch, Git, MergeSides, TreeEdit, TreeMerger } from "../../ports/git.ts";
import { MergeAborted } from "../../ports/git.ts";
import type { RepoState } from "../../store/repo-state.ts";

const REVISIONS_SEARCHED = 100;
const MOST_MERGES = 4;

/** Yields earlier revisions, newest first. It stops at one that landed, since landing that change again is new work. */
export async function* earlierRevisions(state: RepoState, changeset: Changeset): AsyncGenerator<Changeset> {
  let id = changeset.revises;
  for (let searched = 0; id && searched < REVISIONS_SEARCHED; searched++) {
    const earlier = await state.changesets.need(id);
    if (earlier.state === "merged" || earlier.state === "rolled") return;
    yield earlier;
    id = earlier.revises;
  }
}

/** Returns the newest earlier revision on which this Agent gave a verdict. An approval by deadline doesn't count. */
export async function lastSeenBy(
  state: RepoState,
  changeset: Changeset,
  agent: string | undefined,
): Promise<string | null> {
  for await (const { id, reviews } of earlierRevisions(state, changeset))
    if (reviews.some((review) => review.agent === agent && !review.lazy)) return id;
  return null;
}

/**
 * Returns an edit to the task's description that a reviewer could miss. That is an edit made after this Changeset,
 * after the revision that they last saw, or after a revision whose conflict this one only resolves.
 */
export async function taskEditSince(
  state: RepoState,
  changeset: Changeset,
  lastSeen: string | null,
): Promise<TaskEdit | undefined> {
  let [newest, was] = [changeset.task_edited, changeset.task_edited?.was];
  let isPastSeen = lastSeen === null;
  for await (const earlier of earlierRevisions(state, changeset)) {
    if (isPastSeen && earlier.state !== "conflicted" && earlier.state !== "moved") break;
    newest ??= earlier.task_edited;
    was = earlier.task_edited?.was ?? was;
    isPastSeen ||= earlier.id === lastSeen;
  }
  if (!newest || was === undefined || !changeset.task) return undefined;
  return was === (await state.tasks.need(changeset.task)).description ? undefined : { ...newest, was };
}

/** What to compare a revision with. */
export interface Baseline {
  /** A commit or a tree. Null is the empty tree. */
  base: string | null;
  /** Files in which the earlier revision no longer merges. `base` has the branch's version of them. */
  conflicted: string[];
}

function namesOf(files: readonly ChangedFile[]): string[] {
  return files.map(({ path }) => textOf(path));
}

function editOf({ path, after }: ChangedFile): TreeEdit {
  return after ? { path: textOf(path), ...after } : { path: textOf(path), delete: true };
}

/** Merges the proposal without the files that conflict. Returns undefined if leaving files out does not help. */
async function mergeWithoutConflicts(
  merger: TreeMerger,
  batch: Batch,
  sides: MergeSides,
): Promise<{ tree: string; conflicted: string[] } | undefined> {
  const proposed = await changedFiles(batch, sides.base, sides.proposal);
  let kept = proposed;
  let { proposal } = sides;
  for (let merges = 0; merges < MOST_MERGES; merges++) {
    const merged = await merger.merge({ ...sides, proposal });
    if ("tree" in merged) {
      const merging = new Set(kept);
      return { tree: merged.tree, conflicted: namesOf(proposed.filter((file) => !merging.has(file))) };
    }
    // If the branch renamed a file, the conflict is reported under a name that the proposal doesn't have. So try
    // leaving out the conflicting names first, then the files that the branch removed, then all that it changed.
    const landed = await changedFiles(batch, sides.base, sides.head);
    const rest = [
      merged.conflicts.map(({ path }) => path),
      namesOf(landed.filter(({ after }) => !after)),
      namesOf(landed),
    ]
      .map((names) => new Set(names))
      .map((suspects) => kept.filter(({ path }) => !suspects.has(textOf(path))))
      .find(({ length }) => length < kept.length);
    if (!rest) return undefined;
    kept = rest;
    proposal = await batch.editTree(sides.base, kept.map(editOf));
  }
  return undefined;
}

/**
 * Rebases the earlier revision onto the later one's base, so that a diff between the two hides work that others landed
 * in between. Where the rebase conflicts, the branch's side is used, so the diff shows every line that the resolution
 * removes from the branch.
 */
export async function baselineFor(git: Git, earlier: Changeset, later: Changeset): Promise<Baseline> {
  if (earlier.base === later.base) return { base: earlier.head, conflicted: [] };
  const batch = git.batch();
  const merger = git.merger(batch);
  const treeOf = async (commit: string | null): Promise<string> => (commit ? batch.treeOf(commit) : EMPTY_TREE);
  const sides = {
    base: await treeOf(earlier.base),
    head: await treeOf(later.base),
    proposal: await treeOf(earlier.head),
  };
  const moved = await mergeWithoutConflicts(merger, batch, sides)
    .catch((error: unknown) => {
      // Git aborts on some complicated renames, and leaving out half of a file-to-folder swap gives an invalid tree.
      if (!(error instanceof MergeAborted || error instanceof Refusal)) throw error;
    })
    .finally(() => merger.close());
  if (!moved) return { base: later.base, conflicted: earlier.write_set };
  if (!(await git.has(moved.tree))) await git.store(batch);
  return { base: moved.tree, conflicted: moved.conflicted };
}
