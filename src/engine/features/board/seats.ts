import { ROOT_LANE } from "../../../protocol/names.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { checkHasRole, leaveSeat, takeSeat, updateSeat } from "../../../protocol/rules/seats.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { convergeVenuesWithout } from "./ending.ts";
import { renewSeat } from "./indexer.ts";
import type { Now } from "./presence.ts";
import { nowOf } from "./presence.ts";
import { activeSeats, findSeat, findSeatFacts } from "./seat-facts.ts";
import { seatView } from "./view.ts";

async function seatInFull(state: RepoState, letter: string, now: Now): Promise<Output<"seat_get">> {
  const seat = await findSeat(state, letter);
  return { ...(await seatView(state, seat, now)), role_document: seat.role_document };
}

export const seatHandlers = {
  seat_take: (call, input) =>
    call.commit(async (tx, context) => {
      const lane = await findLane(tx, input.lane ?? ROOT_LANE);
      const [newest] = await tx.rows("seats").find("newestFirst", 1);
      const taken = takeSeat(context, { lane, seats: await activeSeats(tx, lane.id), newest: newest?.letter }, input);
      await tx.append([taken]);
      return seatInFull(tx, taken.seat, nowOf(call, tx.nowMs));
    }),

  seat_get: (call, { seat }) => call.read((state) => seatInFull(state, seat, nowOf(call))),

  seat_update: (call, { repo: _repo, lane, seat, role_document, ...fields }) =>
    call.commit(async (tx, context) => {
      const seatFacts = await findSeatFacts(tx, context, { lane, seat });
      await tx.append(updateSeat(context, seatFacts, { ...fields, role_document }));
      // Check after the update, so that one call can set both the role document and the first status.
      if (Object.values(fields).some((value) => value !== undefined)) checkHasRole(await findSeat(tx, seat));
      renewSeat(tx, seatFacts.seat, tx.nowMs);
      return seatInFull(tx, seat, nowOf(call, tx.nowMs));
    }),

  seat_leave: (call, input) =>
    call.commit(async (tx, context) => {
      const seat = await findSeat(tx, input.seat, input.lane);
      const end = leaveSeat(context, await tx.lanes.need(seat.lane), seat, input.reason);
      await tx.append([end, ...(await convergeVenuesWithout(tx, [seat]))]);
      return seatInFull(tx, seat.letter, nowOf(call, tx.nowMs));
    }),
} satisfies SomeHandlers;
