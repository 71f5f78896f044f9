import { dequal } from "dequal";
import { EMPTY_TREE } from "../../../git-objects/ids.ts";
import type { NewCommit } from "../../../git-objects/objects.ts";
import { laneRef } from "../../../protocol/names.ts";
import { askState } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { EntryBodies } from "../../../protocol/nouns/entry.ts";
import type { LaneBranch, LaneRecord } from "../../../protocol/nouns/lane.ts";
import { automatic, defaultCoordinatorOf } from "../../../protocol/rules/context.ts";
import { mayLand } from "../../../protocol/rules/gate.ts";
import { gathersUnreviewed } from "../../../protocol/rules/gathering.ts";
import { backToReview, conflicted, lost, type QueuedFacts } from "../../../protocol/rules/landing.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import type { Candidate, Unmerged } from "../../../protocol/rules/trial.ts";
import { changesetFacts } from "../../core/changesets/facts.ts";
import { partsOf } from "../../core/indexes/records.ts";
import { buildCandidate } from "../../core/queue/candidate.ts";
import { moveRef } from "../../core/queue/intents.ts";
import { headOf } from "../../core/repo/git.ts";
import { isLanding } from "../../core/repo/in-flight.ts";
import { ZZ_SIGNATURE } from "../../core/repo/signature.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Transaction } from "../../store/transaction.ts";

/** A Lane's branch only moves forward, even to remove a part, so that shards can keep borrowing its objects. */

async function isUnchanged(tx: Transaction, lane: LaneRecord): Promise<boolean> {
  const branchState = ({ branch }: LaneRecord): unknown[] => [branch?.head, branch?.parts, !branch?.stale];
  return dequal(branchState(await tx.lanes.need(lane.id)), branchState(lane));
}

/** Moves the Lane's branch. Returns false if it has changed since `lane` was read, or if `admit` returns false. */
async function advance(
  engine: Engine,
  repo: RepoRow,
  lane: LaneRecord,
  move: EntryBodies["GATHER"],
  admit?: (tx: Transaction) => Promise<boolean>,
): Promise<boolean> {
  const write = <T>(work: (tx: Transaction) => Promise<T>): Promise<T> => engine.store.write(repo, work);
  const ref = laneRef(lane.id);
  // Read the ref itself, so that a ref that was lost or moved by hand gets repaired.
  const from = await engine.git(repo).readRef(ref);
  return moveRef(engine, repo, ref, write, async (tx) => {
    if (!(await isUnchanged(tx, lane)) || (admit && !(await admit(tx)))) return undefined;
    const entry = automatic({ type: "GATHER", lane: lane.id, from: defaultCoordinatorOf(tx.context, lane), ...move });
    return { from, to: move.head, changesets: [], entries: [entry] };
  });
}

/** No checks run on a Lane's branch, so structural merges, which rely on checks, are turned off. */
function mergeParts(engine: Engine, repo: RepoRow, onto: string | null, parts: Changeset[]): Promise<Candidate> {
  return buildCandidate(engine, repo, onto, parts, { ...repo.settings.policy, checks: [] });
}

function stepsOf({ merged }: Candidate): EntryBodies["GATHER"]["parts"] {
  return merged.map(({ changeset, commit, paths }) => ({ changeset, commit: paths.length > 0 ? commit : null }));
}

async function factsOf(tx: Transaction, id: string): Promise<QueuedFacts> {
  const submit = await tx.asks.need(id);
  return { ...(await changesetFacts(tx, submit)), submit };
}

async function sendBack(tx: Transaction, unmerged: Unmerged[], may: (facts: QueuedFacts) => boolean): Promise<void> {
  for (const { submit, conflicts } of unmerged) {
    const facts = await factsOf(tx, submit);
    if (may(facts) && !(await isLanding(tx, facts.changeset.id)))
      await tx.append(conflicts ? conflicted(tx.context, facts, conflicts) : lost(tx.context, facts));
  }
}

function zzCommit(engine: Engine, tree: string, parents: string[], message: string): NewCommit {
  return { tree, parents, message, author: ZZ_SIGNATURE, committer: ZZ_SIGNATURE, time: new Date(engine.clock()) };
}

