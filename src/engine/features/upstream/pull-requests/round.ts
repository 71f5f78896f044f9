import { branchRef, ROOT_LANE } from "../../../../protocol/names.ts";
import type { Changeset } from "../../../../protocol/nouns/changeset.ts";
import { isPending } from "../../../../protocol/nouns/pull-request.ts";
import type { SyncReport } from "../../../../protocol/operations/mirror.ts";
import { automatic } from "../../../../protocol/rules/context.ts";
import {
  CLOSED,
  closedUpstream,
  restraintOn,
  updatePull,
  whatOpeningWaitsFor,
} from "../../../../protocol/rules/pull-requests.ts";
import { headOf } from "../../../core/repo/git.ts";
import type { RepoState } from "../../../store/repo-state.ts";
import type { Transaction } from "../../../store/transaction.ts";
import type { Sync } from "../branches/state.ts";
import { syncOfTarget } from "../branches/state.ts";
import { fetchTips, otherTargets } from "../branches/sync.ts";
import type { HostSession } from "../host/session.ts";
import { allPulls, pullFacts, pullsAfter } from "./facts.ts";
import { follow } from "./follow.ts";
import type { MergedPull } from "./merged.ts";
import { landMerged, readMerge } from "./merged.ts";
import type { Round } from "./publish.ts";
import { restrain } from "./restrain.ts";
import { tend } from "./tend.ts";
import { TrackedPull } from "./tracked.ts";

/** How often to fetch again when a pull request is merged between the fetch and the look at it. */
const MOST_FETCHES = 3;

async function each(pulls: Iterable<TrackedPull>, step: (pull: TrackedPull) => Promise<unknown>): Promise<void> {
  for (const pull of pulls) if (isPending(pull.facts.pull)) await pull.session.attempt(() => step(pull));
}

/** Applies zz's controls to every pull request. */
export async function restrainAll(session: HostSession): Promise<void> {
  await each(await TrackedPull.underWay(session), restrain);
}

function hasMoved(targets: readonly Sync[], heads: ReadonlyMap<string, string>): boolean {
  return targets.some(({ target, mirror }) => heads.has(target) && heads.get(target) !== mirror.seen);
}

async function mergedAfterClosing(session: HostSession): Promise<TrackedPull[]> {
  const closed = await TrackedPull.closedLately(session);
  for (const pull of closed) await session.attempt(() => pull.look());
  return closed.filter(({ remote }) => remote?.merged);
}

/**
 * Fetches the targets, and then looks at the pull requests. In that order, a commit that merged one is known for what it is by
 * the time that it comes in. Returns the pull requests that the host has told of.
 */
async function look(session: HostSession, targets: Sync[], heads: Map<string, string>) {
  for (let fetches = 1; ; fetches++) {
    for (const sync of targets) {
      const upstream = await session.attempt(async () => (await fetchTips(sync)).upstream);
      if (upstream) heads.set(sync.target, upstream);
    }
    const seen: TrackedPull[] = [];
    await each(await TrackedPull.underWay(session), (pull) => pull.look().then(() => seen.push(pull)));
    if (hasMoved(targets, heads)) seen.push(...(await mergedAfterClosing(session)));
    let isBehind = false;
    for (const { remote, facts } of seen)
      if (remote?.merged && remote.base === facts.pull.target)
        isBehind ||= !(await session.engine
          .git(session.repo)
          .isAncestor(remote.merged.commit, heads.get(remote.base) ?? remote.merged.commit));
    if (!isBehind || fetches === MOST_FETCHES) return seen;
  }
}

/** Catches up with one target, and lands what has been merged into it. */
async function catchUp(sync: Sync, upstream: string, pulls: readonly TrackedPull[]): Promise<number> {
  const merges: MergedPull[] = [];
  for (const pull of pulls) {
    const { remote, facts } = pull;
    const commit = remote?.base === sync.target && facts.pull.target === sync.target && remote.merged?.commit;
    if (remote && commit && (await sync.git.isAncestor(commit, upstream)))
      merges.push(await readMerge(sync, pull, remote, commit));
  }
  const came_in = await follow(sync, upstream, merges);
  for (const merge of merges) await landMerged(merge);
  return came_in;
}

/** Records the end of a pull request that the host no longer has open, and that has not landed. */
async function endIfClosed(pull: TrackedPull): Promise<void> {
  const { remote, session } = pull;
  const { by } = session.mirror;
  const { number, target } = pull.facts.pull;
  if (remote && !remote.isOpen && !remote.merged) {
    await pull.noteOpen(remote);
    return pull.forget((facts, tx) => closedUpstream(tx.context, facts, by, remote.url));
  }
  // It is lost, or was merged into some other branch. Its change goes back to the queue, which sees whether that has landed.
  if (remote ? remote.merged && remote.base !== target : number !== null)
    await pull.forget((facts) => updatePull(by, facts, CLOSED));
}

