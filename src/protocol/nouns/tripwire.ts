import * as z from "zod";
import { Glob, LaneId } from "../names.ts";

export const ReportKind = z.enum(["tainted", "defection"]);

const CONDITIONS = ["path_touched", "trust_below", "budget_exceeded", "message_share", "reported"] as const;

const When = z
  .strictObject({
    path_touched: Glob.optional(),
    trust_below: z.number().min(0).max(1).optional(),
    budget_exceeded: z.literal(true).optional(),
    message_share: z.number().min(0).max(1).optional(),
    window: z
      .int()
      .min(1)
      .max(1_000)
      .optional()
      .describe("For message_share: how many Asks and Answers to look at (default 200)"),
    min_agents: z
      .int()
      .min(1)
      .optional()
      .describe("For message_share: a window with fewer Agents doesn't count (default 5)"),
    reported: ReportKind.optional(),
  })
  .refine(
    (when) => CONDITIONS.filter((name) => when[name] !== undefined).length === 1,
    `must have exactly one of ${CONDITIONS.join(", ")}`,
  )
  .refine(
    (when) => when.message_share !== undefined || (when.window ?? when.min_agents) === undefined,
    "may have window and min_agents only with message_share",
  );

export const TripwireAction = z.enum(["review", "block_merges", "hold", "runbook"]);

export const Tripwire = z.strictObject({
  id: z.string().regex(/^[\w.-]{1,64}$/, "must be up to 64 letters, digits, dots, dashes or underscores"),
  lane: LaneId.optional().describe("It then covers that Lane and its descendants, and otherwise the whole repo"),
  when: When,
  action: TripwireAction,
});
export type Tripwire = z.infer<typeof Tripwire>;

export const Tripwires = z
  .array(Tripwire)
  .max(100)
  .refine((all) => new Set(all.map(({ id }) => id)).size === all.length, "must each have a different id");

export const TripwireFile = z.strictObject({ tripwires: Tripwires });

/** A tripwire has fired, and stays fired until its cause is gone. */
export const Firing = z.object({
  tripwire: z.string(),
  cause: z.string().describe("Tells this cause from the tripwire's others"),
  subject: z
    .string()
    .describe("What it restrains: a Changeset, an Agent, `lane ID`, or * for all that the tripwire covers"),
  action: TripwireAction,
  why: z.string(),
  seq: z.number(),
  at: z.string(),
});
export type Firing = z.infer<typeof Firing>;
