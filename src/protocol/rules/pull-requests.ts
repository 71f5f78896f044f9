import type { AskRecord } from "../nouns/ask.ts";
import type { Changeset, Conflict, Proposal } from "../nouns/changeset.ts";
import { hasEnded } from "../nouns/changeset.ts";
import type { CheckFailure } from "../nouns/checks.ts";
import type { Draft } from "../nouns/entry.ts";
import type { MergedAs, PullRequest, PullRequestWait } from "../nouns/pull-request.ts";
import { isFinished } from "../nouns/task.ts";
import type { Refusal } from "../refusal.ts";
import { conflict } from "../refusal.ts";
import { inWords, shortCommit } from "../words/plain.ts";
import type { StatusVerdict } from "./commit-statuses.ts";
import type { RuleContext } from "./context.ts";
import { answer, automatic } from "./context.ts";
import { cancellationEntries, withdraw } from "./editing.ts";
import { mayLand } from "./gate.ts";
import type { QueuedFacts } from "./landing.ts";
import { completeLanding, conflicted, failedChecks } from "./landing.ts";
import { deny } from "./review.ts";
import { requestReview } from "./review-request.ts";
import type { TargetContext } from "./targets.ts";
import { policyOn } from "./targets.ts";
import type { TaskFacts } from "./tasks.ts";
import { isReviewedUpstream } from "./upstream-policy.ts";

/** What the rules need to know about a pull request. `changeset` and `submit` are those of its newest revision. */
export interface PullFacts extends QueuedFacts {
  pull: PullRequest;
  /** The newest revision's Asks that have no Answer. */
  open: AskRecord[];
  /** The task that revises it, with its newest Ask. A change that had no task gains one when it is sent back. */
  reviser: TaskFacts | undefined;
  /** The revision that its branch has. */
  published: { changeset: Changeset; submit: AskRecord } | undefined;
  /** Why it is held, if it is. */
  held: string | undefined;
  /** The Changeset below it, if that has yet to land. */
  below: Changeset | undefined;
}

/** What zz wants of a pull request that must not be merged as it is. `why` is for a comment there. */
export type Restraint =
  { action: "close"; why: string } | { action: "draft"; waits_for: PullRequestWait; why?: string };

function reasonOf({ answer }: AskRecord): string {
  return typeof answer?.payload.reason === "string" ? answer.payload.reason : "";
}

/** What the newest revision waits for in zz. */
function waitInZz({ changeset, below }: PullFacts): PullRequestWait {
  if (hasEnded(changeset)) return "revision";
  if (changeset.state === "in_review") return "approval";
  return below ? "below" : "checks";
}

export function restraintOn(facts: PullFacts): Restraint | undefined {
  const { changeset, submit, reviser, published, held } = facts;
  const { id, state } = changeset;
  if (state === "merged") return { action: "close", why: `${changeset.target} has the change of ${id} already.` };
  const isAbandoned = hasEnded(changeset) && (!reviser || isFinished(reviser.task));
  if (state === "vetoed" || state === "dropped" || isAbandoned)
    return {
      action: "close",
      why: `${id} was ${inWords(state)}. ${reviser?.task.cancelled?.reason ?? reasonOf(submit)}`,
    };
  if (held) return { action: "draft", waits_for: "resume", why: `It is held, since ${held}.` };
  if (!published) return undefined;
  const { answer } = published.submit;
  // Once upstream has sent a revision back, it is for the people there to merge it or not.
  if (published.submit.published && (!answer || answer.payload.upstream)) return undefined;
  const why = answer?.payload.state === "denied" ? `It was sent back. ${reasonOf(published.submit)}` : undefined;
  return { action: "draft", waits_for: waitInZz(facts), why };
}

/** Whether the newest revision may go onto the branch. One that is stacked goes early, and meanwhile stays a draft. */
export function mayPublish(context: TargetContext, { changeset, submit, held, below }: PullFacts): boolean {
  if (changeset.state !== "approved" || held) return false;
  if (!below) return submit.published === true;
  return below.id === changeset.on && policyOn(context, changeset.target).auto_merge.on_approval;
}

/** What a pull request that has yet to be opened waits for. */
export function whatOpeningWaitsFor(facts: PullFacts): PullRequestWait {
  if (facts.held) return "resume";
  return facts.submit.published && !facts.submit.answer ? "opening" : waitInZz(facts);
}

/** What the host says of a pull request. */
export interface HostFacts {
  isDraft: boolean;
  isApproved: boolean;
  ci: StatusVerdict<unknown>["state"];
}

export function whatItWaitsFor(facts: PullFacts, { isDraft, isApproved, ci }: HostFacts): PullRequestWait {
  const restraint = restraintOn(facts);
  if (restraint?.action === "draft") return restraint.waits_for;
  if (facts.pull.published !== facts.changeset.id || hasEnded(facts.changeset)) return waitInZz(facts);
  if (isDraft) return "ready";
  // A failure that is the change's own has been sent back by now.
  if (ci === "failed") return "green_head";
  if (ci === "pending") return "ci";
  return isApproved ? "merge" : "review";
}

/**
 * Whether to turn on auto-merge. A host merges at once what no rule of its own holds back. So CI must have begun, or a
 * person have approved, and a change that nobody reviewed in zz always needs that approval.
 */
export function wantsAutoMerge(context: TargetContext, facts: PullFacts, host: HostFacts): boolean {
  if (!context.policy.pull_requests.auto_merge) return false;
  if (!["ci", "review", "merge"].includes(whatItWaitsFor(facts, host))) return false;
  const reviewed = { ...policyOn(context, facts.changeset.target), require_changeset_review: true };
  const isLeftToHost = isReviewedUpstream(context) && "lacks" in mayLand(reviewed, facts);
  return host.isApproved || (!isLeftToHost && host.ci !== "unreported");
}

