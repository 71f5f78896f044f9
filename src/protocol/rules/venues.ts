import { OPERATOR, type SeatRecord, type Venue, type VenueState } from "../nouns/board.ts";
import type { Draft, EntryBodies } from "../nouns/entry.ts";
import { conflict, forbidden } from "../refusal.ts";
import { some } from "../text.ts";
import { boardFlags } from "../words/board.ts";
import { type ActorContext, automatic } from "./context.ts";
import { checkOpen } from "./lanes.ts";
import { post } from "./posting.ts";
import { checkCoordinates, checkSeated, type OptionalSeatFacts, type SeatFacts } from "./seats.ts";

const REMARKS = 500;
const CHECKLIST_LINES = 500;

export interface VenueFacts extends OptionalSeatFacts {
  venue: Venue;
}

function nextStep({ seat, venue: { id, lane, state, outcome } }: VenueFacts): string {
  const flags = boardFlags({ seat: seat?.letter, lane });
  const steps: Record<VenueState, string> = {
    // A second outcome would void the signatures that the first has.
    open: outcome
      ? `Every participant must sign its outcome. See who has not: zz board venue show ${id}`
      : `It needs an outcome that every participant has signed: zz board venue conclude ${id} TEXT${flags}`,
    converged: `Give it a checklist, land every line, then run: zz board venue absorb ${id}${flags}`,
    absorbed: `All that is left is: zz board venue archive ${id}${flags}`,
    archived: `Open another with: zz board venue open SUBJECT${flags}`,
  };
  return steps[state];
}

function checkStep(context: ActorContext, facts: VenueFacts, needs: VenueState): void {
  const { lane, seat, venue } = facts;
  if (!seat) checkCoordinates(context, lane, "act in a venue with no seat");
  else if (!venue.participants.includes(seat.letter))
    throw forbidden(
      "not_a_participant",
      `${venue.id} is among ${some(venue.participants)}, and not seat ${seat.letter}.`,
      "Send one of them an item.",
    );
  if (venue.state !== needs)
    throw conflict("venue_step", `${venue.id} is ${venue.state}, and not ${needs}.`, nextStep(facts));
}

function change(
  context: ActorContext,
  { seat, venue }: VenueFacts,
  changes: EntryBodies["VENUE_UPDATE"]["changes"],
): Draft {
  const { id, lane } = venue;
  return { type: "VENUE_UPDATE", lane, from: context.agent, venue: id, seat: seat?.letter ?? null, changes };
}

export function openVenue(
  context: ActorContext,
  seatFacts: SeatFacts,
  subject: string,
  invited?: string[],
): Draft<"VENUE"> {
  const { lane, seat, seats } = seatFacts;
  checkOpen(lane);
  checkSeated(seatFacts, invited ?? []);
  const participants = [...new Set([seat.letter, ...(invited ?? seats.map(({ letter }) => letter))])];
  const id = context.newId("venue");
  return { type: "VENUE", id, lane: lane.id, from: context.agent, seat: seat.letter, subject, participants };
}

export function remark(context: ActorContext, facts: VenueFacts, text: string): Draft[] {
  const { seat, venue } = facts;
  checkStep(context, facts, "open");
  if (venue.remarks.length >= REMARKS)
    throw conflict("venue_full", `${venue.id} has ${REMARKS} remarks.`, nextStep(facts));
  const { id, lane } = venue;
  return [{ type: "VENUE_REMARK", lane, from: context.agent, venue: id, seat: seat?.letter ?? null, text }];
}

/** A participant whose seat has ended can't sign, and is not waited for. */
function isAgreed({ participants, signed }: Venue, active: readonly SeatRecord[]): boolean {
  return active.every(({ letter }) => signed.includes(letter) || !participants.includes(letter));
}

/** Converges an open venue if every remaining participant has signed. Called when a seat held by `from` ends. */
export function convergeIfAgreed(venue: Venue, active: readonly SeatRecord[], from: string): Draft[] {
  if (!venue.outcome || !isAgreed(venue, active)) return [];
  const { id, lane } = venue;
  return [
    automatic<Draft>({ type: "VENUE_UPDATE", lane, from, venue: id, seat: null, changes: { state: "converged" } }),
  ];
}

/** Signs the outcome, or writes a new one. */
export function sign(context: ActorContext, facts: VenueFacts, outcome?: string): Draft[] {
  const { seat, seats, venue } = facts;
  checkStep(context, facts, "open");
  if (!outcome && !venue.outcome) throw conflict("venue_step", `${venue.id} has no outcome to sign.`, nextStep(facts));
  const signed = [...new Set([...(outcome ? [OPERATOR] : venue.signed), ...(seat ? [seat.letter] : [])])];
  const converges = isAgreed({ ...venue, signed }, seats);
  return [change(context, facts, { ...(outcome && { outcome }), signed, ...(converges && { state: "converged" }) })];
}

export function plan(context: ActorContext, facts: VenueFacts, lines: { text: string; owner: string }[]): Draft[] {
  const { lane, venue } = facts;
  checkStep(context, facts, "converged");
  checkSeated(
    facts,
    lines.map(({ owner }) => owner),
  );
  if (venue.checklist.length + lines.length > CHECKLIST_LINES)
    throw conflict("venue_full", `A checklist has at most ${CHECKLIST_LINES} lines.`, "Make each line a larger task.");
  const planned = lines.map(({ text, owner }) => {
    const payload = { description: text, owner_seat: owner, venue: venue.id };
    return { text, owner, task: post(context, lane, { kind: "work", payload, depends_on: [], priority: 0 }) };
  });
  const checklist = [...venue.checklist, ...planned.map(({ task, owner, text }) => ({ ask: task.id, owner, text }))];
  return [...planned.map(({ task }) => task), change(context, facts, { checklist })];
}

/** `unlanded` are the tasks of its checklist that have not landed. */
export function absorb(context: ActorContext, facts: VenueFacts, unlanded: string[]): Draft[] {
  const { id, checklist } = facts.venue;
  checkStep(context, facts, "converged");
  if (checklist.length === 0)
    throw conflict(
      "checklist_not_landed",
      `${id} has no checklist.`,
      `Give it one with: zz board venue plan ${id} 'LETTER: TEXT'${boardFlags({ seat: facts.seat?.letter })}`,
    );
  if (unlanded.length > 0)
    throw conflict(
      "checklist_not_landed",
      `The checklist of ${id} has yet to land ${some(unlanded)}.`,
      `See where it stands with: zz ask show ${unlanded[0]}`,
    );
  return [change(context, facts, { state: "absorbed" })];
}

export function archive(context: ActorContext, facts: VenueFacts): Draft[] {
  checkStep(context, facts, "absorbed");
  return [change(context, facts, { state: "archived" })];
}
