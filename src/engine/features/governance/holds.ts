import { fullName, ROOT_LANE } from "../../../protocol/names.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import { malformed } from "../../../protocol/refusal.ts";
import { coordinates } from "../../../protocol/rules/context.ts";
import { holdClaim, holdLane, resumeAgent, resumeClaim, resumeLane } from "../../../protocol/rules/holds.ts";
import { notOpen } from "../../../protocol/rules/review.ts";
import { checkMayVeto, isGrantable, vetoAsk, vetoChangeset } from "../../../protocol/rules/veto.ts";
import { changesetFacts } from "../../core/changesets/facts.ts";
import { findInLanes } from "../../core/indexes/records.ts";
import { checkNotLanding, openAsksOf } from "../../core/repo/in-flight.ts";
import { familyOf } from "../../core/repo/lanes.ts";
import { askFacts, findAsk, findChangeset, findLane } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";

export function checkAtMostOne(choices: Record<string, unknown>): void {
  const given = Object.keys(choices).filter((name) => choices[name] !== undefined);
  if (given.length > 1)
    throw malformed("invalid_input", `Both ${given[0]} and ${given[1]} were given.`, "Give one of them.");
}

async function workersIn(state: RepoState, lane: string): Promise<string[]> {
  const active = await findInLanes(await familyOf(state, lane), (some) => state.asks.find("activeInLanes", some));
  return active.flatMap(({ claim, kind, from }) =>
    claim || kind === "submit_changeset" ? [claim?.holder ?? from] : [],
  );
}

async function appendAndReport<T>(tx: Transaction, about: T, drafts: Draft[]): Promise<T & { changed: boolean }> {
  await tx.append(drafts);
  return { ...about, changed: drafts.length > 0 };
}

export const holdHandlers = {
  hold: (call, { lane: laneId, ask, reason }) =>
    call.commit(async (tx, context) => {
      checkAtMostOne({ lane: laneId, ask });
      if (ask) {
        const facts = await askFacts(tx, ask);
        return appendAndReport(tx, { ask: facts.ask.id }, holdClaim(context, facts, reason));
      }
      const lane = await findLane(tx, laneId ?? ROOT_LANE);
      const workers = coordinates(context, lane) ? [] : await workersIn(tx, lane.id);
      return appendAndReport(tx, { lane: lane.id }, holdLane(context, lane, workers, reason));
    }),

  resume: (call, { lane: laneId, ask, agent: principal, reason }) =>
    call.commit(async (tx, context) => {
      checkAtMostOne({ lane: laneId, ask, agent: principal });
      if (principal) {
        const agent = fullName(principal, context.agent);
        return appendAndReport(tx, { agent }, resumeAgent(context, tx.repo.settings.stopped, agent, reason));
      }
      if (ask) {
        const facts = await askFacts(tx, ask);
        return appendAndReport(tx, { ask: facts.ask.id }, resumeClaim(context, facts, reason));
      }
      const lane = await findLane(tx, laneId ?? ROOT_LANE);
      return appendAndReport(tx, { lane: lane.id }, resumeLane(context, lane, reason));
    }),

  veto: (call, input) =>
    call.commit(async (tx, context) => {
      const named = input.ask.startsWith("ask-") ? await findAsk(tx, input.ask) : undefined;
      if (named && isGrantable(named)) {
        checkMayVeto(context, await tx.lanes.need(named.lane));
        await tx.append(vetoAsk(context, named, input));
        return { ask: named.id, changeset: null };
      }
      const changeset = await findChangeset(tx, input.ask);
      checkMayVeto(context, await tx.lanes.need(changeset.lane));
      const open = await openAsksOf(tx, changeset.id);
      if (!open[0]) throw notOpen(changeset);
      await checkNotLanding(tx, changeset.id);
      await tx.append(vetoChangeset(context, await changesetFacts(tx, open[0]), open, input));
      return { ask: changeset.review_ask, changeset: await tx.changesets.need(changeset.id) };
    }),
} satisfies SomeHandlers;
