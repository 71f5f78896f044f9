import type { Evidence } from "./evidence.ts";
import { secretOf } from "./purging.ts";
import { followRestraints } from "./restraints.ts";
import { followRoles, RANK } from "./roles.ts";
import { BROKEN } from "./verbs.ts";

/** The protocol's promises, written a second time. Nothing here may import zz's rules or indexers. */

type Problems = Generator<string>;

const ofType = (history, type: string) => history.filter((entry) => entry.type === type);
const byKey = (items, key: string) => new Map(items.map((item) => [item[key], item]));

function matches(value, pattern): boolean {
  if (typeof pattern !== "object" || pattern === null) return value === pattern;
  return (
    typeof value === "object" &&
    value !== null &&
    Object.keys(pattern).every((key) => matches(value[key], pattern[key]))
  );
}

/** Each Changeset with its Asks' fates. `landings` is the Answers that say that it landed. */
function changesetsOf(history) {
  const answers = byKey(ofType(history, "ANSWER"), "ask");
  const changesets = new Map();
  for (const entry of history) {
    if (entry.type === "CHANGESET")
      changesets.set(entry.changeset.id, { ...entry.changeset, author: entry.from, landings: [] });
    if (entry.type !== "ASK" || entry.kind !== "submit_changeset") continue;
    const changeset = changesets.get(entry.payload.changeset);
    if (!changeset) continue;
    Object.assign(changeset, { submit: entry, review: answers.get(entry.depends_on[0]), end: answers.get(entry.id) });
    if (changeset.end?.action === "complete") changeset.landings.push(changeset.end);
  }
  return changesets;
}

function* historyHasNoGaps({ history }: Evidence): Problems {
  const gap = history.findIndex((entry, index) => entry.seq !== index + 1);
  if (gap >= 0) yield `The history lacks entry ${gap + 1}.`;
}

function* eachAskHasOneHolderAndOneAnswer({ history }: Evidence): Problems {
  const asks = new Map();
  const holders = new Map();
  const answered = new Set();
  for (const entry of history) {
    if (entry.type === "ASK") {
      if (asks.has(entry.id)) yield `${entry.id} was posted twice.`;
      asks.set(entry.id, entry);
    }
    if (!["ANSWER", "APPROVAL", "MERGE"].includes(entry.type) || entry.lazy) continue;
    const { ask, from, automatic } = entry;
    if (!asks.has(ask)) yield `${ask} was answered but never posted.`;
    if (answered.has(ask)) yield `${ask} was answered twice.`;
    if (!automatic && (holders.get(ask) ?? from) !== from)
      yield `${from} answered ${ask}, which ${holders.get(ask)} held.`;
    holders.delete(ask);
    if (entry.type !== "ANSWER") continue;
    answered.add(ask);
    const request = asks.get(ask);
    const target = request?.payload.target;
    if (request?.kind === "claim_request") {
      if (holders.has(target)) yield `${target} had two holders.`;
      if (answered.has(target)) yield `${target} was claimed after its Answer.`;
      holders.set(target, request.from);
    }
    if (request?.kind === "claim_release" && !holders.delete(target)) yield `${target} was released with no holder.`;
  }
  const changesets = changesetsOf(history);
  const all = [...changesets.values()];
  const isUndone = (id) => all.some(({ reverts, end }) => reverts?.changeset === id && end?.action !== "deny");
  for (const { id, submit, review, end, on, reverts } of all) {
    const waitsForParent = on && (changesets.get(on).landings.length === 0 || isUndone(on));
    // Reverts of one file land newest first, and the newer one may have become a task.
    const waitsForRevert = reverts?.after?.some((newer) => changesets.get(newer).end?.action === "deny");
    if (review?.action === "grant" && !end && !holders.has(submit.id) && !waitsForParent && !waitsForRevert)
      yield `${id} is stuck in the queue.`;
  }
}

