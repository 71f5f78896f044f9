import * as z from "zod";

/** Who ordered a ROLL, about whom, and why. */
const RollHeading = z.object({
  id: z.string().describe("The ROLL's entry"),
  agent: z.string().optional(),
  lane: z.string().describe("The target, unless there is an agent"),
  from: z.string(),
  reason: z.string(),
  at: z.string(),
});

/** Tracks the revert of one landing through all its revisions and tasks, until the revert lands. */
export interface RevertRecord {
  /** The first Changeset that was proposed for it. */
  id: string;
  seq: number;
  /** The branch that it takes the landing off. */
  target: string;
  /** The newest commit that it undoes, and the Changeset that landed, unless that was a push. */
  commit: string;
  changeset: string | null;
  /** The Decisions that it undoes. Empty if the commit also contains other Changesets. */
  decisions: string[];
  /** Its newest revision. */
  newest: string;
  /** The task that zz opened when it could not land. */
  task: string | null;
  /** Absent if no ROLL ordered it. */
  order?: z.infer<typeof RollHeading>;
  /** The entry at which it landed. Null until then, and again if it is reverted in turn. */
  landed_seq: number | null;
}

export const Reverted = z.object({
  commit: z.string(),
  target: z.string().describe("The branch to take it off. A commit that several targets have is listed for each"),
  part: z.string().optional().describe("The one Changeset to revert, if the commit is not its alone"),
  title: z.string(),
  revert: z.string().nullable().describe("The Changeset that reverts it. The commits of one push share one"),
  state: z.string().nullable().describe("That Changeset's state"),
  why: z.string().nullable().describe("Why it is still on the branch, or in a dry run why it would stay there for now"),
  conflicts: z.array(z.string()).optional().describe("In a dry run, the paths in which its revert would conflict"),
  kept_for: z.array(z.string()).optional().describe("Others' landings that made some of the same change, which stays"),
  earlier: z.literal(true).optional().describe("An earlier order is reverting it, and this one adds nothing"),
});
export type Reverted = z.infer<typeof Reverted>;

export const OpenIncident = RollHeading.extend({
  left: z.number().describe("How many of its landings are still on the branch"),
  remaining: z.array(Reverted).describe("The newest of those"),
});
export type OpenIncident = z.infer<typeof OpenIncident>;
