import { taskIdOf } from "../../../protocol/nouns/ask.ts";
import { heldClaim } from "../../../protocol/rules/claims.ts";
import { findAsk, findLane } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { Feature } from "../../runtime/feature.ts";
import { pageBySeq } from "../../runtime/paging.ts";
import type { Indexer } from "../../store/indexer.ts";

const findingsIndexer: Indexer = {
  async FINDINGS(state, { seq, lane, ask, task, from, at, found }) {
    state.rows("findings").put({ seq, lane, ask, task, from, at, ...found });
  },
};

const findingsHandlers = {
  findings_post: (call, { repo: _repo, ask: given, ...found }) =>
    call.commit(async (tx, context) => {
      const ask = await findAsk(tx, given);
      heldClaim(context, ask);
      const task = taskIdOf(ask) ?? ask.id;
      await tx.append([{ type: "FINDINGS", lane: ask.lane, from: context.agent, ask: ask.id, task, found }]);
      return tx.rows("findings").need(String(tx.repo.seq));
    }),

  findings_list: (call, input) =>
    call.read(async (state) => {
      if (input.lane) await findLane(state, input.lane);
      const ask = input.task === undefined ? undefined : await findAsk(state, input.task);
      return pageBySeq(call, state, "findings", input, { lane: input.lane, task: ask && (taskIdOf(ask) ?? ask.id) });
    }),
} satisfies SomeHandlers;

/** What a run reports besides its change: faults that it found, and what it assumed. */
export const findingsFeature: Feature = { operations: findingsHandlers, indexers: [findingsIndexer] };
