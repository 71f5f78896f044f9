import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord, LaneStatus } from "../nouns/lane.ts";
import type { TaskRecord } from "../nouns/task.ts";
import type { RuleContext } from "./context.ts";
import { automatic, defaultCoordinatorOf } from "./context.ts";

/** `abandoned`: it had work, all of which ended without a result. */
export type LaneProgress = "empty" | "unfinished" | "landed" | "abandoned";

/** What a Lane holds once none of its own tasks or Changesets is open. */
export interface SettledWork {
  /** `progress` is needed only for a child that is neither merged nor closed. */
  children: { status: LaneStatus; progress?: LaneProgress }[];
  hasLanding: boolean;
  closedTasks: Pick<TaskRecord, "delivered" | "cancelled">[];
}

/** Whether a Lane below another keeps that one from being finished. */
export function holdsUpParent({ status, progress }: SettledWork["children"][number]): boolean {
  return status !== "merged" && status !== "closed" && progress !== "abandoned";
}

export function laneProgress({ children, hasLanding, closedTasks }: SettledWork): LaneProgress {
  if (children.some(holdsUpParent)) return "unfinished";
  if (hasLanding || children.some(({ status }) => status === "merged")) return "landed";
  if (closedTasks.some(({ delivered, cancelled }) => delivered && !cancelled)) return "landed";
  return closedTasks.length > 0 ? "abandoned" : "empty";
}

export interface LaneStatusFacts {
  lane: LaneRecord;
  needsAttention: boolean;
  /** If the Lane started a cascade, how that stands in the other repos. */
  downstream: LaneStatus | undefined;
  progress: LaneProgress;
}

function statusFor({ lane, needsAttention, downstream, progress }: LaneStatusFacts): LaneStatus {
  if (lane.status === "closed") return "closed";
  if (needsAttention) return "needs_human";
  if (downstream === "merged") return progress === "unfinished" ? "active" : "merged";
  return downstream ?? (progress === "landed" ? "merged" : "active");
}

/** Records a Lane's status, if its work now calls for another. */
export function rollUp(context: RuleContext, facts: LaneStatusFacts): Draft[] {
  const { lane } = facts;
  const status = statusFor(facts);
  if (status === lane.status) return [];
  return [
    automatic({ type: "LANE_UPDATE", lane: lane.id, from: defaultCoordinatorOf(context, lane), changes: { status } }),
  ];
}
