import type { Venue } from "../../../protocol/nouns/board.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import { missing } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { absorb, archive, openVenue, plan, remark, sign, type VenueFacts } from "../../../protocol/rules/venues.ts";
import { findById, findLane } from "../../core/repo/lookup.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { pageBySeq } from "../../runtime/paging.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { IdTaken } from "../../store/transaction.ts";
import { findSeatFactsForWrite, type LaneAndSeat } from "./seat-facts.ts";

async function findVenue(state: RepoState, given: string): Promise<Venue> {
  const venue = await findById(state.rows("venues"), "venue", given);
  if (venue) return venue;
  throw missing(
    "venue_not_found",
    `There is no venue ${given} in ${state.repo.slug}.`,
    "See them with: zz board venue list",
  );
}

type Step = (context: ActorContext, facts: VenueFacts, state: RepoState) => Draft[] | Promise<Draft[]>;

function step(call: RepoCall, input: LaneAndSeat & { venue: string }, rule: Step): Promise<Venue> {
  return call.commit(async (tx, context) => {
    const venue = await findVenue(tx, input.venue);
    await tx.append(await rule(context, { ...(await findSeatFactsForWrite(tx, context, input, venue)), venue }, tx));
    return tx.rows("venues").need(venue.id);
  });
}

async function unlandedOf(state: RepoState, { checklist }: Venue): Promise<string[]> {
  const unlanded: string[] = [];
  for (const { ask } of checklist) if ((await state.tasks.need(ask)).state !== "landed") unlanded.push(ask);
  return unlanded;
}

export const venueHandlers = {
  venue_open: (call, input) =>
    call.commit(async (tx, context) => {
      const opened = openVenue(
        context,
        await findSeatFactsForWrite(tx, context, input),
        input.subject,
        input.participants,
      );
      if (await tx.rows("venues").get(opened.id)) throw new IdTaken();
      await tx.append([opened]);
      return tx.rows("venues").need(opened.id);
    }),

  venue_say: (call, input) => step(call, input, (context, facts) => remark(context, facts, input.text)),

  venue_conclude: (call, input) => step(call, input, (context, facts) => sign(context, facts, input.outcome)),

  venue_sign: (call, input) => step(call, input, (context, facts) => sign(context, facts)),

  venue_plan: (call, input) => step(call, input, (context, facts) => plan(context, facts, input.checklist)),

  venue_absorb: (call, input) =>
    step(call, input, async (context, facts, state) => absorb(context, facts, await unlandedOf(state, facts.venue))),

  venue_archive: (call, input) => step(call, input, archive),

  venue_get: (call, { venue }) => call.read((state) => findVenue(state, venue)),

  venue_list: (call, input) =>
    call.read(async (state) => {
      if (input.lane) await findLane(state, input.lane);
      return pageBySeq(call, state, "venues", input, { lane: input.lane, state: input.state });
    }),
} satisfies SomeHandlers;
