import { accountOf, branchRef, mayActAs } from "../../../protocol/names.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import {
  closeReview,
  type GrantFacts,
  grantedPushProblem,
  hasForeignTrailer,
  landedByGrant,
  openGrantOf,
} from "../../../protocol/rules/merge-grants.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import type { Merged } from "../../../protocol/rules/trial.ts";
import { inspectChangeset } from "../../core/changesets/hooks.ts";
import { buildCandidate } from "../../core/queue/candidate.ts";
import { pushRef } from "../../core/queue/intents.ts";
import { landingFacts } from "../../core/queue/land.ts";
import { signedIn } from "../../core/repo/admit.ts";
import type { Decide } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { targetsOf } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";

export const MOVED = "it moved meanwhile; pull, then push again";
const NO_GRANT = "the merge grant has been used or revoked, or has expired";

type Update = Parameters<Decide>[0][number];

/** Returns the Changesets for which the caller holds a merge grant. An expired grant is ended by the next write. */
export function grantedTo(call: RepoCall): Promise<Changeset[]> {
  const { username } = signedIn(call);
  return call.read(async (state) => {
    const held: Changeset[] = [];
    for (const id of await state.linked("may_push", accountOf(username))) {
      const changeset = await state.changesets.need(id);
      const grant = openGrantOf(changeset);
      if (grant && mayActAs(username, grant.issued_to)) held.push(changeset);
    }
    return held;
  });
}

/** Returns the queue's own merge of a Changeset if the pushed commit has the same tree, and otherwise the reason. */
async function matchOf(
  call: RepoCall,
  changeset: Changeset,
  from: string | null,
  to: string,
): Promise<Merged | string> {
  const { engine, repo, git } = call;
  const [step] = (await buildCandidate(engine, repo, from, [changeset], policyOn(targetsOf(repo), changeset.target)))
    .merged;
  if (!step) return `${changeset.id} conflicts with the head; once its merge grant is revoked, the queue can take it`;
  if (step.paths.length === 0) return `the change of ${changeset.id} is already there`;
  const [expected, pushed] = await Promise.all([git.readCommit(step.commit), git.readCommit(to)]);
  if (pushed.tree !== expected.tree) return `the commit must bring exactly the change of ${changeset.id}`;
  return hasForeignTrailer(pushed.message, changeset)
    ? `the commit's message has a Zz- trailer that is not that of ${changeset.id}`
    : step;
}

async function grantFacts(state: RepoState, agent: string, step: Merged): Promise<GrantFacts | undefined> {
  const changeset = await state.changesets.need(step.changeset);
  const grant = openGrantOf(changeset);
  if (!grant || !mayActAs(agent, grant.issued_to)) return undefined;
  const isIssuerStopped = isStopped(state.repo.settings.stopped, grant.issued_by);
  return {
    ...(await landingFacts(state, await state.asks.need(changeset.submit_ask), step)),
    grant,
    review: await state.asks.need(changeset.review_ask),
    issuer: isIssuerStopped ? { role: null } : await state.rolesOf(grant.issued_by),
    pusher: await state.rolesOf(agent),
  };
}

async function land(call: RepoCall, { ref, from }: Update, to: string, step: Merged): Promise<string | undefined> {
  const { engine, repo } = call;
  let problem: string | undefined;
  const moved = await pushRef(engine, repo, ref, call.write, async (tx) => {
    const agent = signedIn(call).username;
    if (await grantFacts(tx, agent, step))
      await inspectChangeset(tx, await tx.changesets.need(step.changeset), step.paths);
    const facts = await grantFacts(tx, agent, step);
    problem = facts ? grantedPushProblem(tx.context, facts) : NO_GRANT;
    if (!facts || problem) return undefined;
    // Close the review now, not in the intent, so that nobody can deny a change that is already landing.
    await tx.append(closeReview(tx.context, facts));
    const changesets = [step.changeset, ...(facts.changeset.parts ?? [])];
    return { from, to, changesets, entries: landedByGrant(tx.context, facts, agent, to) };
  });
  return moved ? undefined : (problem ?? MOVED);
}

/** Lands a push of a target under one of the caller's grants. Returns the reason if it can't. */
export async function pushGranted(call: RepoCall, update: Update): Promise<string | undefined> {
  const { from, to } = update;
  const granted = (await grantedTo(call)).filter(({ target }) => branchRef(target) === update.ref);
  if (granted.length === 0) return NO_GRANT;
  if (
    !to ||
    (await call.git.objectType(to)) !== "commit" ||
    (await call.git.readCommit(to)).parents.join() !== (from ?? "")
  )
    return "a merge grant covers one commit, on top of the head; pull, squash, then push again";
  const problems: string[] = [];
  for (const changeset of granted) {
    const match = await matchOf(call, changeset, from, to);
    if (typeof match !== "string") return land(call, update, to, match);
    problems.push(match);
  }
  return problems.join(", or ");
}

/** Decides on a push by someone whose only right to push is a merge grant. */
export function grantedPushDecider(call: RepoCall): Decide {
  return async (updates) => {
    const [only] = updates;
    const targets = [...new Set((await grantedTo(call)).map(({ target }) => target))];
    const isCovered = only && updates.length === 1 && targets.some((target) => branchRef(target) === only.ref);
    const elsewhere = targets.length > 0 ? `a merge grant covers a push of ${targets.join(" or ")} alone` : NO_GRANT;
    const problem = isCovered ? await pushGranted(call, only) : elsewhere;
    return new Map(problem ? updates.map(({ ref }) => [ref, problem]) : []);
  };
}
