import { branchRef } from "../../../../protocol/names.ts";
import { pathsOf } from "../../../../protocol/nouns/changeset.ts";
import type { StatusVerdict } from "../../../../protocol/rules/commit-statuses.ts";
import { judgeStatuses } from "../../../../protocol/rules/commit-statuses.ts";
import type { HostFacts, PullFacts } from "../../../../protocol/rules/pull-requests.ts";
import {
  addRequest,
  changedMeanwhile,
  restraintOn,
  wantsAutoMerge,
  whatItWaitsFor,
} from "../../../../protocol/rules/pull-requests.ts";
import type { HostPull, HostStatus } from "../../../ports/code-host.ts";
import { failureOf } from "../host/failures.ts";
import { describe, fetchBranch, footingOf, open, publish, type Round, sendBack } from "./publish.ts";
import { liftRestraint, stopAutoMerge } from "./restrain.ts";
import { readReviews } from "./reviews.ts";
import type { TrackedPull } from "./tracked.ts";
import type { Branch } from "./versions.ts";
import { changeOfBranch } from "./versions.ts";

function judge({ session, facts }: TrackedPull, commit: string): Promise<StatusVerdict<HostStatus>> {
  const { target } = facts.pull;
  return session.once(`statuses ${target} ${commit}`, async () => {
    const required = await session.once(`required ${target}`, () => session.api.requiredStatuses(target));
    return judgeStatuses(await session.api.statuses(commit), required);
  });
}

async function namesFailing(pull: TrackedPull, commit: string): Promise<string[]> {
  const verdict = await judge(pull, commit);
  return verdict.state === "failed" ? verdict.failures.map(({ name }) => name) : [];
}

/** Deals with a conflict between the branch and its target. Returns whether there was one. */
async function meetConflict(
  round: Round,
  pull: TrackedPull,
  remote: HostPull,
  branch: Branch,
  head: string,
): Promise<boolean> {
  const { applier, sync } = round;
  if (await sync.git.isAncestor(head, branch.tip)) return false;
  const [change, onto] = [await changeOfBranch(round, branch), await applier.batch.treeOf(head)];
  const landed = new Set(pathsOf(await applier.batch.changedPaths(change.from, onto)));
  const merged = await applier.apply(change, onto);
  if ("conflicts" in merged) {
    await sendBack(round, pull, merged, branch);
    return true;
  }
  // The host may not follow `.gitattributes` as zz does. Then a new base is all that it takes.
  const isBeside = pull.facts.changeset.write_set.some((path) => landed.has(path));
  return remote.isUnmergeable && isBeside && publish(round, pull, branch, true);
}

/** Deals with failed CI. A failure that the base has too is no fault of the change, and is worth no agent's run. */
async function meetFailure(
  round: Round,
  pull: TrackedPull,
  branch: Branch,
  failures: HostStatus[],
  base: string,
): Promise<void> {
  const inherited = await namesFailing(pull, branch.pushed.base);
  const own = failures.filter(({ name }) => !inherited.includes(name));
  if (own[0]) return sendBack(round, pull, { failure: await failureOf(pull.session, own[0].name, own) }, branch);
  if ((await judge(pull, base)).state === "passed") await publish(round, pull, branch, true);
}

async function keepAutoMerge(pull: TrackedPull, remote: HostPull, tip: string, host: HostFacts): Promise<void> {
  const { session } = pull;
  const method = await session.read(
    async (state) => wantsAutoMerge(state, pull.facts, host) && state.policy.pull_requests.auto_merge,
  );
  const before = pull.progress.autoMerge;
  if (before && (!method || before.commit !== tip)) await stopAutoMerge(pull, remote);
  if (!method || pull.progress.autoMerge?.isOn) return;
  await pull.record({ autoMerge: { commit: tip, isOn: false } });
  // That write has read the facts again, so a HOLD since the start of the sync is seen.
  if (restraintOn(pull.facts)) return;
  const isOn = await session.api.startAutoMerge(remote, { method, commit: tip, mayMergeNow: host.ci !== "pending" });
  await pull.record({ autoMerge: { commit: tip, isOn } });
}

/** Passes on to an agent what upstream has against a pull request. Returns what the host says of its tip. */
async function hear(
  round: Round,
  pull: TrackedPull,
  remote: HostPull,
  branch: Branch,
): Promise<Omit<HostFacts, "isDraft">> {
  const { isApproved, request, heard } = await readReviews(pull, remote, branch.tip);
  const ci = await judge(pull, branch.tip);
  const { commit: base } = footingOf(round, pull);
  const isCurrent = ({ changeset, held, pull: { published } }: PullFacts): boolean =>
    changeset.state === "approved" && published === changeset.id && !held;

  if (isCurrent(pull.facts) && base) {
    const hasConflict = !pull.facts.below && (await meetConflict(round, pull, remote, branch, base));
    if (!hasConflict && ci.state === "failed") await meetFailure(round, pull, branch, ci.failures, base);
  }
  if (!request) {
    if (heard.length > (pull.progress.heard?.length ?? 0)) await pull.record({ heard });
  } else if (isCurrent(pull.facts)) await sendBack(round, pull, { request }, branch, { heard });
  else if (addRequest(pull.facts, "", request).length > 0) {
    await pull.record({ heard }, (facts) => {
      const drafts = addRequest(facts, pull.session.mirror.by, request);
      if (drafts.length === 0) throw changedMeanwhile(facts.changeset.id);
      return drafts;
    });
  }
  return { isApproved, ci: ci.state };
}

/** Takes every step that is due for a pull request that is open or planned. */
export async function tend(round: Round, pull: TrackedPull): Promise<void> {
  await pull.reread();
  let branch = await fetchBranch(round, pull);
  // The host closes a pull request whose branch has been deleted, and that is seen next time.
  if (pull.remote && !branch) return;
  if (await publish(round, pull, branch)) branch = await fetchBranch(round, pull);
  if (!pull.remote && branch && pull.facts.changeset.state === "approved" && !pull.facts.held) await open(round, pull);
  if (!pull.remote || !branch) return;

  await pull.noteOpen(pull.remote);
  await describe(round, pull, pull.remote);
  let said = await hear(round, pull, pull.remote, branch);
  const tip = round.tips.get(branchRef(pull.facts.pull.branch)) as string;
  if (tip !== branch.tip) said = { isApproved: false, ci: (await judge(pull, tip)).state };
  await liftRestraint(pull, pull.remote);
  const host = { ...said, isDraft: pull.remote.isDraft };
  await pull.update({ waits_for: whatItWaitsFor(pull.facts, host) });
  await keepAutoMerge(pull, pull.remote, tip, host);
}
