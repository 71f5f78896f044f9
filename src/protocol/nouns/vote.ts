import * as z from "zod";
import { Principal } from "../names.ts";
import { PolicyChange } from "./policy.ts";
import { GrantPaths, Role, roleText } from "./role.ts";

export const BallotValue = z.enum(["+1", "+0", "-0", "-1"]);
export type BallotValue = z.infer<typeof BallotValue>;

/** From least to most. */
export const THRESHOLDS = ["lazy_majority", "supermajority", "consensus"] as const;

export const Threshold = z.enum(THRESHOLDS);
export type Threshold = z.infer<typeof Threshold>;

export const Motion = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("question") }),
  z.strictObject({
    kind: z.literal("role"),
    principal: Principal,
    role: Role.nullable().describe("Null revokes"),
    paths: GrantPaths.optional(),
  }),
  z.strictObject({ kind: z.literal("policy"), policy: PolicyChange }),
  z.strictObject({
    kind: z.literal("replace_owner"),
    owner: Principal.describe("Loses its grant"),
    successor: Principal,
  }),
]);
export type Motion = z.infer<typeof Motion>;

export const Ballot = z.object({
  agent: z.string(),
  value: BallotValue,
  reason: z.string().optional(),
  at: z.string(),
});
export type Ballot = z.infer<typeof Ballot>;

export const Vote = z.object({
  id: z.string(),
  subject: z.string(),
  threshold: Threshold,
  ballots: z.array(Ballot).describe("Each voter's latest"),
  resolved: z.enum(["passed", "failed"]).nullable(),
  motion: Motion,
  electorate: z.array(z.string()).describe("Fixed when the vote opens"),
  deadline: z.string(),
  seq: z.number(),
  from: z.string(),
  at: z.string(),
  closed_at: z.string().nullable(),
  reason: z.string().optional().describe("Why a motion that had the ballots could not be carried out"),
});
export type Vote = z.infer<typeof Vote>;

export type NewVote = Pick<Vote, "id" | "subject" | "threshold" | "motion" | "electorate" | "deadline">;

/** Exactly what a motion would do. */
export function motionText(motion: Motion): string | undefined {
  switch (motion.kind) {
    case "role":
      return motion.role
        ? `Make ${motion.principal} ${roleText({ role: motion.role, paths: motion.paths })}`
        : `Revoke the grant of ${motion.principal}`;
    case "policy":
      return `Change the Policy: ${JSON.stringify(motion.policy)}`;
    case "replace_owner":
      return `Replace the owner ${motion.owner} with ${motion.successor}`;
    case "question":
      return undefined;
  }
}