/** Plans a pull request for each approved change that stands on an open one. The queue sees those only later. */
async function planAbove({ session, facts }: TrackedPull): Promise<void> {
  async function waiting(state: RepoState): Promise<Changeset[]> {
    const above = await state.changesets.needAll((await state.changesets.need(facts.changeset.id)).above ?? []);
    return above.filter((each) => each.state === "approved" && !each.pull_request_id);
  }
  if (facts.pull.state !== "open" || (await session.read(waiting)).length === 0) return;
  await session.write(async (tx) => {
    for (const { id, lane } of await waiting(tx)) {
      const about = { lane, from: session.mirror.by, changeset: id, pull_request: tx.context.newId("pr") };
      await tx.append([automatic({ type: "PULL_REQUEST", ...about, changes: {} })]);
    }
    return undefined;
  });
}

async function tryToOpen(round: Round, pull: TrackedPull, hasRoom: boolean): Promise<void> {
  const restraint = restraintOn(pull.facts);
  if (restraint?.action === "close") return pull.update(CLOSED);
  if (hasRoom && !pull.facts.held) {
    round.pulls.set(pull.id, pull);
    // After a restore, it may be there already.
    if (round.tips.has(branchRef(pull.facts.pull.branch))) await pull.look();
    if (!pull.remote || pull.remote.isOpen) await tend(round, pull);
    else await pull.noteOpen(pull.remote);
    await planAbove(pull);
  }
  if (pull.facts.pull.state === "planned") await pull.update({ waits_for: whatOpeningWaitsFor(pull.facts) });
}

/** Opens planned pull requests, oldest first, as far as the Policy's limit. A ROLL's go first, and past the limit. */
async function openPlanned(session: HostSession, round: Round): Promise<void> {
  const { max_open } = await session.read(async (state) => state.policy.pull_requests);
  const hasRoom = (): boolean =>
    [...round.pulls.values()].filter(({ facts }) => facts.pull.state === "open").length < max_open;
  for (const pull of round.pulls.values()) await planAbove(pull);
  for (const urgent of [1, 0] as const) {
    // A page may plan more, so the list is read on until a page is empty. With no room, one page is enough.
    for (let after: number | undefined = 0; after === 0 || (after && (urgent || hasRoom())); ) {
      const seq: number = after;
      const page = await session.read((state) => pullsAfter(state, seq, { state: "planned", urgent }));
      for (const { id } of page.filter((each) => !round.pulls.has(each.id))) {
        const pull = new TrackedPull(session, await session.read((state) => pullFacts(state, id)));
        await session.attempt(() => tryToOpen(round, pull, urgent === 1 || hasRoom()));
      }
      after = page.at(-1)?.seq;
    }
  }
}

/** Follows upstream's targets, and takes every step that is due for the pull requests. */
export async function syncPullRequests(session: HostSession, main: Sync): Promise<SyncReport> {
  const { engine, repo } = session;
  const others = await otherTargets(main);
  const targets = [main, ...others.map((target) => syncOfTarget(main, target))];
  const fetched = new Map<string, string>();
  const seen = await look(session, targets, fetched);

  // A target that `otherTargets` leaves out is in step already.
  const inStep = (main.mirror.targets ?? []).filter(({ name }) => !others.includes(name));
  const heads = new Map(inStep.flatMap(({ name, seen }): [string, string][] => (seen ? [[name, seen]] : [])));
  let came_in = 0;
  for (const sync of targets) {
    const upstream = fetched.get(sync.target);
    await session.attempt(async () => {
      if (!upstream) return;
      came_in += await catchUp(sync, upstream, seen);
      heads.set(sync.target, upstream);
    });
  }
  await each(seen, endIfClosed);

  // Someone may have renamed a pull request's branch.
  const renamed = seen.map(({ facts }) => facts.pull.branch).filter((branch) => !branch.startsWith("zz/"));
  const tips = await main.link.tips(["zz/*", ...renamed].map(branchRef));
  const before = new Map(tips);
  const pulls = new Map(seen.map((pull) => [pull.id, pull]));
  const round: Round = { sync: main, applier: main.git.changeApplier(), heads, tips, pulls };
  try {
    await each(
      seen.filter(({ remote }) => !remote || remote.isOpen),
      (pull) => tend(round, pull),
    );
    await openPlanned(session, round);
  } finally {
    await round.applier.close();
  }
  const went_out = [...tips].filter(([ref, tip]) => before.get(ref) !== tip).length;
  const isWaiting = [...pulls.values()].some(({ facts }) => facts.pull.state === "open");
  const upstream = fetched.get(main.target) ?? null;
  return {
    head: await headOf(engine, repo),
    upstream,
    came_in,
    went_out,
    waiting: isWaiting ? { for: "pull_request" } : null,
  };
}

/** Stops following every pull request, and returns their changes to the queue. Returns the links of those that are open. */
export async function leavePullRequests(tx: Transaction, from: string): Promise<string[]> {
  if (!tx.upstream) return [];
  const pulls = [...(await allPulls(tx, "open")), ...(await allPulls(tx, "planned"))];
  for (const { id } of pulls) await tx.append(updatePull(from, await pullFacts(tx, id), CLOSED));
  await tx.append([{ type: "UPSTREAM", lane: ROOT_LANE, from, upstream: null }]);
  return pulls.flatMap(({ url }) => url ?? []);
}