/** Merges the remaining parts onto the target afresh. A part that now conflicts is sent back. */
async function rebuild(engine: Engine, repo: RepoRow, lane: LaneRecord, branch: LaneBranch): Promise<void> {
  const base = await headOf(engine, repo, lane.target);
  const candidate = await mergeParts(
    engine,
    repo,
    base,
    await engine.store.read(repo, (state) => partsOf(state, branch)),
  );
  if (candidate.unmerged.length > 0) {
    return engine.store.write(repo, async (tx) => {
      if (await isUnchanged(tx, lane)) await sendBack(tx, candidate.unmerged, ({ submit }) => !submit.answer);
    });
  }
  const git = engine.git(repo);
  const batch = git.batch();
  const tip = candidate.merged.at(-1)?.commit ?? base;
  const tree = tip ? await batch.treeOf(tip) : await batch.editTree(null, []);
  const parents = [...new Set([tip, (await git.has(branch.head)) ? branch.head : null])].filter((oid) => oid !== null);
  const head = batch.commit(zzCommit(engine, tree, parents, `Start the Lane ${lane.id} again\n`));
  await git.store(batch);
  await advance(engine, repo, lane, { base, head, parts: stepsOf(candidate), rebuilt: true });
}

/** Merges the target in. Returns false on a conflict, which is then resolved once, in the Lane's Changeset. */
async function mergeTarget(
  engine: Engine,
  repo: RepoRow,
  lane: LaneRecord,
  branch: LaneBranch,
  base: string,
): Promise<boolean> {
  const git = engine.git(repo);
  const batch = git.batch();
  const merger = git.merger(batch);
  const result = await merger
    .merge({
      base: branch.base ? await batch.treeOf(branch.base) : EMPTY_TREE,
      head: await batch.treeOf(base),
      proposal: await batch.treeOf(branch.head),
    })
    .finally(() => merger.close());
  if ("conflicts" in result) return false;
  const message = `Merge ${lane.target ?? repo.default_branch} into the Lane ${lane.id}\n`;
  const head = batch.commit(zzCommit(engine, result.tree, [branch.head, base], message));
  await git.store(batch);
  await advance(engine, repo, lane, { base, head, parts: [] });
  return true;
}

/** Brings a Lane's branch up to date: without the parts that have left it, and with what has landed elsewhere. */
export async function refreshBranch(engine: Engine, repo: RepoRow, id: string): Promise<LaneRecord> {
  for (let isCaughtUp = false; ; ) {
    const lane = await engine.store.read(repo, (state) => state.lanes.need(id));
    const { branch } = lane;
    const base = await headOf(engine, repo, lane.target);
    // A repo that was restored from its branches alone lacks the commits.
    if (branch && (branch.stale || !(await engine.git(repo).has(branch.head))))
      await rebuild(engine, repo, lane, branch);
    else if (!branch || !base || base === branch.base || isCaughtUp) return lane;
    else if (await mergeTarget(engine, repo, lane, branch, base)) isCaughtUp = true;
    else return lane;
  }
}

function isWaiting({ submit }: QueuedFacts): boolean {
  return askState(submit) === "ready";
}

/** Checks the rules again for each part, since its author may have lost the Role that let it skip review. */
async function admitAll(tx: Transaction, { merged }: Candidate): Promise<boolean> {
  for (const step of merged) {
    const facts = { ...(await factsOf(tx, step.submit)), paths: step.paths };
    if (!isWaiting(facts)) return false;
    const verdict = gathersUnreviewed(facts) ? undefined : mayLand(policyOn(tx, facts.changeset.target), facts);
    if (verdict && "lacks" in verdict) {
      await tx.append(backToReview(tx.context, facts, verdict.lacks));
      return false;
    }
  }
  return true;
}

/** Puts Changesets on the Lane's branch. Any that are still waiting afterwards are tried again later. */
export async function gather(engine: Engine, repo: RepoRow, id: string, parts: Changeset[]): Promise<void> {
  const lane = await refreshBranch(engine, repo, id);
  const base = lane.branch ? lane.branch.base : await headOf(engine, repo, lane.target);
  const candidate = await mergeParts(engine, repo, lane.branch?.head ?? base, parts);
  const head = candidate.merged.at(-1)?.commit;
  const admit = (tx: Transaction): Promise<boolean> => admitAll(tx, candidate);
  if (head && !(await advance(engine, repo, lane, { base, head, parts: stepsOf(candidate) }, admit))) return;
  if (candidate.unmerged.length > 0)
    await engine.store.write(repo, (tx) => sendBack(tx, candidate.unmerged, isWaiting));
}
