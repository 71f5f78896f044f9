import * as z from "zod";
import { Hold } from "./lane.ts";
import { OpenIncident } from "./revert.ts";
import { Firing } from "./tripwire.ts";
import { Report } from "./trust.ts";

export const MonthlyBudget = z.object({
  month: z.string(),
  spent_usd: z.number(),
  cap_usd: z.number().nullable(),
  exhausted: z.boolean(),
});

/** All that is keeping work back in a repo. */
export const Restraints = z.object({
  holds: z.array(Hold.extend({ lane: z.string(), ask: z.string().optional() })).describe("On Lanes, then on claims"),
  stopped_lanes: z.array(z.object({ lane: z.string(), by: z.string(), reason: z.string() })),
  stopped_agents: z.array(z.string()),
  held_changes: z.number().describe("Those of the queue's approved Changesets that are held"),
  held_reviews: z.number().describe("Those of the Changesets in review that are held"),
  held: z
    .array(z.object({ changeset: z.string(), title: z.string(), reason: z.string() }))
    .describe("The first few Changesets that are held by the one below them, or by a retired target"),
  reports: z.array(Report).describe("The open ones"),
  fired: z.array(Firing),
  budget: MonthlyBudget,
  incidents: z.array(OpenIncident).describe("The ROLLs that have left something on the branch"),
});
export type Restraints = z.infer<typeof Restraints>;