function* stacksLandInOrder({ history }: Evidence): Problems {
  const changesets = changesetsOf(history);
  const all = [...changesets.values()];
  const posted = byKey(ofType(history, "ASK"), "id");
  for (const {
    id,
    on,
    task,
    target,
    landings: [landing],
  } of all) {
    const parent = changesets.get(on);
    if (parent && parent.target !== target) yield `${id} stands on ${on}, which is for another target.`;
    if (!landing) continue;
    const before = (entry) => entry?.seq < landing.seq;
    if (parent && !before(parent.landings[0])) yield `${id} landed without ${on}, which is below it.`;
    const below = posted.get(task)?.on;
    const isFreeing = ({ task, unblock, ask, action, payload }) =>
      (task === below && unblock) ||
      ((posted.get(ask)?.task ?? ask) === below && action === "complete" && !payload.changeset);
    if (
      below &&
      !history.filter(before).some(isFreeing) &&
      !all.some((other) => other.task === below && before(other.landings[0]))
    )
      yield `${id} landed before the task ${below}, which it was posted on.`;
  }
}

function* approvalsCarryOnlyToTheSameLines({ history, changedLines }: Evidence): Problems {
  const asks = byKey(ofType(history, "ASK"), "id");
  const submissions = new Map(ofType(history, "CHANGESET").map((entry) => [entry.changeset.id, entry]));
  for (const { ask, from, carried } of ofType(history, "APPROVAL").filter((entry) => entry.carried)) {
    const { changeset: id } = asks.get(ask).payload;
    const original = history.find(({ seq }) => seq === carried.seq);
    const isGiven =
      original?.from === from && !original.carried && asks.get(original.ask)?.payload.changeset === carried.from;
    if (!isGiven || original.action === "deny") yield `${id} has an approval that ${from} never gave.`;
    if (!submissions.get(id).automatic) yield `${id} has a carried approval, though zz did not make it.`;
    if (String(changedLines[id]) !== String(changedLines[carried.from])) yield `${id} has an approval of other lines.`;
  }
}

/** The entries about purged Changesets. Others may have reviewed one before its purge, which erased their reasons. */
function erasedReviews(history) {
  const purged = new Set(ofType(history, "PURGE").flatMap(({ changeset }) => changeset ?? []));
  const asks = new Set(history.flatMap(({ id, payload }) => (purged.has(payload?.changeset) ? id : [])));
  return history.filter(({ changeset, ask }) => purged.has(changeset) || asks.has(ask));
}

function* nothingAcknowledgedIsLost({ history, receipts }: Evidence): Problems {
  const erased = erasedReviews(history);
  /** Each erased entry can stand for one receipt only. */
  function takeErased(entry): number {
    const text = JSON.stringify(entry, (key, value) => (key === "reason" ? "(purged)" : value));
    const at = erased.findIndex((candidate) => matches(candidate, JSON.parse(text)));
    return at < 0 ? 0 : erased.splice(at, 1).length;
  }
  // A change that zz has moved has the message of the one that was submitted.
  const requested = history.filter(({ changeset }) => !changeset?.moved);
  for (const { request, entry, count } of receipts) {
    const found = requested.filter((candidate) => matches(candidate, entry)).length || (count && takeErased(entry));
    if (found !== count) yield `${request} left ${found} entries, not ${count}, like ${JSON.stringify(entry)}.`;
  }
}

function* gitAndTheHistoryAgree({ history, commits, refs, publishedSeq }: Evidence): Problems {
  const decisions = ofType(history, "DECISION").map(({ decision }) => decision);
  const onBranch = byKey(commits, "id");
  for (const { commit, target } of decisions)
    if (onBranch.get(commit)?.target !== target) yield `The decided commit ${commit} is not on the branch ${target}.`;
  const changesets = changesetsOf(history);
  for (const { id, changeset } of commits) {
    const own = decisions.filter(({ commit }) => commit === id);
    if (own.length !== 1 || own[0].changeset !== changeset) yield `${id} does not have exactly its own Decision.`;
    if (changeset && changesets.get(changeset)?.landings[0]?.payload.commit !== id)
      yield `${changeset} is on the branch as ${id}, unrecorded.`;
  }
  for (const { id, head, target, landings, write_set } of changesets.values()) {
    if (refs[`refs/zz/changesets/${id}`] !== head) yield `${id} has lost its ref.`;
    const own = commits.filter(({ changeset }) => changeset === id);
    if (own.length > 1 || landings.length > 1) yield `${id} landed twice.`;
    if (own[0] && own[0].target !== target) yield `${id} is for ${target}, and landed on ${own[0].target}.`;
    if (own[0]?.paths.some((path) => !write_set.includes(path)))
      yield `${id} landed with changes that it did not propose.`;
    for (const { payload } of landings)
      if (!onBranch.has(payload.commit) || (own.length === 0 && !payload.already_there))
        yield `${id} is said to have landed, and has not.`;
  }
  const { seq } = history.findLast(({ type }) => type === "SETTINGS" || type === "ROLE");
  // A checkpoint may have taken it past the settings, but never past the history.
  if (!(publishedSeq >= seq && publishedSeq <= history.at(-1).seq))
    yield `zz-meta is at entry ${publishedSeq}, the settings at ${seq} and the history at ${history.at(-1).seq}.`;
}