type Changes = Draft<"PULL_REQUEST">["changes"];

/** Records those of the changes that are news. */
export function updatePull(from: string, { pull, changeset }: PullFacts, changes: Changes): Draft[] {
  const news = Object.entries(changes).filter(([field, value]) => pull[field as keyof Changes] !== value);
  const about = { lane: changeset.lane, from, changeset: changeset.id, pull_request: pull.id };
  return news.length > 0 ? [automatic({ type: "PULL_REQUEST", ...about, changes: Object.fromEntries(news) })] : [];
}

export const CLOSED: Changes = { state: "closed", waits_for: null };

/** Why upstream sends a change back. */
export type Objection = { failure: CheckFailure } | { conflicts: Conflict[] } | { request: string };

/**
 * Offers the change to a worker again. `draft` has the files of a branch that people have added to, for the worker to start
 * from.
 */
export function sendBackFromUpstream(
  context: RuleContext,
  facts: PullFacts,
  from: string,
  objection: Objection,
  draft?: Proposal,
): Draft[] {
  const { changeset, submit } = facts;
  let drafts: Draft[];
  if ("failure" in objection) drafts = failedChecks(context, facts, objection.failure);
  else if ("conflicts" in objection) drafts = conflicted(context, facts, objection.conflicts);
  else
    drafts = deny({ ...context, agent: from, role: "owner" }, facts, submit, {
      reason: objection.request,
      revise: true,
    });
  const marked = drafts.map((each) =>
    automatic(each.type === "ANSWER" ? { ...each, payload: { ...each.payload, upstream: true } } : each),
  );
  const task = changeset.task ?? drafts.find((each) => each.type === "ASK")?.id;
  if (!draft || !task) return marked;
  // The draft is its author's, so that a DROP of that Agent discards it.
  const kept = { lane: changeset.lane, from: changeset.author, changeset: { ...draft, task }, draft: true as const };
  return [...marked, automatic({ type: "CHANGESET", ...kept })];
}

/** Adds a request for changes to a follow-up that no worker has begun, so that one run deals with both. */
export function addRequest({ changeset, reviser }: PullFacts, from: string, text: string): Draft[] {
  if (!reviser || !hasEnded(changeset) || reviser.ask.claim) return [];
  const { id: task, lane } = reviser.task;
  return [
    automatic({ type: "SETBACK", lane, from, task, changeset: changeset.id, cause: "revise", text, counted: false }),
  ];
}

/** Ends the Changeset and the task of a pull request that someone has closed. Only a retry offers that task again. */
export function closedUpstream(context: RuleContext, facts: PullFacts, from: string, url: string): Draft[] {
  const { reviser, open } = facts;
  const reason = `Its pull request, ${url}, was closed.`;
  const owner = { ...context, agent: from, role: "owner" as const };
  const ended =
    reviser && !isFinished(reviser.task)
      ? cancellationEntries(owner, { ...reviser, open }, { reason, unblock: false })
      : withdraw(from, open, "dropped", reason);
  return [...updatePull(from, facts, CLOSED), ...ended.map(automatic)];
}

export interface Merge {
  /** The revision that was merged. */
  facts: QueuedFacts;
  commit: string;
  merged_as: MergedAs;
  commits: string[];
}

/**
 * Lands the revision that upstream has merged. Upstream is the truth, so this holds even if zz had sent that revision back
 * or vetoed it, and it ends whatever work was under way on another.
 */
export function mergedUpstream(context: RuleContext, pull: PullFacts, from: string, merge: Merge): Draft[] {
  const { facts, commit, merged_as, commits } = merge;
  const { id, lane, author, state, review_ask, task } = facts.changeset;
  const reason = `${id} was merged upstream, as ${shortCommit(commit)}.`;
  const changes = { state: "merged" as const, waits_for: null, published: id };
  const drafts: Draft[] = [
    ...(pull.changeset.id === id ? [] : withdraw(from, pull.open, "dropped", reason)),
    { type: "PULL_REQUEST", lane, from, changeset: id, pull_request: pull.pull.id, changes, merged_as, commits },
  ];
  if (state !== "merged") {
    // An Ask has one Answer, so a revision that has ended gets new Asks to land by.
    const again =
      hasEnded(facts.changeset) && requestReview(context, facts.changeset, { lane, from: author, priority: 0 });
    const review = again ? again[0] : { id: review_ask, lane };
    const submit = again ? { ...facts.submit, id: again[1].id } : facts.submit;
    const parts = facts.parts?.filter((part) => part.state === "gathered");
    drafts.push(...(again || []));
    if (state !== "approved") drafts.push(answer(review, from, "grant", { reason }));
    drafts.push(...completeLanding(context, { ...facts, submit, parts }, commit));
  }
  const { reviser } = pull;
  if (reviser && reviser.task.id !== task && !isFinished(reviser.task)) {
    const owner = { ...context, agent: from, role: "owner" as const };
    drafts.push(...cancellationEntries(owner, { ...reviser, open: [] }, { reason, unblock: true }));
  } else if (reviser && !reviser.ask.answer)
    drafts.push(answer(reviser.ask, from, "deny", { reason, cancelled: true }));
  return drafts.map(automatic);
}

export function changedMeanwhile(changeset: string): Refusal {
  return conflict("mirror_busy", `${changeset} changed during the sync.`, "Try again: zz repo mirror");
}
