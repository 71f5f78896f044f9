import { fullName } from "../../../protocol/names.ts";
import { retry } from "../../../protocol/rules/tasks.ts";
import { queryWords } from "../../../protocol/search-words.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { pageMatching } from "../../runtime/paging.ts";
import { findLane, taskFacts } from "../repo/lookup.ts";
import { taskView } from "./view.ts";

export const taskHandlers = {
  task_get: (call, { task }) => call.read(async (state) => taskView((await taskFacts(state, task)).task)),

  task_list: (call, input) =>
    call.read(async (state) => {
      const { lane, target, blocked, gathered, agent } = input;
      if (lane) await findLane(state, lane);
      if (blocked && input.state && input.state !== "open") return { items: [], next_cursor: null };
      const page = await pageMatching(call, state, "tasks", input, {
        columns: {
          lane,
          target,
          state: blocked ? "open" : input.state,
          gathered: gathered === undefined ? undefined : Number(gathered),
        },
        words: queryWords(input.query),
        worker: agent && fullName(agent, call.actor?.username ?? ""),
        blocked,
      });
      return { ...page, items: page.items.map(taskView) };
    }),

  ask_retry: (call, { ask, note }) =>
    call.commit(async (tx, context) => {
      const facts = await taskFacts(tx, ask);
      await tx.append(retry(context, facts, note));
      return taskView(await tx.tasks.need(facts.task.id));
    }),
} satisfies SomeHandlers;
