import { expire } from "../../../protocol/rules/claims.ts";
import type { Feature } from "../../runtime/feature.ts";
import { askFacts } from "../repo/lookup.ts";
import { answerHandlers, taskAnswerer } from "./answer.ts";
import { budgetHandlers } from "./budgets.ts";
import { claimHandlers } from "./claims.ts";
import { editHandlers } from "./editing.ts";
import { askHandlers } from "./handlers.ts";
import { ANSWERERS, WHEN_ASK_IS_DUE } from "./hooks.ts";
import { logHandlers } from "./logs.ts";
import { runHandlers } from "./runs.ts";
import { taskHandlers } from "./tasks.ts";

/** Asks and tasks: posting, claiming and answering them. */
export const coreTasks: Feature = {
  operations: {
    ...askHandlers,
    ...taskHandlers,
    ...editHandlers,
    ...runHandlers,
    ...claimHandlers,
    ...answerHandlers,
    ...logHandlers,
    ...budgetHandlers,
  },
  timers: {
    lease: async (tx, id) => tx.append(expire(tx.context, await askFacts(tx, id))),
    async due(tx, id) {
      const ask = await tx.asks.need(id);
      await tx.append([{ type: "DUE", lane: ask.lane, from: ask.from, automatic: true, ask: id }]);
      for (const whenDue of tx.hooks.of(WHEN_ASK_IS_DUE)) await whenDue(tx, ask);
    },
    async dependents(tx, id) {
      const { lane, from, dependents_after } = await tx.asks.need(id);
      if (dependents_after) await tx.append([{ type: "DUE", lane, from, automatic: true, ask: id, dependents: true }]);
    },
  },
  hooks: [ANSWERERS.add(taskAnswerer)],
};
