import { guarded } from "../globs.ts";
import { isManaged, mayActAs, shortNameOf } from "../names.ts";
import { letterAfter, type SeatFields, type SeatRecord } from "../nouns/board.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { conflict, forbidden, malformed, quote } from "../refusal.ts";
import { roleOutline } from "../role-document.ts";
import { some } from "../text.ts";
import { boardFlags } from "../words/board.ts";
import { type ActorContext, automatic, coordinates } from "./context.ts";
import { checkOpen } from "./lanes.ts";

const ACTIVE_SEATS = 100;

/** The Lane, the caller's seat and the active seats, for one call on the board. A coordinator may have no `seat`. */
export interface SeatFacts<Held extends SeatRecord | undefined = SeatRecord> {
  lane: LaneRecord;
  seat: Held;
  /** The Lane's active seats. */
  seats: SeatRecord[];
}

export type OptionalSeatFacts = SeatFacts<SeatRecord | undefined>;

function checkActive({ letter, lane, ended }: SeatRecord): void {
  if (!ended) return;
  const how = { left: "was given up", expired: "ran out of its lease", ended: "was ended by a coordinator" };
  throw conflict(
    "seat_ended",
    `Seat ${letter} ${how[ended.cause]} at ${ended.at}.`,
    `Letters are not reused. Take a new seat with: zz board seat take CONCERN${boardFlags({ lane })}`,
  );
}

export function checkHolds(context: ActorContext, seat: SeatRecord): void {
  if (!mayActAs(context.agent, seat.agent)) {
    const own = isManaged(seat.agent) ? ` If that agent is yours, add --as ${shortNameOf(seat.agent)}.` : "";
    throw forbidden(
      "not_your_seat",
      `Seat ${seat.letter} is held by ${seat.agent}, not ${context.agent}.`,
      `Name your own seat, or take one with \`zz board seat take CONCERN${boardFlags({ lane: seat.lane })}\`.${own}`,
    );
  }
  checkActive(seat);
}

export function checkHasRole({ letter, role_lacks }: SeatRecord): void {
  if (role_lacks.length === 0) return;
  throw conflict(
    "role_document_incomplete",
    `Seat ${letter} can't write until its role document is complete. Missing or empty: ${role_lacks.join(", ")}.`,
    `Fill those sections in, then run: zz board seat role --seat ${letter}`,
  );
}

/** Refuses a letter that is not an active seat of the Lane. */
export function checkSeated({ lane, seats }: OptionalSeatFacts, letters: readonly string[]): void {
  const active = seats.map(({ letter }) => letter);
  const absent = letters.filter((letter) => !active.includes(letter));
  if (absent.length === 0) return;
  throw conflict(
    "no_such_reader",
    `The Lane ${lane.id} has no active seat ${some(absent)}.`,
    `Its seats are: ${some(active, ACTIVE_SEATS) || "none"}.`,
  );
}

export function checkOthers(seatFacts: SeatFacts, letters: readonly string[]): void {
  checkSeated(seatFacts, letters);
  if (letters.includes(seatFacts.seat.letter))
    throw malformed(
      "own_reader",
      `Seat ${seatFacts.seat.letter} can't address itself.`,
      `Name other seats. For a note to yourself: zz board seat set --next TEXT --seat ${seatFacts.seat.letter}`,
    );
}

export function checkCoordinates(context: ActorContext, lane: LaneRecord, doing: string): void {
  if (coordinates(context, lane)) return;
  throw forbidden(
    "out_of_scope",
    `Only a coordinator of the Lane ${lane.id} may ${doing}, and ${context.agent} is not one.`,
    "Name your own seat with --seat, or ask a coordinator.",
  );
}

function checkConcernFree(concern: string, others: readonly SeatRecord[]): void {
  const plain = (text: string): string => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
  const rival = others.find((seat) => plain(seat.concern) === plain(concern));
  if (!rival) return;
  throw conflict(
    "concern_taken",
    `Seat ${rival.letter} (${rival.agent}) already owns the concern ${quote(rival.concern)}.`,
    `If that seat is yours, go on with --seat ${rival.letter}. Otherwise choose another concern.`,
  );
}

interface NewSeat extends Pick<SeatFields, "concern" | "owns"> {
  role_document?: string;
  ttl_seconds: number;
}

/** `newest` is the last letter that the repo gave out. */
export function takeSeat(
  context: ActorContext,
  { lane, seats, newest }: Omit<SeatFacts, "seat"> & { newest?: string },
  { concern, owns, role_document, ttl_seconds }: NewSeat,
): Draft<"SEAT"> {
  checkOpen(lane);
  checkConcernFree(concern, seats);
  if (seats.length >= ACTIVE_SEATS)
    throw conflict(
      "board_full",
      `The Lane ${lane.id} has ${ACTIVE_SEATS} active seats, which is all that one read holds.`,
      "Open another Lane, or post the work as tasks.",
    );
  const seat = letterAfter(newest);
  return {
    type: "SEAT",
    lane: lane.id,
    from: context.agent,
    seat,
    concern,
    owns,
    ttl_seconds,
    role_document: role_document ?? roleOutline({ letter: seat, concern }),
  };
}

/** Records only the fields that changed, so that repeating an update wakes no waiting seat. */
export function updateSeat(
  context: ActorContext,
  { seat, seats }: SeatFacts,
  given: Partial<SeatFields> & { role_document?: string },
): Draft[] {
  const changes = Object.fromEntries(
    Object.entries(given).filter(
      ([field, value]) =>
        value !== undefined && JSON.stringify(value) !== JSON.stringify(seat[field as keyof typeof given]),
    ),
  );
  if (given.concern !== undefined)
    checkConcernFree(
      given.concern,
      seats.filter(({ letter }) => letter !== seat.letter),
    );
  if (Object.keys(changes).length === 0) return [];
  return [{ type: "SEAT_UPDATE", lane: seat.lane, from: context.agent, seat: seat.letter, changes }];
}

export function leaveSeat(context: ActorContext, lane: LaneRecord, seat: SeatRecord, reason?: string): Draft {
  const isOwn = mayActAs(context.agent, seat.agent);
  if (isOwn || !coordinates(context, lane)) checkHolds(context, seat);
  checkActive(seat);
  return { ...endOf(seat, context.agent, isOwn ? "left" : "ended"), ...(reason && { reason }) };
}

function endOf({ letter, lane }: SeatRecord, from: string, cause: "left" | "expired" | "ended"): Draft<"SEAT_END"> {
  return { type: "SEAT_END", lane, from, seat: letter, cause };
}

export function expireSeat(seat: SeatRecord): Draft {
  return automatic(endOf(seat, seat.agent, "expired"));
}

export function takeSeatAway(seat: SeatRecord, from: string, reason: string): Draft {
  return automatic({ ...endOf(seat, from, "ended"), reason });
}

/** Refuses a seated author's change to what one of `others` owns. */
export function checkOwnership(author: SeatRecord, others: readonly SeatRecord[], paths: readonly string[]): void {
  for (const { letter, concern, owns } of others) {
    const touched = guarded(owns, paths);
    if (touched.length === 0) continue;
    throw conflict(
      "owned_by_seat",
      `Seat ${letter} (${quote(concern)}) owns ${some(touched.map(quote))}.`,
      `Leave that out, and send it an item: zz board post --to ${letter} --kind artifact TEXT --seat ${author.letter}`,
    );
  }
}
