import type { AskRecord } from "../../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../../protocol/nouns/changeset.ts";
import { whyFrozen } from "../../../../protocol/nouns/lane.ts";
import type { PullRequest } from "../../../../protocol/nouns/pull-request.ts";
import { mayLand } from "../../../../protocol/rules/gate.ts";
import { isStopped } from "../../../../protocol/rules/holds.ts";
import { backToReview } from "../../../../protocol/rules/landing.ts";
import type { PullFacts } from "../../../../protocol/rules/pull-requests.ts";
import { policyOn } from "../../../../protocol/rules/targets.ts";
import { inspectChangeset } from "../../../core/changesets/hooks.ts";
import { newestRevision } from "../../../core/indexes/stack-records.ts";
import { landingFacts } from "../../../core/queue/land.ts";
import { openAsksOf } from "../../../core/repo/in-flight.ts";
import { taskFacts } from "../../../core/repo/lookup.ts";
import type { RepoState } from "../../../store/repo-state.ts";
import type { Transaction } from "../../../store/transaction.ts";

async function whyHeld(state: RepoState, submit: AskRecord, works: Changeset[]): Promise<string | undefined> {
  if (!submit.answer && submit.frozen) return submit.frozen;
  // A revision that has been sent back has no Ask left to hold, but its code is still on the branch.
  for (const { author, lane, reverts } of works) {
    if (reverts?.ordered) continue;
    const frozen = whyFrozen(await state.lanes.need(lane));
    if (frozen) return frozen;
    if (isStopped(state.repo.settings.stopped, author)) return `its author, ${author}, is stopped`;
  }
  return undefined;
}

export async function pullFacts(state: RepoState, id: string): Promise<PullFacts> {
  const pull = await state.rows("pullRequests").need(id);
  const changeset = await state.changesets.need(pull.changeset);
  const submit = await state.asks.need(changeset.submit_ask);
  const published = pull.published ? await state.changesets.need(pull.published) : undefined;
  const parent = changeset.on ? await newestRevision(state, changeset.on) : undefined;
  return {
    ...(await landingFacts(state, submit)),
    pull,
    open: await openAsksOf(state, changeset.id),
    reviser: pull.task ? await taskFacts(state, pull.task) : undefined,
    published: published && { changeset: published, submit: await state.asks.need(published.submit_ask) },
    held: await whyHeld(state, submit, published ? [changeset, published] : [changeset]),
    below: parent?.state === "merged" ? undefined : parent,
  };
}

const PAGE = 200;

/** The pull requests in a state, oldest first, a page at a time. */
export function pullsAfter(
  state: RepoState,
  seq: number,
  columns: { state: PullRequest["state"]; urgent?: 0 | 1 },
): Promise<PullRequest[]> {
  return state.rows("pullRequests").find("page", "oldest", seq, columns, PAGE);
}

export async function allPulls(state: RepoState, wanted: PullRequest["state"]): Promise<PullRequest[]> {
  const all: PullRequest[] = [];
  for (let isMore = true; isMore; ) {
    const page = await pullsAfter(state, all.at(-1)?.seq ?? 0, { state: wanted });
    all.push(...page);
    isMore = page.length === PAGE;
  }
  return all;
}

/**
 * Reads the rules again for an approved revision, and returns it to review if its approvals no longer suffice. `paths` is what
 * its commit changes. Returns whether it may still land.
 */
export async function isStillApproved(tx: Transaction, id: string, paths?: string[]): Promise<boolean> {
  const { changeset } = await pullFacts(tx, id);
  if (changeset.state === "approved" && paths) await inspectChangeset(tx, changeset, paths);
  const known = await pullFacts(tx, id);
  if (known.changeset.state !== "approved") return false;
  const facts = { ...known, paths: paths ?? known.paths };
  const verdict = mayLand(policyOn(tx, changeset.target), facts);
  if ("lacks" in verdict) await tx.append(backToReview(tx.context, facts, verdict.lacks));
  return "via" in verdict;
}
