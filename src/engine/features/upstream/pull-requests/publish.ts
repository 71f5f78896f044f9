import { branchRef } from "../../../../protocol/names.ts";
import { hasEnded } from "../../../../protocol/nouns/changeset.ts";
import { quote } from "../../../../protocol/refusal.ts";
import { completeLanding } from "../../../../protocol/rules/landing.ts";
import { branchRefused } from "../../../../protocol/rules/mirror.ts";
import type { Objection } from "../../../../protocol/rules/pull-requests.ts";
import {
  changedMeanwhile,
  mayPublish,
  restraintOn,
  sendBackFromUpstream,
} from "../../../../protocol/rules/pull-requests.ts";
import { policyOn } from "../../../../protocol/rules/targets.ts";
import { some } from "../../../../protocol/text.ts";
import { asQuoted, pullRequestBody, withOwnPart } from "../../../../protocol/words/pull-request-body.ts";
import { headOf } from "../../../core/repo/git.ts";
import { sha256 } from "../../../digest.ts";
import type { HostPull } from "../../../ports/code-host.ts";
import type { PullProgress, Version } from "../../../schema/upstream-rows.ts";
import { sendLargeFiles } from "../branches/large-files.ts";
import { fetchInto } from "../branches/sync.ts";
import { addressOf } from "../host/connection.ts";
import { issueOfTask } from "../issues.ts";
import { isStillApproved, pullFacts } from "./facts.ts";
import { stopAutoMerge } from "./restrain.ts";
import type { TrackedPull } from "./tracked.ts";
import type { Branch, BranchTools } from "./versions.ts";
import { buildVersion, draftOfBranch, readBranch } from "./versions.ts";

/** What the steps of one sync share. */
export interface Round extends BranchTools {
  /** Each target's tip upstream, for those that zz has caught up with. */
  heads: Map<string, string>;
  /** The remote's branches under zz/, and those of renamed pull requests. */
  tips: Map<string, string>;
  /** By id, with those that this round has opened. */
  pulls: Map<string, TrackedPull>;
}

/** Where a pull request's change goes: onto its target, or onto the open pull request below it. */
export interface Footing {
  branch: string;
  /** Undefined while the change can't be placed there, as when the one below has yet to be published. */
  commit: string | undefined;
  below?: number;
}

export function footingOf({ heads, tips, pulls }: Round, { facts }: TrackedPull): Footing {
  const { target } = facts.pull;
  if (!facts.below) return { branch: target, commit: heads.get(target) };
  const { pull } = pulls.get(facts.below.pull_request_id ?? "")?.facts ?? {};
  if (pull?.state !== "open") return { branch: target, commit: undefined };
  const commit = pull.published === facts.below.id ? tips.get(branchRef(pull.branch)) : undefined;
  return { branch: pull.branch, commit, below: pull.number ?? undefined };
}

/** Fetches a pull request's branch, and settles whether a push that was cut short has arrived. */
export async function fetchBranch(round: Round, pull: TrackedPull): Promise<Branch | undefined> {
  const { sync, tips, heads } = round;
  const { branch, target } = pull.facts.pull;
  const tip = await fetchInto(sync, tips, branchRef(branch), `${pull.refs}tip`);
  if (!tip) return undefined;
  tips.set(branchRef(branch), tip);
  const { pushing } = pull.progress;
  if (pushing && (await sync.git.isAncestor(pushing.commit, tip))) await notePushed(pull, pushing);
  // A restore loses zz's notes, and then all that is known of the branch is which revision it was given.
  const { id, base, head } = (pull.facts.published ?? pull.facts).changeset;
  const { pushed = { changeset: id, commit: head, base: base as string, own: head } } = pull.progress;
  if (tip !== pushed.commit && !pull.progress.isShared) await pull.record({ pushed, isShared: true });
  const bases = [heads.get(target), footingOf(round, pull).commit].filter((commit) => commit !== undefined);
  return readBranch(round, tip, { pushed, isShared: !!pull.progress.isShared }, bases);
}

function notePushed(pull: TrackedPull, pushed: Version): Promise<void> {
  return pull.update({ published: pushed.changeset }, { pushed, pushing: undefined, shown: undefined });
}

/** Sends the newest revision back to a worker, who starts from `branch` if people have added to that. */
export async function sendBack(
  round: Round,
  pull: TrackedPull,
  objection: Objection,
  branch?: Branch,
  progress: PullProgress = {},
): Promise<void> {
  const { changeset } = pull.facts;
  const draft = branch?.theirs && (await draftOfBranch(round, branch, changeset));
  await pull.record({ ...progress, shown: draft && branch?.tip }, (facts, tx) => {
    if (facts.changeset.id !== changeset.id || facts.changeset.state !== "approved")
      throw changedMeanwhile(changeset.id);
    return sendBackFromUpstream(tx.context, facts, pull.session.mirror.by, objection, draft);
  });
}

