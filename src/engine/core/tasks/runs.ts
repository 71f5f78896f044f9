import { ROOT_LANE } from "../../../protocol/names.ts";
import { taskIdOf } from "../../../protocol/nouns/ask.ts";
import { excuse } from "../../../protocol/rules/runs.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { findAsk } from "../repo/lookup.ts";
import { holdLanesOverCap } from "./budgets.ts";

export const runHandlers = {
  cost_report: (call, { ask: given, usd, model }) =>
    call.commit(async (tx, context) => {
      const ask = given === undefined ? undefined : await findAsk(tx, given);
      const lane = ask?.lane ?? ROOT_LANE;
      await tx.append([
        { type: "COST", lane, from: context.agent, ...(ask && { ask: ask.id, task: taskIdOf(ask) }), usd, model },
      ]);
      await holdLanesOverCap(tx, lane);
      return { seq: tx.repo.seq };
    }),

  runner_pause: (call, { cause, reason, seconds, excuse: runs }) =>
    call.commit(async (tx, context) => {
      await tx.append([{ type: "PAUSE", lane: ROOT_LANE, from: context.agent, cause, reason, seconds }]);
      let excused = 0;
      for (const { ask, claim } of runs) {
        const { task } = await findAsk(tx, ask);
        const drafts = task ? excuse(context, await tx.tasks.need(task), claim) : [];
        await tx.append(drafts);
        excused += drafts.length;
      }
      return { excused };
    }),
} satisfies SomeHandlers;