/**
 * The history does not say when a landing's intent was recorded, only that it was after its commit was built. So the
 * rules must have allowed it at some moment from then until its Decision.
 */
function* nothingLandsUnapproved({ history, commits }: Evidence): Problems {
  const changesets = changesetsOf(history);
  const asks = byKey(ofType(history, "ASK"), "id");
  const built = byKey(commits, "changeset");
  let [general, targets] = [{ review: true, reviewers: 1, onApproval: true, checks: [] }, []];
  const withKeys = (rules, policy) => ({
    review: policy.require_changeset_review ?? rules.review,
    reviewers: policy.review?.reviewers_required ?? rules.reviewers,
    onApproval: policy.auto_merge?.on_approval ?? rules.onApproval,
    checks: policy.checks ?? rules.checks,
  });
  const roles = followRoles();
  const pending = new Map();
  const allowed = new Set();
  const unheld = new Set();
  const restraints = followRestraints();
  const { rankOf } = roles;

  function isAllowed({ id, author, approvers, granted, cleared }, decided): boolean {
    const { paths: changed, target } = built.get(id);
    const declared = targets.find((rule) => (rule.branch ?? rule) === target);
    if (!declared && target !== "main") return false;
    const rules = withKeys(general, declared?.policy ?? {});
    const approvalsOf = (path) =>
      [...approvers].filter((agent) => rankOf(agent, path) >= RANK.maintainer && !restraints.isStopped(agent));
    const reviewed =
      restraints.isRevert(id) ||
      (changed.every((path) => roles.mayChange(author, path)) &&
        (changed.every((path) => approvalsOf(path).length >= rules.reviewers) ||
          (!rules.review && changed.every((path) => rankOf(author, path) >= RANK.contributor))));
    // The simulation's patterns are all plain starts of paths.
    const applying = rules.checks
      .filter(
        ({ paths }) => !paths || built.get(id).paths.some((path) => paths.some((start) => path.startsWith(start))),
      )
      .map(({ name }) => name);
    return granted && reviewed && (rules.onApproval || cleared) && String(applying) === String(decided.checks);
  }

  const decisions = byKey(
    ofType(history, "DECISION").map(({ decision }) => decision),
    "changeset",
  );
  for (const entry of history) {
    for (const [id, proposal] of pending) {
      if (!(Date.parse(entry.at) >= built.get(id)?.builtAtMs && isAllowed(proposal, decisions.get(id)))) continue;
      allowed.add(id);
      if (!restraints.isHeld(proposal)) unheld.add(id);
    }
    restraints.read(entry, rankOf);

    const { type, policy, decision, from } = entry;
    const proposal = pending.get(asks.get(entry.ask)?.payload.changeset);
    roles.read(entry);
    if (type === "SETTINGS" && policy) [general, targets] = [withKeys(general, policy), policy.targets ?? targets];
    if (type === "CHANGESET" && decisions.has(entry.changeset.id))
      pending.set(entry.changeset.id, { id: entry.changeset.id, lane: entry.lane, author: from, approvers: new Set() });
    if (proposal && (type === "APPROVAL" || (entry.action === "grant" && !entry.automatic)))
      proposal.approvers.add(from);
    if (proposal && entry.action === "grant") proposal.granted = true;
    if (proposal && type === "MERGE") proposal.cleared = true;
    if (type !== "DECISION" || !decision.changeset) continue;
    const id = decision.changeset;
    pending.delete(id);
    if (!allowed.has(id) || changesets.get(id)?.review?.action !== "grant") yield `${id} landed unapproved.`;
    else if (!unheld.has(id)) yield `${id} landed while it was held or stopped.`;
    if (restraints.isEnded(id)) yield `${id} landed though it was vetoed or dropped.`;
    if (restraints.isRevert(id) !== (decision.merged_via === "roll"))
      yield `${id} landed by ${decision.merged_via}, which is not what its ROLL, or lack of one, allows.`;
    if (decision.checks.includes("test") && built.get(id)?.paths.some((path) => path.startsWith(BROKEN)))
      yield `${id} landed though it fails the checks.`;
  }
}

