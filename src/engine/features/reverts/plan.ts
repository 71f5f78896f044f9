import { changesetRef } from "../../../protocol/names.ts";
import { type Proposal, pathsOf } from "../../../protocol/nouns/changeset.ts";
import { counted, titleOf } from "../../../protocol/text.ts";
import { topicsOf } from "../../core/changesets/topics.ts";
import { ZZ_SIGNATURE } from "../../core/repo/signature.ts";
import type { ChangeApplier } from "../../ports/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Branch } from "./branch.ts";
import { idsOf, type Landing } from "./landings.ts";
import { type EarlierRevert, findRelatedWork } from "./related-work.ts";
import { changeBetween, computeRevertChange, type RevertChange } from "./revert-change.ts";

export interface PlannedRevert<L extends Landing = Landing> {
  landing: L;
  revert: Proposal & { target: string; reverts: NonNullable<Proposal["reverts"]> };
  /** The paths in which it would conflict, after the reverts before it. */
  conflicts: string[];
  /** A newer commit whose revert must land before this one, but is blocked. */
  waitsFor?: string;
}

export interface Plan<L extends Landing> {
  reverts: PlannedRevert<L>[];
  /** Stores these reverts' commits durably. Call it before appending the entries that name them. */
  store(chosen: readonly PlannedRevert<L>[]): Promise<void>;
}

export interface RevertOptions<L extends Landing> {
  reason: string | undefined;
  redo: boolean;
  ordered: boolean;
  /** The landed reverts, among the landings, whose undoing is meant to bring back what they removed. */
  restores: ReadonlySet<string>;
  idOf(landing: L): string;
}

async function revertMessage(
  engine: Engine,
  repo: RepoRow,
  landing: Landing,
  reason: string | undefined,
): Promise<string> {
  const { commit, changeset, decisions, before } = landing;
  const title = titleOf(changeset?.message ?? (await engine.git(repo).readCommit(commit)).message);
  const isRange = decisions.length > 1;
  const subject = isRange ? `Revert ${counted(decisions.length, "commit")}, up to "${title}"` : `Revert "${title}"`;
  const part = changeset && decisions.length === 0 ? `${changeset.id}, a part of ` : "";
  const body = isRange ? `the commits ${before}..${commit}` : `${part}commit ${commit}`;
  return [subject, `This reverts ${body}.`, ...(reason ? [reason] : [])].join("\n\n");
}

/**
 * Creates the base and head of a revert, which is an ordinary Changeset. The base is the landed commit, or a new commit
 * on top of it if `computeRevertChange` had to adjust that side.
 */
async function createRevertCommits(
  engine: Engine,
  { batch }: ChangeApplier,
  { after }: Landing,
  { from, to }: RevertChange,
  message: string,
): Promise<{ base: string; head: string }> {
  const signed = { author: ZZ_SIGNATURE, committer: ZZ_SIGNATURE, time: new Date(engine.clock()) };
  const base =
    from === (await batch.treeOf(after))
      ? after
      : batch.commit({ tree: from, parents: [after], message: "Allow for other landings and reverts", ...signed });
  return { base, head: batch.commit({ tree: to, parents: [base], message, ...signed }) };
}

/**
 * A landing may itself be a revert. Undoing it normally reopens that revert, which is wrong if the code that it removed
 * does not come back. `tree` is the branch as it will be after all of the planned reverts.
 */
async function markStayingUndone(
  applier: ChangeApplier,
  planned: readonly PlannedRevert[],
  undone: readonly EarlierRevert[],
  tree: string,
): Promise<void> {
  const byNewest = new Map(undone.map(({ record, first }) => [record.newest, first]));
  for (const { landing, revert, conflicts, waitsFor } of planned) {
    const first = landing.changeset && byNewest.get(landing.changeset.id);
    if (!first || waitsFor || conflicts.length > 0) continue;
    const again = await applier.apply(await changeBetween(applier, first.base, first.head), tree);
    if ("tree" in again && again.tree === tree) revert.reverts.stays_undone = true;
  }
}

/**
 * Plans a revert of each landing, newest first, and applies them to the head in that order to predict conflicts.
 * Nothing is stored until the caller calls `store`.
 */
export async function planReverts<L extends Landing>(
  engine: Engine,
  repo: RepoRow,
  branch: Branch,
  landings: readonly L[],
  options: RevertOptions<L>,
): Promise<Plan<L>> {
  const git = engine.git(repo);
  const applier = git.changeApplier();
  const { batch } = applier;
  const plan: Plan<L> = {
    reverts: [],
    store: (chosen) =>
      git.store(
        batch,
        chosen.map(({ revert }) => ({ ref: changesetRef(revert.id), to: revert.head })),
      ),
  };
  if (landings.length === 0) return plan;
  try {
    const paths = new Map<Landing, string[]>();
    for (const landing of landings) {
      const { from, to } = await changeBetween(applier, landing.before, landing.after);
      paths.set(landing, [...pathsOf(await batch.changedPaths(from, to)), ...(landing.changeset?.write_set ?? [])]);
    }
    const related = await findRelatedWork(engine, repo, branch, paths);
    related.undone = related.undone.filter(({ record }) => !options.restores.has(record.newest));
    const own = new Set(landings.flatMap(idsOf));
    const pending = related.undone.filter(
      ({ record }) => record.landed_seq === null && !own.has(record.changeset ?? record.commit),
    );
    /** For each file, the most recently planned revert that touches it. */
    const lastRevertOf = new Map<string, PlannedRevert<L>>();
    let tree = await batch.treeOf(branch.head);

    for (const landing of landings) {
      const change = await computeRevertChange({ git, applier }, landing, related);
      const { files } = change;
      const ahead = [...new Set([...files].flatMap((file) => lastRevertOf.get(file) ?? []))];
      const aheadEarlier = pending.filter(
        (other) => other.position > landing.position && other.files.some((file) => files.has(file)),
      );
      const after = [...ahead.map(({ revert }) => revert.id), ...aheadEarlier.map(({ record }) => record.newest)];
      const message = await revertMessage(engine, repo, landing, options.reason);
      const changed = await batch.changedPaths(change.from, change.to);
      const write_set = pathsOf(changed);
      const revert = {
        id: options.idOf(landing),
        message,
        target: branch.name,
        ...(await createRevertCommits(engine, applier, landing, change, message)),
        files: changed,
        read_set: [],
        write_set,
        task: null,
        revises: null,
        shard: null,
        topics: await topicsOf(git, [landing.after, landing.before], paths.get(landing) ?? []),
        reverts: {
          commit: landing.commit,
          changeset: landing.changeset?.id ?? null,
          redo: options.redo,
          ordered: options.ordered,
          ...(after.length > 0 && { after: [...new Set(after)] }),
          ...(change.keptFor.length > 0 && { kept: { for: change.keptFor, before: landing.before } }),
        },
      };

      const stuck = ahead.find(({ conflicts, waitsFor }) => conflicts.length > 0 || waitsFor);
      const waitsFor = stuck?.landing.commit ?? aheadEarlier[0]?.record.commit;
      const tried = waitsFor ? { tree } : await applier.apply(change, tree);
      if ("tree" in tried) tree = tried.tree;
      const conflicts = "conflicts" in tried ? [...new Set(tried.conflicts.map(({ path }) => path))] : [];
      const planned = { landing, revert, conflicts, waitsFor };
      plan.reverts.push(planned);
      for (const file of files) lastRevertOf.set(file, planned);
    }
    if (options.ordered) await markStayingUndone(applier, plan.reverts, related.undone, tree);
    return plan;
  } finally {
    await applier.close();
  }
}