async function push(round: Round, pull: TrackedPull, version: Version, tip: string | null): Promise<void> {
  const { sync, tips } = round;
  const { branch } = pull.facts.pull;
  await sendLargeFiles({ ...sync, mirror: { ...sync.mirror, branch } }, version.commit, [version.base, tip]);
  const outcome = await sync.link.replace({ ref: branchRef(branch), from: tip, to: version.commit });
  if (outcome !== "pushed") throw branchRefused(sync.mirror.remote.url, branch, outcome);
  tips.set(branchRef(branch), version.commit);
  await sync.git.moveRefs([
    { ref: `${pull.refs}tip`, from: await sync.git.readRef(`${pull.refs}tip`), to: version.commit },
  ]);
  await notePushed(pull, version);
}

/**
 * Puts the newest revision onto the branch, if it may go there and the branch lacks it or its base. With `refresh`, it does
 * so in any case. Returns whether it has pushed.
 */
export async function publish(
  round: Round,
  pull: TrackedPull,
  branch: Branch | undefined,
  refresh = false,
): Promise<boolean> {
  const { session, facts } = pull;
  const { changeset, published, below } = facts;
  const footing = footingOf(round, pull);
  const base = footing.commit;
  const { isAllowed, policy } = await session.read(async (state) => ({
    isAllowed: mayPublish(state, facts),
    policy: policyOn(state, changeset.target),
  }));
  if (!isAllowed || !base) return false;
  const isCurrent =
    branch?.pushed.changeset === changeset.id && (await round.sync.git.isAncestor(branch.pushed.base, base));
  if (isCurrent && !refresh) return false;

  const built = await buildVersion(round, pull.refs, {
    changeset,
    policy,
    base,
    branch,
    keepsBase: !below && published?.changeset.state === "denied",
    hasSeenTip: !!branch && (pull.progress.shown === branch.tip || branch.pushed.changeset === changeset.id),
  });
  // Both may be due to people's work on the pull request below, which no worker has. The queue decides once that is merged.
  if (below && (built === "already_there" || ("with" in built && built.with === "base"))) return false;
  if (built === "already_there") {
    await pull.record(undefined, async (now, tx) => {
      const head = (await headOf(session.engine, session.repo, changeset.target)) as string;
      return now.changeset.id === changeset.id && mayPublish(tx, now)
        ? completeLanding(tx.context, now, head, { already_there: true })
        : [];
    });
    return false;
  }
  if ("conflicts" in built) {
    const paths = some(built.conflicts.map(({ path }) => quote(path)));
    const request = `People have added commits to the pull request, which conflict with ${changeset.id} in ${paths}. Your folder has the pull request as it is now. Make the change again on that, and keep their work.`;
    if (built.with === "people") await sendBack(round, pull, { request }, branch);
    else await sendBack(round, pull, built, branch?.pushed.changeset === changeset.id ? branch : undefined);
    return false;
  }

  if (pull.remote && pull.progress.autoMerge) await stopAutoMerge(pull, pull.remote);
  // A push starts CI on the commit, so this is the last moment at which the rules can stop it.
  let isAdmitted = false;
  await pull.record({ pushing: built.version, base: pull.progress.base ?? footing.branch }, async (now, tx) => {
    isAdmitted = now.changeset.id === changeset.id && (await isStillApproved(tx, pull.id, built.paths));
    isAdmitted &&= mayPublish(tx, await pullFacts(tx, pull.id));
    return [];
  });
  if (isAdmitted) await push(round, pull, built.version, branch?.tip ?? null);
  return isAdmitted;
}

async function bodyOf(round: Round, pull: TrackedPull): Promise<string> {
  const { session, facts } = pull;
  const { changeset } = facts.published ?? facts;
  const task = facts.reviser?.task;
  const issue = task && (await session.read((state) => issueOfTask(state, addressOf(session.mirror), task)));
  return pullRequestBody({ changeset, task, issue, checks: facts.pull.checks, below: footingOf(round, pull).below });
}

/** Opens the pull request of a branch that has been pushed. */
export async function open(round: Round, pull: TrackedPull): Promise<void> {
  const { title, branch } = pull.facts.pull;
  const [body, base] = [await bodyOf(round, pull), footingOf(round, pull).branch];
  const isDraft = restraintOn(pull.facts) !== undefined;
  await pull.record({ base, described: sha256(body), isDrafted: isDraft || undefined });
  pull.remote = await pull.session.api.openPull({ title, branch, base, body, isDraft });
  await pull.noteOpen(pull.remote);
}

/** Keeps a pull request's base and zz's part of its text up to date. */
export async function describe(round: Round, pull: TrackedPull, remote: HostPull): Promise<void> {
  const { branch: base } = footingOf(round, pull);
  if (remote.base !== base) await pull.session.api.editPull(remote, { base });
  if (remote.base !== base && pull.progress.base === base)
    await pull.say(
      remote.number,
      `zz has put the base back, since that is what the change was approved for.\n\n${asQuoted(base)}`,
    );
  if (pull.progress.base !== base) await pull.record({ base });
  // While a revision is on its way, the text goes on describing what the branch has.
  if (pull.facts.pull.published !== pull.facts.changeset.id || hasEnded(pull.facts.changeset)) return;
  const body = await bodyOf(round, pull);
  if (sha256(body) === pull.progress.described) return;
  await pull.session.api.editPull(remote, { body: withOwnPart(remote.body, body) });
  await pull.record({ described: sha256(body) });
}
