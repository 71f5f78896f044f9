import { accountOf } from "../../../protocol/names.ts";
import type { Ask } from "../../../protocol/nouns/ask.ts";
import type { Vote } from "../../../protocol/nouns/vote.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import { missing } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { agentStopped, isStopped } from "../../../protocol/rules/holds.ts";
import { objectTo } from "../../../protocol/rules/lane-requests.ts";
import { withFullNames } from "../../../protocol/rules/motions.ts";
import { castBallot, closeVote, isDecided, openVote, valuesOf } from "../../../protocol/rules/votes.ts";
import { grantsOf } from "../../core/repo/grants.ts";
import { askFacts, findById, findChangeset } from "../../core/repo/lookup.ts";
import { askView } from "../../core/tasks/view.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { pageBySeq } from "../../runtime/paging.ts";
import { timerKey } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { IdTaken, type Transaction } from "../../store/transaction.ts";
import { changeSettings } from "../checkpoints/jobs.ts";
import { governanceFor } from "./charter.ts";

async function findVote(state: RepoState, given: string): Promise<Vote> {
  const vote = await findById(state.rows("votes"), "vote", given);
  if (vote) return vote;
  throw missing("vote_not_found", `There is no vote ${given} in ${state.repo.slug}.`, "See them with: zz vote list");
}

export async function endVote(tx: Transaction, id: string): Promise<void> {
  const vote = await tx.rows("votes").need(id);
  await tx.append(closeVote(await governanceFor(tx, vote.motion), vote));
}

async function castVote(
  tx: Transaction,
  context: ActorContext,
  { vote: given, value, reason }: Parsed<"vote_cast">,
): Promise<Vote> {
  const before = await findVote(tx, given);
  const isRemoved =
    !tx.policy.committee.includes(context.agent) && (await grantsOf(tx, accountOf(context.agent))).size === 0;
  await tx.append([castBallot(context, { vote: before, isRemoved }, value, reason)]);
  const vote = await tx.rows("votes").need(before.id);
  if (isDecided(vote.threshold, valuesOf(vote), vote.electorate.length)) await endVote(tx, vote.id);
  return tx.rows("votes").need(vote.id);
}

async function castObjection(
  tx: Transaction,
  context: ActorContext,
  { vote: given, value, reason }: Parsed<"vote_cast">,
): Promise<Ask> {
  const id = given.startsWith("cs-") ? (await findChangeset(tx, given)).review_ask || given : given;
  const facts = await askFacts(tx, id);
  const isRunning = (await tx.rows("timers").get(timerKey("due", facts.ask.id))) !== undefined;
  await tx.append([objectTo(context, { ...facts, isRunning }, value, reason)]);
  return askView(tx, facts.ask.id);
}

export const voteHandlers = {
  vote_open: (call, input) =>
    call.commit(async (tx, context) => {
      // If the Committee governs, a stopped member may open a vote. Otherwise an owner could block a motion by stopping
      // the members.
      if (tx.policy.governance !== "committee" && isStopped(tx.repo.settings.stopped, context.agent))
        throw agentStopped(context.agent);
      const motion = withFullNames(input.motion, context.agent);
      const entry = openVote(context, await governanceFor(tx, motion), { ...input, motion });
      if (await tx.rows("votes").get(entry.vote.id)) throw new IdTaken();
      await tx.append([entry]);
      return tx.rows("votes").need(entry.vote.id);
    }),

  vote_cast: (call, input) =>
    /^(?:ask|cs)-/.test(input.vote)
      ? call.commit((tx, context) => castObjection(tx, context, input))
      : changeSettings(call, (tx, context) => castVote(tx, context, input)),

  vote_get: (call, { vote }) => call.read((state) => findVote(state, vote)),

  vote_list: (call, input) => call.read((state) => pageBySeq(call, state, "votes", input, { state: input.state })),
} satisfies SomeHandlers;
