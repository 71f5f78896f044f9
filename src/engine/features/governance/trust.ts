import { fullName } from "../../../protocol/names.ts";
import { scoreOf, trustByTopic } from "../../../protocol/nouns/trust.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import { signedIn } from "../../core/repo/admit.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { pageByKey } from "../../runtime/paging.ts";

const EVENTS_SHOWN = 200;

export const trustHandlers = {
  trust_get: (call, input) =>
    call.read(async (state) => {
      const agent = input.agent.includes("@") ? input.agent : fullName(input.agent, signedIn(call).username);
      const everywhere = await state.db.repos.trustOf(agent);
      return {
        agent,
        by_topic: trustByTopic(await state.rows("trust").get(agent)),
        standing: scoreOf(
          everywhere.reduce((sum, { good, bad }) => ({ good: sum.good + good, bad: sum.bad + bad }), {
            good: 0,
            bad: 0,
          }),
        ),
        stopped: isStopped(state.repo.settings.stopped, agent),
        events: (await state.rows("trustEvents").find("newestOfAgent", agent, EVENTS_SHOWN)).reverse(),
      };
    }),

  async trust_list(call, paging) {
    const page = await pageByKey(call, "trust", paging);
    return { ...page, items: page.items.map((record) => ({ agent: record.agent, by_topic: trustByTopic(record) })) };
  },
} satisfies SomeHandlers;
