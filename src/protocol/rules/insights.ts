import { mayActAs } from "../names.ts";
import type { Draft } from "../nouns/entry.ts";
import type { Insight, NewInsight } from "../nouns/insight.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { conflict, forbidden } from "../refusal.ts";
import { type ActorContext, coordinates } from "./context.ts";
import { checkOpen } from "./lanes.ts";

export function postInsight(
  context: ActorContext,
  lane: LaneRecord,
  { kind, text, paths }: NewInsight,
): Draft<"INSIGHT"> {
  checkOpen(lane);
  const id = context.newId("insight");
  return { type: "INSIGHT", id, lane: lane.id, from: context.agent, kind, text, ...(paths?.length ? { paths } : {}) };
}

export function retireInsight(context: ActorContext, lane: LaneRecord, insight: Insight, reason?: string): Draft {
  if (!mayActAs(context.agent, insight.from) && !coordinates(context, lane)) {
    throw forbidden(
      "not_your_insight",
      `Only ${insight.from} or a coordinator of ${lane.id} may retire ${insight.id}.`,
      `See who coordinates with: zz lane show ${lane.id}`,
    );
  }
  if (insight.retired) {
    throw conflict(
      "insight_retired",
      `${insight.retired.by} has already retired ${insight.id}.`,
      "See those in force with: zz insight list",
    );
  }
  return { type: "INSIGHT_RETIRE", lane: lane.id, from: context.agent, insight: insight.id, ...(reason && { reason }) };
}
