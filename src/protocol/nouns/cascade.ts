import * as z from "zod";
import { LaneStatus } from "./lane.ts";

/** Its Lane's status, or one of the four states that a Lane doesn't have. */
export const TargetState = z.enum([...LaneStatus.options, "queued", "awaiting_acceptance", "rolled", "unreachable"]);
export type TargetState = z.infer<typeof TargetState>;

const RepoOrId = z.string().describe("A slug, or an opaque id for a repo that the caller can't read");

export const Cascade = z.object({
  id: z.string().nullable().describe("Also its Lane's id, here and in each dependent. Null in a dry run"),
  description: z.string(),
  from: z.string(),
  package: z.string().nullable(),
  tags: z.array(z.string()),
  urgent: z.boolean().describe("It has the tag in cascade.priority_override"),
  status: LaneStatus.nullable(),
  rolled: z.literal(true).optional().describe("A ROLL has taken it back. Its status is then closed"),
  paused: z.string().nullable().describe("Why no more Lanes are being opened"),
  spent_usd: z.number(),
  targets: z.array(
    z.object({
      repo: RepoOrId,
      through: z.array(RepoOrId).describe("The dependents that it waits for. Empty for a direct one"),
      state: TargetState,
      spent_usd: z.number(),
      needs_acceptance: z.boolean().optional().describe("In a dry run: the caller may not post there"),
      patch_applies: z.boolean().optional().describe("In a dry run with a patch"),
    }),
  ),
});
export type Cascade = z.infer<typeof Cascade>;

/**
 * How the history refers to another repo. `name` is its slug if it was public, and otherwise repeats its opaque `id`.
 */
export interface OtherRepo {
  id: string;
  name: string;
}

export interface Progress {
  state: TargetState;
  spent_usd: number;
}

export interface CascadeTarget extends OtherRepo, Progress {
  /** The ids of the targets that go first. */
  through: string[];
}

export interface NewCascade extends Pick<Cascade, "description" | "package" | "tags" | "urgent"> {
  /** The id of the repo that it started in. A restored copy has another, and leaves the cascade as it was. */
  source: string;
  patch: string | null;
  /** The dependents to change. It includes only repos that the cascade's starter could read. */
  targets: CascadeTarget[];
}

/** A cascade as the index holds it. */
export interface CascadeRecord extends NewCascade {
  id: string;
  seq: number;
  from: string;
  /** A ROLL has rolled the cascade back. */
  rolled?: true;
}

/** Whether nothing more is expected of a target. */
export function isSettled({ state }: Progress): boolean {
  return state === "merged" || state === "closed" || state === "rolled" || state === "unreachable";
}
