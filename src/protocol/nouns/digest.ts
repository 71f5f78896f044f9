import * as z from "zod";
import { MergedVia } from "./changeset.ts";
import { Need } from "./need.ts";
import { Setback, TaskState } from "./task.ts";
import { TripwireAction } from "./tripwire.ts";

/** The first few of a longer list. */
export interface Shortlist<T> {
  total: number;
  items: T[];
}

function shortlist<T extends z.ZodType>(item: T, order: string): z.ZodType<Shortlist<z.output<T>>> {
  return z.object({ total: z.number(), items: z.array(item).describe(order) });
}

const Landed = z.object({
  commit: z.string(),
  changeset: z.string().nullable(),
  task: z.string().nullable(),
  title: z.string(),
  author: z.string(),
  lane: z.string(),
  target: z.string().nullable().describe("The branch that it landed on. Null for the default branch"),
  merged_via: MergedVia,
  reverted: z.boolean().describe("Whether it has been reverted since"),
  at: z.string(),
});
export type Landed = z.infer<typeof Landed>;

const Failure = z.object({
  cause: z.enum([...Setback.exclude(["question", "revise"]).options, "red_head", "paused"]),
  reason: z.string(),
  task: z
    .object({ id: z.string(), title: z.string(), state: TaskState.describe("Where it stands now") })
    .nullable()
    .describe("Null for a failure of the head, or of a runner"),
  from: z.string(),
  at: z.string(),
});
export type Failure = z.infer<typeof Failure>;

const FlakyCheck = z.object({
  check: z.string(),
  landings: z.number().describe("How many commits landed only after it was run again"),
  commit: z.string().describe("The newest of those"),
  at: z.string(),
});
export type FlakyCheck = z.infer<typeof FlakyCheck>;

const FiredTripwire = z.object({ tripwire: z.string(), action: TripwireAction, why: z.string(), at: z.string() });
export type FiredTripwire = z.infer<typeof FiredTripwire>;

const Incident = z.object({
  type: z.enum(["HOLD", "VETO", "STOP", "DROP", "ROLL", "REVERTED", "REPORT", "PURGE_END"]),
  summary: z.string(),
  from: z.string(),
  at: z.string(),
});
export type Incident = z.infer<typeof Incident>;

const Spend = z.object({
  usd: z.number().describe("The sum of the costs that are known"),
  runs: z.number(),
  unknown_runs: z.number().describe("Those of the runs whose cost is unknown"),
  retries_usd: z.number().describe("The part that went on tasks after they were sent back, or offered again"),
  conflicts_usd: z.number().describe("The part that went on resolving conflicts"),
});
export type Spend = z.infer<typeof Spend>;

const Share = Spend.extend({
  name: z.string().nullable().describe("Null for the runs that name no model, or belong to no task"),
  title: z.string().optional().describe("For a task"),
});
export type Share = z.infer<typeof Share>;

const Shares = shortlist(Share, "Costliest first");

const Cost = Spend.extend({ by_agent: Shares, by_model: Shares, by_task: Shares, by_lane: Shares });
export type Cost = z.infer<typeof Cost>;

export const Digest = z.object({
  repo: z.string(),
  since: z.string(),
  until: z.string(),
  landed: shortlist(Landed, "Newest first"),
  needs: shortlist(Need, "What waits for a person now, however old it is. Reviews come last"),
  questions: shortlist(Need, "The questions that wait for a person now, oldest first"),
  failures: shortlist(Failure, "Newest first"),
  flaky_checks: shortlist(FlakyCheck, "The most frequent first"),
  tripwires: shortlist(FiredTripwire, "Newest first"),
  incidents: shortlist(Incident, "Newest first"),
  cost: Cost,
});
export type Digest = z.infer<typeof Digest>;

export const INCIDENT_TYPES: readonly string[] = Incident.shape.type.options;
