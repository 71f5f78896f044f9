import * as z from "zod";

const paths = z.array(z.string()).describe("The changed paths that call for it");
const rule = z.string().describe("The scope of the escalation rule");

/** One thing that a Changeset needs before it may land. */
export const Need = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("approvals"),
    have: z.number(),
    need: z.number(),
    requested: z.literal(true).optional().describe("A review_request set the number, and not the Policy"),
    paths: paths.optional().describe("The paths that have so few, if others have more"),
  }),
  z.object({ kind: z.literal("person"), rule: rule.optional(), paths: paths.optional() }),
  z.object({ kind: z.literal("approver"), rule, approvers: z.array(z.string()).describe("Any one will do"), paths }),
  z.object({ kind: z.literal("tripwire"), tripwire: z.string(), why: z.string() }),
  z.object({ kind: z.literal("grant"), author: z.string(), paths }).describe("Its author may not change these paths"),
  z.object({ kind: z.literal("proposal"), without: z.string() }).describe("A part has left the Lane's branch"),
]);
export type Need = z.infer<typeof Need>;

export const UncountedApproval = z.object({
  agent: z.string(),
  why: z.enum(["stopped", "no_authority", "other_paths", "own_work"]),
});
export type UncountedApproval = z.infer<typeof UncountedApproval>;

export const WaitsFor = z.object({
  needs: z.array(Need).describe("Empty if the rules would let it land now"),
  uncounted: z.array(UncountedApproval).describe("Approvals that were given, and no longer count"),
});
export type WaitsFor = z.infer<typeof WaitsFor>;
