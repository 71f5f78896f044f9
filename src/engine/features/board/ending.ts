import type { SeatRecord } from "../../../protocol/nouns/board.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import { expireSeat, takeSeatAway } from "../../../protocol/rules/seats.ts";
import { convergeIfAgreed } from "../../../protocol/rules/venues.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { DropStep } from "../governance/drop.ts";
import type { Loss } from "../roles/holdings.ts";
import { renewSeat } from "./indexer.ts";
import { activeSeats } from "./seat-facts.ts";

export async function endSeats(tx: Transaction, { concerns, total, from, reason }: Loss): Promise<void> {
  const ending = [];
  for (const seat of await tx.rows("seats").find("active"))
    if (concerns(seat.agent) && (total || !atLeast(await tx.roleOf(seat.agent), "contributor"))) ending.push(seat);
  await tx.append([
    ...ending.map((seat) => takeSeatAway(seat, from, reason)),
    ...(await convergeVenuesWithout(tx, ending)),
  ]);
}

/** A DROP ends its target's seats. */
export const dropSeats: DropStep = async (state, isTargets, { from, reason }) => {
  const seats = (await state.rows("seats").find("active")).filter(({ agent, lane }) => isTargets(agent, lane));
  return {
    seats: seats.map(({ letter }) => letter),
    drafts: [...seats.map((seat) => takeSeatAway(seat, from, reason)), ...(await convergeVenuesWithout(state, seats))],
  };
};

/** Returns the entries that conclude each venue which was waiting only for seats that are about to end. */
export async function convergeVenuesWithout(state: RepoState, ending: readonly SeatRecord[]): Promise<Draft[]> {
  const drafts: Draft[] = [];
  for (const [lane, { agent }] of new Map(ending.map((seat) => [seat.lane, seat]))) {
    const staying = (await activeSeats(state, lane)).filter(
      ({ letter }) => !ending.some((seat) => seat.letter === letter),
    );
    const venues = await state.rows("venues").find("openInLane", lane);
    drafts.push(...venues.flatMap((venue) => convergeIfAgreed(venue, staying, agent)));
  }
  return drafts;
}

/** Ends a seat whose lease has expired. If its Lane is held or stopped, the lease is renewed instead. */
export async function endExpiredSeat(tx: Transaction, letter: string): Promise<void> {
  const seat = await tx.rows("seats").need(letter);
  if ((await tx.lanes.need(seat.lane)).frozen) renewSeat(tx, seat, tx.nowMs);
  else await tx.append([expireSeat(seat), ...(await convergeVenuesWithout(tx, [seat]))]);
}