/** A submission is judged as it is recorded. A push, like a landing, at some moment since its commit was made. */
function* nobodyLeavesTheirPaths({ history, commits }: Evidence): Problems {
  const roles = followRoles();
  const built = byKey(commits, "id");
  const reverts = new Set(ofType(history, "ROLL").flatMap((roll) => roll.commits.map(({ revert }) => revert)));
  const unproven = new Set(ofType(history, "DECISION").filter(({ decision }) => decision.merged_via === "direct_push"));
  for (const entry of history) {
    for (const push of unproven) {
      const { paths = [], builtAtMs = 0 } = built.get(push.decision.commit) ?? {};
      const isMeanwhile = entry.seq <= push.seq && Date.parse(entry.at) >= builtAtMs;
      if (isMeanwhile && paths.every((path) => roles.rankOf(push.from, path) >= RANK.maintainer)) unproven.delete(push);
    }
    const { type, from, changeset } = entry;
    if (
      type === "CHANGESET" &&
      !reverts.has(changeset.id) &&
      !changeset.moved &&
      !changeset.write_set.every((path) => roles.mayChange(from, path))
    )
      yield `${from} submitted ${changeset.id} outside its paths.`;
    roles.read(entry);
  }
  for (const { from, decision } of unproven) yield `${from} pushed ${decision.commit} outside its paths.`;
}

/** The states in which the history allows a task to be shown. */
function statesOf(task: string, history, answers, changesets): string[] {
  const asks = history.filter((entry) => entry.type === "ASK" && (entry.task ?? entry.id) === task);
  const own = changesets.filter((changeset) => changeset.task === task);
  const answer = answers.get(asks.at(-1).id);
  const last = history.findLast((entry) => entry.task === task && ["CANCEL", "PARK", "RETRY"].includes(entry.type));
  const isReverted = (id) => history.some((entry) => entry.type === "REVERTED" && entry.changeset === id);
  if (own.some(({ id, landings }) => landings.length > 0 && !isReverted(id))) return ["landed"];
  if (last?.type === "CANCEL") return ["closed"];
  if (own.some(({ end }) => !end)) return ["in_flight"];
  if (last?.type === "PARK") return ["needs_attention"];
  if (!answer) return asks[0].depends_on?.length ? ["open", "in_flight", "needs_attention"] : ["open", "in_flight"];
  if (!answer.payload.changeset) return ["closed"];
  // Only a person's plain denial or veto, or the ROLL of its Lane, may leave a task with nothing to do next.
  const newest = own.at(-1);
  return ["denied", "vetoed"].includes(newest?.end.payload.state) || isReverted(newest?.id) ? ["needs_attention"] : [];
}

function* noTaskVanishes({ history, shownTasks }: Evidence): Problems {
  const shown = byKey(shownTasks, "id");
  const answers = byKey(ofType(history, "ANSWER"), "ask");
  const changesets = [...changesetsOf(history).values()];
  for (const { id, kind, task } of ofType(history, "ASK")) {
    if (task || (kind !== "work" && kind !== "resolve_conflict")) continue;
    const states = statesOf(id, history, answers, changesets);
    const state = shown.get(id)?.state ?? "nothing";
    if (!states.includes(state))
      yield `The task ${id} shows as ${state}, and the history makes it ${states.join(" or ") || "lost"}.`;
  }
}

