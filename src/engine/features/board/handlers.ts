import { missing } from "../../../protocol/refusal.ts";
import { clearBlocker, raiseBlocker } from "../../../protocol/rules/board-items.ts";
import { boardFlags } from "../../../protocol/words/board.ts";
import { findById, taskFacts } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { IdTaken } from "../../store/transaction.ts";
import { itemHandlers } from "./items.ts";
import { questionHandlers } from "./questions.ts";
import { readingHandlers } from "./reading.ts";
import { findSeatFactsForWrite } from "./seat-facts.ts";
import { seatHandlers } from "./seats.ts";
import { venueHandlers } from "./venues.ts";
import { openBlockers } from "./view.ts";

export const boardHandlers = {
  ...seatHandlers,
  ...readingHandlers,
  ...itemHandlers,
  ...questionHandlers,
  ...venueHandlers,

  blocker_raise: (call, input) =>
    call.commit(async (tx, context) => {
      const seatFacts = await findSeatFactsForWrite(tx, context, input);
      const ask = input.ask && (await taskFacts(tx, input.ask)).task.id;
      const blockers = await openBlockers(tx, seatFacts.lane.id);
      const raised = raiseBlocker(context, { ...seatFacts, blockers }, { text: input.text, ask });
      if (await tx.rows("blockers").get(raised.id)) throw new IdTaken();
      await tx.append([raised]);
      return tx.rows("blockers").need(raised.id);
    }),

  blocker_clear: (call, input) =>
    call.commit(async (tx, context) => {
      const given = input.blocker;
      const blocker = await findById(tx.rows("blockers"), "blocker", given);
      if (!blocker)
        throw missing(
          "blocker_not_found",
          `No blocker ${given} is open.`,
          `See them with: zz board read${boardFlags(input)}`,
        );
      await tx.append([
        clearBlocker(context, await findSeatFactsForWrite(tx, context, input, blocker), blocker, input.reason),
      ]);
      return blocker;
    }),
} satisfies SomeHandlers;
