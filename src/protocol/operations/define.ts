import * as z from "zod";
import { BranchName, Id, Slug } from "../names.ts";
import type { Role } from "../nouns/role.ts";

/**
 * The minimum access that a caller needs. Inside a repo: `read` (anyone who can see it, even anonymously) or a Role.
 * Outside one: `anyone`, any signed-in `agent`, an `account` (not a managed agent), or the server's `admin`.
 */
export type Access = "read" | Role | "anyone" | "agent" | "account" | "admin";

export interface Operation<I extends z.ZodObject = z.ZodObject, O extends z.ZodType = z.ZodType> {
  summary: string;
  access: Access;
  /** What is needed instead of `access` when `repo` names a shard. */
  shardAccess?: Role;
  /** The operation is part of submitting work, so a grant that is limited to paths also satisfies `access`. */
  byPath?: true;
  writes: boolean;
  /** All of its changes are in one commit, which also detects a repeated request. So no read must check for that first. */
  oneCommit?: true;
  /** Callers with at least this Role may use the operation even under a STOP. */
  despiteStop?: Role;
  /** The result contains a token. It is never logged, and is encrypted when it is stored for an idempotent retry. */
  secret?: true;
  /** The input contains a secret. Any hash of it that is stored must be keyed with a value that is not stored. */
  secretInput?: true;
  input: I;
  output: O;
}

interface Definition<S extends z.ZodRawShape, O extends z.ZodType>
  extends Omit<Operation<z.ZodObject, O>, "input" | "writes"> {
  input: S;
}

type Defined<S extends z.ZodRawShape, O extends z.ZodType> = Operation<z.ZodObject<S, z.core.$strict>, O>;

export function query<S extends z.ZodRawShape, O extends z.ZodType>(definition: Definition<S, O>): Defined<S, O> {
  return { ...definition, writes: false, input: z.strictObject(definition.input) };
}

export function command<S extends z.ZodRawShape, O extends z.ZodType>(definition: Definition<S, O>): Defined<S, O> {
  return { ...query(definition), writes: true };
}

export const repo = Slug.describe("The repo's slug");

export const Text = z.string().refine((text) => text.trim() !== "", "must not be empty");

export const TargetName = BranchName.describe("The branch to land on: the default one, or one of the Policy's targets");

export const Priority = z.int().min(-1e9).max(1e9).describe("Higher goes first");

/**
 * The schema of the `was` input: the values that the caller got from the operation `read`. It lets an edit detect a
 * concurrent change.
 */
export function wasFrom(read: string): z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodUnknown>> {
  return z
    .record(z.string(), z.unknown())
    .optional()
    .describe(`What ${read} gave. Refuse if a field to be changed has changed since`);
}

export const Query = z
  .string()
  .max(500)
  .describe("Words that must all occur, in any order and letter case, or the start of an id");

export const WaitSeconds = z.number().min(0).describe("How long to wait for something to return");

/** A claim's id, or the claim as `ask_claim` gave it. */
export const ClaimId = z
  .union([Id, z.looseObject({ id: Id }).transform((claim) => claim.id)])
  .describe("Refuse unless this is still the current claim");

export const paging = {
  limit: z.int().min(1).max(1_000).default(50),
  cursor: z.string().max(2_000).nullish().describe("The next_cursor of the page before"),
};

export interface Page<T> {
  items: T[];
  next_cursor: string | null;
}

export function pageOf<T extends z.ZodType>(item: T): z.ZodType<Page<z.output<T>>> {
  return z.object({ items: z.array(item), next_cursor: z.string().nullable() });
}
