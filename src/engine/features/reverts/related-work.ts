import { type Changeset, pathsOf } from "../../../protocol/nouns/changeset.ts";
import type { RevertRecord } from "../../../protocol/nouns/revert.ts";
import type { Git } from "../../ports/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { DecisionRecord } from "../../schema/tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { type Branch, revertsOn } from "./branch.ts";
import { collectLanded, effectiveReverts, idsOf, indexByUndoneId, type Landing, positionOf } from "./landings.ts";
import { pushesIn, stepsOf } from "./pushes.ts";

/**
 * A landed change that is not being reverted, as its author submitted it. It may overlap with a change that is, and the
 * revert must then keep the shared lines.
 */
export interface KeptChange {
  /** A Changeset, or the merge commit that was pushed. */
  id: string;
  base: string | null;
  head: string;
  /** The `seq` of the Decision of `base`, if it has one. */
  baseSeq: number | undefined;
  position: number;
  files: string[];
}

/** An earlier revert that has landed, or that a ROLL has ordered. `position` is that of the landing that it undoes. */
export interface EarlierRevert {
  record: RevertRecord;
  /** The revert as zz made it, before any revision. */
  first: Changeset;
  position: number;
  files: string[];
}

/**
 * The other landings and reverts that affect how some landings are reverted. Every path here has been through `nameOf`,
 * which maps all the names of a renamed file to one.
 */
export interface RelatedWork {
  nameOf(path: string): string;
  filesOf(landing: Landing): string[];
  /** Oldest first. */
  keptChanges: KeptChange[];
  /** Newest first. */
  undone: EarlierRevert[];
}

async function seqOf(state: RepoState, commit: string | null): Promise<number | undefined> {
  return commit === null ? 0 : (await state.rows("decisions").get(commit))?.seq;
}

/** Returns the change that each pushed merge brought in, measured from where its side forked from the branch. */
async function mergedSides(state: RepoState, git: Git, branch: Branch, afterSeq: number): Promise<KeptChange[]> {
  const sides: KeptChange[] = [];
  for (const push of pushesIn(await state.rows("decisions").find("from", afterSeq))) {
    for (const { before, after, decisions } of await stepsOf(git, push)) {
      const { parents } = await git.readCommit(after);
      const isMerge = before && parents.length > 1 && (await branch.has(decisions.at(-1) as DecisionRecord));
      for (const head of isMerge ? parents : []) {
        const base = head === before ? before : await git.log.mergeBase(before as string, head);
        if (base === before || base === head) continue;
        const trees = await Promise.all([base && git.batch().treeOf(base), git.batch().treeOf(head)]);
        const files = pathsOf(await git.batch().changedPaths(...trees));
        const position = decisions.at(-1)?.seq as number;
        sides.push({ id: after, base, head, baseSeq: await seqOf(state, base), position, files });
      }
    }
  }
  return sides;
}

/** `paths` maps each landing that is to be reverted, newest first, to the paths that it changed. */
export async function findRelatedWork(
  engine: Engine,
  repo: RepoRow,
  branch: Branch,
  paths: ReadonlyMap<Landing, string[]>,
): Promise<RelatedWork> {
  const git = engine.git(repo);
  const landings = [...paths.keys()];
  const oldest = landings.at(-1) as Landing;
  const { reverts, undone } = await engine.store.read(repo, async (state) => {
    const reverts = await revertsOn(state, branch, await effectiveReverts(state));
    const undone: EarlierRevert[] = [];
    for (const record of reverts) {
      // A revert that landed before all of these landings is already a part of their base.
      if (record.landed_seq !== null && record.landed_seq < oldest.position) continue;
      const first = await state.changesets.need(record.id);
      undone.push({ record, first, position: await positionOf(state, record), files: first.write_set });
    }
    return { reverts, undone: undone.sort((a, b) => b.position - a.position) };
  });

  const earliest = undone.at(-1);
  const start =
    earliest && earliest.position < oldest.position ? { ...earliest, commit: earliest.record.commit } : oldest;
  const renames = await git.log.followRenames(start.commit, branch.head);
  const nameOf = (path: string): string => renames.get(path) ?? path;
  const withStableNames = <T extends { files: string[] }>(item: T): T => ({ ...item, files: item.files.map(nameOf) });
  const touched = new Set([...paths.values(), ...undone.map(({ files }) => files)].flat().map(nameOf));
  const revertedIds = new Set([...indexByUndoneId(reverts).keys(), ...landings.flatMap(idsOf)]);
  const keptIds = new Set(undone.flatMap(({ first }) => first.reverts?.kept?.for ?? []));
  const isRelevant = (id: string, files: string[]): boolean =>
    !revertedIds.has(id) && (keptIds.has(id) || files.some((file) => touched.has(nameOf(file))));

  const changesets = await collectLanded(engine, repo, async (changeset, state): Promise<KeptChange | undefined> => {
    const { id, base, head, commit, parts, revises, write_set: files } = changeset;
    const isRolledHere = changeset.state !== "merged" && changeset.target === branch.name;
    if (isRolledHere || changeset.reverts || (parts && !revises) || !isRelevant(id, files)) return undefined;
    if (!(await branch.has(changeset))) return undefined;
    const whole = await state.rows("decisions").get(commit as string);
    if (whole?.parts?.includes(id) && revertedIds.has(whole.changeset as string)) return undefined;
    const position = await positionOf(state, { commit: commit as string, changeset: id });
    return position > start.position
      ? { id, base, head, baseSeq: await seqOf(state, base), position, files }
      : undefined;
  });
  const sides = await engine.store.read(repo, (state) => mergedSides(state, git, branch, Math.floor(start.position)));
  return {
    nameOf,
    filesOf: (landing) => (paths.get(landing) ?? []).map(nameOf),
    keptChanges: [...changesets, ...sides.filter(({ id, files }) => isRelevant(id, files))]
      .map(withStableNames)
      .sort((a, b) => a.position - b.position),
    undone: undone.map(withStableNames),
  };
}
