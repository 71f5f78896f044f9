import { ROOT_LANE } from "../../../protocol/names.ts";
import type { SeatRecord } from "../../../protocol/nouns/board.ts";
import { malformed, missing } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { checkHasRole, checkHolds, type OptionalSeatFacts, type SeatFacts } from "../../../protocol/rules/seats.ts";
import { boardFlags } from "../../../protocol/words/board.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { renewSeat } from "./indexer.ts";

export interface LaneAndSeat {
  lane?: string;
  seat?: string;
}

type SeatFactsFor<N extends LaneAndSeat> = N extends { seat: string } ? SeatFacts : OptionalSeatFacts;

export function activeSeats(state: RepoState, lane: string): Promise<SeatRecord[]> {
  return state.rows("seats").find("activeInLane", lane);
}

export async function findSeat(state: RepoState, letter: string, lane?: string): Promise<SeatRecord> {
  const seat = await state.rows("seats").get(letter);
  if (!seat)
    throw missing(
      "seat_not_found",
      `There is no seat ${letter} in ${state.repo.slug}.`,
      `Take one with: zz board seat take CONCERN${boardFlags({ lane })}`,
    );
  checkSameLane(`Seat ${letter}`, seat.lane, lane);
  return seat;
}

function checkSameLane(what: string, own: string, given: string | undefined): void {
  if (given === undefined || given === own) return;
  throw malformed(
    "wrong_lane",
    `${what} is on the board of the Lane ${own}, not ${given}.`,
    "Each Lane has a board of its own, and a seat acts only on that one.",
  );
}

/**
 * Finds the Lane and seat that a call acts in. If it names neither, the Lane is that of `about`, the thing acted on.
 */
export async function findSeatFacts<N extends LaneAndSeat>(
  state: RepoState,
  context: ActorContext,
  named: N,
  about?: { id: string; lane: string },
): Promise<SeatFactsFor<N>> {
  const seat = named.seat === undefined ? undefined : await findSeat(state, named.seat, named.lane);
  if (seat) checkHolds(context, seat);
  const laneId = seat?.lane ?? named.lane ?? about?.lane ?? ROOT_LANE;
  if (about) checkSameLane(about.id, about.lane, laneId);
  return { lane: await findLane(state, laneId), seat, seats: await activeSeats(state, laneId) } as SeatFactsFor<N>;
}

/** Like `findSeatFacts`, for a write. It also requires the seat's role document, and renews its lease. */
export async function findSeatFactsForWrite<N extends LaneAndSeat>(
  tx: Transaction,
  context: ActorContext,
  named: N,
  about?: { id: string; lane: string },
): Promise<SeatFactsFor<N>> {
  const seatFacts = await findSeatFacts(tx, context, named, about);
  if (seatFacts.seat) checkHasRole(seatFacts.seat);
  if (seatFacts.seat) renewSeat(tx, seatFacts.seat, tx.nowMs);
  return seatFacts;
}
