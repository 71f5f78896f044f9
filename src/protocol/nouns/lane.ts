import * as z from "zod";

export const LaneStatus = z.enum(["active", "held", "stopped", "needs_human", "merged", "closed"]);
export type LaneStatus = z.infer<typeof LaneStatus>;

export const LaneRef = z.object({ repo: z.string(), lane: z.string() });

export const Hold = z.object({
  by: z.string(),
  automatic: z.literal(true).optional().describe("zz set it by itself, on behalf of `by`"),
  firm: z.boolean().describe("Only a coordinator can lift it"),
  reason: z.string().optional(),
});
export type Hold = z.infer<typeof Hold>;

export const ReviewGate = z.enum(["per_changeset", "end_of_lane"]);

/** The branch on which a Lane under `end_of_lane` gathers its Changesets, which are called its parts. */
export interface LaneBranch {
  /** The newest commit of the target that this branch contains. */
  base: string | null;
  head: string;
  /** The gathered Changesets, oldest first. */
  parts: string[];
  /** A part has landed or been taken out, and `head` doesn't show that yet. */
  stale?: true;
  /** The id of the Lane Changeset that was made from exactly these parts. */
  proposed?: string;
}

export const Lane = z.object({
  id: z.string(),
  repo: z.string(),
  origin: LaneRef.nullable(),
  part_of: z.string().optional().describe("The task for one of whose parts it was opened"),
  name: z.string(),
  objective: z.string(),
  status: LaneStatus,
  scope: z.array(z.string()),
  trigger: z.object({ kind: z.string(), proposed_by: z.string(), reason: z.string().optional() }),
  coordinators: z.array(z.string()),
  maintainers: z.array(z.string()),
  review_gate: ReviewGate,
  target: z.string().describe("The branch that its work lands on, unless a task names another"),
  gathers_in: z.string().optional().describe("For a part of a task under end_of_lane, the Lane whose branch it shares"),
  awaits_acceptance: z
    .literal(true)
    .optional()
    .describe("Another repo's cascade opened it, and no coordinator has accepted"),
  hold: Hold.optional(),
  stop: z.object({ by: z.string(), reason: z.string() }).optional(),
  budget: z.object({ cap_usd: z.number().nullable(), spent_usd: z.number() }).optional(),
});
export type Lane = z.infer<typeof Lane>;

export const RelatedLane = LaneRef.extend({ origin: LaneRef, status: LaneStatus });
export type RelatedLane = z.infer<typeof RelatedLane>;

/** A Lane as the index holds it. */
export interface LaneRecord extends Omit<Lane, "repo" | "origin" | "review_gate" | "target" | "awaits_acceptance"> {
  /** Absent means the default branch. */
  target?: string;
  /** Absent means `per_changeset`. */
  review_gate?: Lane["review_gate"];
  branch?: LaneBranch;
  /** The id of the cascade's Lane, if this is that Lane or is below it. */
  cascade?: string;
  /**
   * Set on a Lane that a cascade opened: the source repo's `id` and `name`, this repo's id at the time (`target`), and
   * the task.
   */
  upstream?: { id: string; name: string; target: string; task: string; accepted: boolean };
  seq: number;
  /** The id of its parent Lane in this repo. Null only for the root Lane. */
  origin: string | null;
  /** Set while this Lane, or its ancestor `by`, is held or stopped. It is then shown in place of `status`. */
  frozen?: { status: "held" | "stopped"; by: string };
  /**
   * The members of each list whom a repo maintainer added. Only they can make code land, since any contributor can open
   * a Lane and fill its lists.
   */
  appointed: { maintainers: string[]; coordinators: string[] };
}

export function statusOf(lane: LaneRecord): LaneStatus {
  return lane.frozen?.status ?? lane.status;
}

/** Why the Lane's Asks are held, if they are. */
export function whyFrozen({ frozen }: LaneRecord): string | undefined {
  return frozen && `the Lane ${frozen.by} is ${frozen.status}`;
}
