import type { Insight } from "../../../protocol/nouns/insight.ts";
import { missing } from "../../../protocol/refusal.ts";
import { postInsight, retireInsight } from "../../../protocol/rules/insights.ts";
import { findById, findLane } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { pageBySeq } from "../../runtime/paging.ts";
import { insightDigest } from "../../schema/tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { IdTaken } from "../../store/transaction.ts";

async function findInsight(state: RepoState, given: string): Promise<Insight> {
  const insight = await findById(state.rows("insights"), "insight", given);
  if (insight) return insight;
  throw missing(
    "insight_not_found",
    `There is no Insight ${given} in ${state.repo.slug}.`,
    "See them with: zz insight list",
  );
}

export const insightHandlers = {
  insight_post: (call, input) =>
    call.commit(async (tx, context) => {
      const insights = tx.rows("insights");
      const draft = postInsight(context, await findLane(tx, input.lane), input);
      const [same] = await insights.find("liveWithDigest", insightDigest(draft));
      if (same) return same;
      if (await insights.get(draft.id)) throw new IdTaken();
      await tx.append([draft]);
      return insights.need(draft.id);
    }),

  insight_get: (call, { insight }) => call.read((state) => findInsight(state, insight)),

  insight_list: (call, { lane, kind, retired, ...paging }) =>
    call.read(async (state) => {
      if (lane) await findLane(state, lane);
      return pageBySeq(call, state, "insights", paging, { lane, kind, retired: Number(retired) });
    }),

  insight_retire: (call, { insight: given, reason }) =>
    call.commit(async (tx, context) => {
      const insight = await findInsight(tx, given);
      await tx.append([retireInsight(context, await tx.lanes.need(insight.lane), insight, reason)]);
      return tx.rows("insights").need(insight.id);
    }),
} satisfies SomeHandlers;