/** A simulated key is made once, and is in the file that is named after its fingerprint. */
function* keysCameOnlyOnceAllowed({ history }: Evidence): Problems {
  const everAllowed = new Set<string>();
  for (const entry of history) {
    if (entry.type === "SECRET_ALLOW") everAllowed.add(entry.fingerprint);
    // A conflict quotes its files as they are, and a maintainer has let this one in.
    const unlessAllowed = (_name, part) =>
      part?.hunks && everAllowed.has(part.path.slice("keys/".length)) ? null : part;
    if (/ghp_\w{36}/.test(JSON.stringify(entry, unlessAllowed))) yield `Entry ${entry.seq} holds a key.`;
    for (const path of entry.type === "CHANGESET" ? entry.changeset.write_set : [])
      if (path.startsWith("keys/") && !everAllowed.has(path.slice("keys/".length)))
        yield `${entry.changeset.id} adds ${path}, which nobody had allowed.`;
  }
}

/** The entries of one command share their time, so by the next moment all that follows from a removal is recorded. */
function* whoeverIsRemovedKeepsNothing({ history }: Evidence): Problems {
  const asks = byKey(ofType(history, "ASK"), "id");
  const [holders, granted, revoked, disabled] = [new Map(), new Set<string>(), new Set(), new Set()];
  const accountOf = (agent: string) => agent.split("[")[0];
  const isOut = (agent: string) => revoked.has(accountOf(agent)) || disabled.has(accountOf(agent));
  for (const [index, entry] of history.entries()) {
    const { type, from, principal, role, account } = entry;
    if (from && isOut(from) && !entry.automatic) yield `${from} wrote entry ${entry.seq} after being removed.`;
    if (type === "ROLE") granted[role ? "add" : "delete"](principal);
    if (type === "ROLE" && principal === accountOf(principal)) revoked[role ? "delete" : "add"](principal);
    if (type === "ACCOUNT") disabled[entry.disabled ? "add" : "delete"](account);
    if (["ANSWER", "APPROVAL", "MERGE"].includes(type)) holders.delete(entry.ask);
    const request = type === "ANSWER" ? asks.get(entry.ask) : undefined;
    if (request?.kind === "claim_request") holders.set(request.payload.target, request.from);
    if (request?.kind === "claim_release") holders.delete(request.payload.target);
    if (history[index + 1]?.at === entry.at) continue;
    for (const [ask, holder] of holders) if (isOut(holder)) yield `${holder} kept ${ask} after being removed.`;
    for (const agent of granted) if (revoked.has(accountOf(agent))) yield `${agent} kept a grant after being removed.`;
  }
}

function* whatWasPurgedIsGone({ history, commits, secretsInGit }: Evidence): Problems {
  const entries = JSON.stringify(history);
  for (const { reason } of ofType(history, "PURGE_END")) {
    // What has landed stays in git, and a revert of it quotes its message.
    if (commits.some(({ paths }) => paths.some((path) => path.includes(reason)))) continue;
    if (entries.includes(secretOf(reason))) yield `What ${reason} purged is still in the history.`;
    if (secretsInGit.includes(secretOf(reason))) yield `What ${reason} purged is still in git.`;
  }
}

function* nothingNeedsRepair({ openIntents, indexDifferences, fsck }: Evidence): Problems {
  for (const { id } of openIntents) yield `${id} was never finished.`;
  for (const row of indexDifferences) yield `Replay differs from the live index in ${row}.`;
  if (fsck) yield `git fsck says: ${fsck}`;
}

const INVARIANTS = [
  historyHasNoGaps,
  eachAskHasOneHolderAndOneAnswer,
  nothingAcknowledgedIsLost,
  gitAndTheHistoryAgree,
  nothingLandsUnapproved,
  stacksLandInOrder,
  approvalsCarryOnlyToTheSameLines,
  nobodyLeavesTheirPaths,
  noTaskVanishes,
  keysCameOnlyOnceAllowed,
  whoeverIsRemovedKeepsNothing,
  whatWasPurgedIsGone,
  nothingNeedsRepair,
];

export function problemsIn(evidence: Evidence): string[] {
  return INVARIANTS.flatMap((invariant) => [...invariant(evidence)]);
}
