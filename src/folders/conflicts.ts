import { gitText, runGit } from "../git/run.ts";
import { EMPTY_TREE } from "../git-objects/ids.ts";
import type { RawName } from "../git-objects/tree.ts";
import type { Comparison } from "./edits.ts";
import { changedEntries, type Entry, indexLine, records, SUBMODULE_MODE, splitRecord } from "./entries.ts";
import { isWrittenSince } from "./scan.ts";
import { pathsText, UnsubmittableWork } from "./unsubmittable.ts";
import type { WorkTree } from "./work-tree.ts";

const MARKERS = [/^<{7,}(?: |\r?$)/gm, /^={7}\r?$/gm, /^>{7,}(?: |\r?$)/gm];

/** An earlier proposal for the same task. */
export interface Draft {
  base: string | null;
  head: string;
}

/** One version of a conflicted path. Stage 1 is the base's, 2 the head's and 3 the proposal's. */
interface Stage extends Entry {
  name: RawName;
  stage: string;
}

export interface Merged {
  /** The merged tree, including any conflict markers. */
  tree: string;
  /** Empty if the merge was clean. */
  stages: Stage[];
  /** The markers name the sides `LABEL/head` and `LABEL/proposal`. */
  label: string;
}

export function commitTree(
  gitDir: string,
  { tree, base, message, author }: { tree: string; base: string | null; message: string; author: string },
): Promise<string> {
  return gitText(["commit-tree", tree, ...(base ? ["-p", base] : [])], {
    gitDir,
    input: `${message}\n`,
    env: { GIT_AUTHOR_NAME: author, GIT_AUTHOR_EMAIL: author, GIT_COMMITTER_NAME: "zz", GIT_COMMITTER_EMAIL: author },
  });
}

/**
 * Merges a draft onto `head` without changing any file. The folder must have `head` checked out, so that its
 * `.gitattributes` apply. Git 2.39 can't be given a merge base, so this makes a temporary commit for each side with the
 * base as its parent. Git names the conflict markers after those commits' refs, which are below `label`.
 */
export async function mergeDraft(work: WorkTree, label: string, head: string | null, draft: Draft): Promise<Merged> {
  const gitDir = work.store;
  const graft = (of: string | null, base: string | null): Promise<string> =>
    commitTree(gitDir, { tree: of ? `${of}^{tree}` : EMPTY_TREE, base, message: "graft", author: "zz" });
  const root = await graft(draft.base, null);
  for (const [name, side] of Object.entries({ head, proposal: draft.head }))
    await runGit(["update-ref", `refs/${label}/${name}`, await graft(side, root)], { gitDir });
  const { stdout } = await runGit(
    ["merge-tree", "--write-tree", "-z", "--no-messages", `${label}/head`, `${label}/proposal`],
    {
      gitDir,
      cwd: work.path,
      env: { GIT_WORK_TREE: work.path, GIT_INDEX_FILE: work.index },
      allow: [1],
    },
  );
  const [tree = "", ...lines] = records(stdout);
  const stages = lines.map(splitRecord).map(([[mode = "", id = "", stage = ""], name]) => ({ name, mode, id, stage }));
  return { tree, stages, label };
}

/** The lines that make an index show the conflicts, as `git merge` would leave it. */
export function unmergedLines({ stages }: Merged): string[] {
  return [
    ...stages.map(({ name }) => indexLine(name)),
    ...stages.map(({ name, mode, id, stage }) => `${mode} ${id} ${stage}\t${name}`),
  ];
}

async function contentOf(gitDir: string, entry: Entry | undefined): Promise<string> {
  if (!entry || entry.mode === SUBMODULE_MODE) return "";
  return (await runGit(["cat-file", "blob", entry.id], { gitDir })).stdout.toString("latin1");
}

/** A file may contain example conflict markers, so this counts only markers that neither side had before. */
async function hasNewMarkers(gitDir: string, text: string, sides: readonly Stage[]): Promise<boolean> {
  const count = (content: string, marker: RegExp): number => content.match(marker)?.length ?? 0;
  const before = (await Promise.all(sides.map((side) => contentOf(gitDir, side)))).join("\n");
  return MARKERS.some((marker) => count(text, marker) > count(before, marker));
}

/** Refuses `tree` unless the agent has dealt with each path that was in conflict. */
export async function checkResolved(
  { checkedOut, baseline, staged }: Comparison,
  merged: Merged,
  tree: string,
): Promise<void> {
  const { work, entries } = checkedOut;
  if (merged.stages.length === 0) return;
  const changes = await changedEntries(work.store, merged.tree, tree);
  const ownMarker = new RegExp(`^[<>]{7,} ${merged.label}/(?:head|proposal)`, "m");
  const conflicted = new Set(merged.stages.map(({ name }) => name));
  const [marked, untouched]: [RawName[], RawName[]] = [[], []];
  for (const name of conflicted) {
    const text = await contentOf(work.store, changes.has(name) ? changes.get(name) : entries.get(name));
    const sides = merged.stages.filter((each) => each.name === name && each.stage !== "1");
    // Some conflicts have no markers, such as one over a deleted or binary file. Keeping the file as it is resolves
    // such a conflict, but only if the agent showed that it meant to, by staging or rewriting the file.
    const isDealtWith =
      changes.has(name) ||
      !entries.has(name) ||
      (staged !== undefined && !staged.get(name)?.isUnmerged) ||
      (await isWrittenSince(baseline, work.path, name));
    if (ownMarker.test(text) || (await hasNewMarkers(work.store, text, sides))) marked.push(name);
    else if (!isDealtWith) untouched.push(name);
  }
  // A conflicted file that the agent moved takes its markers along.
  if ([...conflicted].some((name) => changes.has(name) && !changes.get(name))) {
    for (const [name, entry] of changes)
      if (!entries.has(name) && ownMarker.test(await contentOf(work.store, entry))) marked.push(name);
  }
  const problems = [
    marked.length > 0 && `The agent left conflict markers in ${pathsText(marked)}.`,
    untouched.length > 0 &&
      `The agent did not deal with the conflict in ${pathsText(untouched)}, which has no markers. Change or delete such a file, or keep it as it is with \`git add\`.`,
  ].filter(Boolean);
  if (problems.length > 0) throw new UnsubmittableWork(problems.join(" "));
}
