import * as z from "zod";
import { checked } from "../globs.ts";
import { MAX_PARALLEL_CHECKS } from "../limits.ts";
import { Check, CommandCheck, type Policy, plainFolder } from "./policy.ts";

/** What a commit must pass. It comes from the Policy, which no Changeset can touch. */
export const Suite = z.object({
  setup: z.string().nullable(),
  keep: z.array(z.string()).describe("Folders that may outlast a run, with no ./ before them and no / after"),
  checks: z.array(Check),
});
export type Suite = z.infer<typeof Suite>;

/** The runner of the checks that have a `status`. It is not a valid Agent name, so it can't clash with one. */
export const OUTSIDE_CI = "outside CI";

/** The name under which a failure of the Policy's `setup` is reported. */
export const SETUP = "setup";

export const CheckFailure = z.object({
  check: z.string().max(100).describe('The check\'s name, or "setup"'),
  reason: z.string().max(200).describe('How it ended, such as "exited with code 1"'),
  output: z.string().describe("The end of its output"),
});
export type CheckFailure = z.infer<typeof CheckFailure>;

export const QueueFailure = CheckFailure.extend({
  differences: z
    .array(z.string())
    .optional()
    .describe("Set if the check passed for the change's author: what differed in the queue's run"),
});
export type QueueFailure = z.infer<typeof QueueFailure>;

const Names = z.array(z.string().max(4_000)).max(1_000);

/** How a run of the checks was made, so that two runs which disagree can be compared. It holds no secret. */
export const CheckConditions = z.object({
  commit_base: z.string().max(64).nullable().describe("The commit that the checks were given as ZZ_BASE"),
  platform: z.string().max(200),
  confined: z.boolean().describe("Whether the checks ran in the sandbox"),
  variables: Names.describe("The names of the variables that the runner released"),
  withheld: Names.describe("The names that a check asked for and did not get"),
  hosts: Names.describe("The extra hosts that were allowed"),
  paths: z.int().min(0).describe("How many extra paths were let into the sandbox"),
  copied: Names.describe("The files from --copy"),
  ignored: Names.max(20).describe("Some of the ignored files that the agent made, which are not in the change"),
});
export type CheckConditions = z.infer<typeof CheckConditions>;

/** A runner's lease on one candidate commit. It has only the checks that apply. */
export const CheckRun = Suite.extend({
  checks: z.array(CommandCheck),
  id: z.string(),
  commit: z.string(),
  target: z.string().describe("The branch that the commit is to land on"),
  base: z.string().nullable().describe("The commit that this one is compared with, which checks get as ZZ_BASE"),
  changesets: z.number().describe("How many queued Changesets the commit has; 0 for the head itself"),
  ttl_seconds: z.number().describe("The lease ends unless it is renewed within this time"),
});
export type CheckRun = z.infer<typeof CheckRun>;

/** Where a runner is. Runs on one machine may share ports and files, so the queue gives it only so many at once. */
export const CheckMachine = z.object({
  name: z.string().min(1).max(255).describe("The same for every runner on the machine, such as its host name"),
  parallel: z.int().min(1).max(MAX_PARALLEL_CHECKS).default(1).describe("How many runs it may have at once"),
});
export type CheckMachine = z.infer<typeof CheckMachine>;

const RunUnderWay = z.object({ target: z.string(), commit: z.string(), changesets: z.number(), runner: z.string() });

export const QueueStatus = z.object({
  waiting: z
    .number()
    .describe("Approved Changesets that have not landed, apart from those that wait their turn in a stack"),
  waits_for: z
    .enum(["coordinator", "runner", "green_head", "resume", "outside_ci"])
    .nullable()
    .describe("Set when the queue can't go on by itself. With `resume`, all that is in it is held"),
  checking: RunUnderWay.nullable().describe("The first of `runs`"),
  runs: z.array(RunUnderWay).describe("The runs of the checks that are under way, oldest first"),
  red_head: CheckFailure.extend({
    target: z.string(),
    commit: z.string(),
    retries: z.number().describe("How many times the head has been tried again"),
    retry_at: z.string().nullable().describe("When it is next tried. Null once that try is due or under way"),
  })
    .nullable()
    .describe("Set while a target's head itself fails the checks. If several do, it is one of them"),
});
export type QueueStatus = z.infer<typeof QueueStatus>;

export function suiteOf({ setup, keep, checks }: Policy): Suite {
  if (checks.length === 0) return { setup: null, keep: [], checks };
  return { setup, keep: keep.map(plainFolder), checks };
}

/** The checks that apply to a change of these paths, in the Policy's order. */
export function checksFor(checks: readonly Check[], changedPaths: readonly string[]): Check[] {
  return checks.filter(({ paths }) => !paths || checked(paths, changedPaths).length > 0);
}

export function checkNamesFor(checks: readonly Check[], changedPaths: readonly string[]): string[] {
  return checksFor(checks, changedPaths).map(({ name }) => name);
}

/**
 * Whether a failure would stop a run of the named checks. A failure outside any check, such as in `setup`, stops every
 * run.
 */
export function concernsAny({ check }: Pick<CheckFailure, "check">, suite: Suite, names: readonly string[]): boolean {
  const isOfCheck = check !== SETUP && suite.checks.some(({ name }) => name === check);
  return isOfCheck ? names.includes(check) : names.length > 0;
}

/** Whether the queue has changes to land, or a red head to try again right now. */
export function hasWork({ waiting, red_head }: QueueStatus): boolean {
  return waiting > 0 || red_head?.retry_at === null;
}

export function isSameSuite(one: Suite, other: Suite): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

const WHAT_DIFFERED = "It passed for the worker, and failed in the queue. What differed:";

export function differencesText(differences: readonly string[]): string {
  return [WHAT_DIFFERED, ...differences].join("\n- ");
}

export function failureLine({ check, reason }: CheckFailure): string {
  return `The check ${JSON.stringify(check)} ${reason}.`;
}

/** Formats a failure. The differences come before the output, so that they survive if the text is truncated. */
export function failureText(failure: QueueFailure): string {
  const { differences, output } = failure;
  const parts = [failureLine(failure), differences && differencesText(differences), output];
  return parts.filter((part) => part?.trim()).join("\n\n");
}

/** Splits a `failureText` into zz's summary and the check's output. */
export function splitFailureText(text: string): { summary: string; output: string } {
  const paragraphs = text.split("\n\n");
  const ours = paragraphs[1]?.startsWith(WHAT_DIFFERED) ? 2 : 1;
  return { summary: paragraphs.slice(0, ours).join("\n\n"), output: paragraphs.slice(ours).join("\n\n") };
}

const OUTPUT_CHARACTERS = 16_384;

export function capped(failure: CheckFailure): CheckFailure {
  return { ...failure, output: failure.output.slice(-OUTPUT_CHARACTERS) };
}

/** How a runner manages its lease: through the `check_*` operations, or by direct calls within this process. */
export interface RunLease {
  /** Renews the lease, and then waits. It is refused with `run_lost` as soon as the result is no longer needed. */
  renew(waitSeconds: number, signal: AbortSignal): Promise<unknown>;
  release(): Promise<unknown>;
  report(failure: CheckFailure | null, conditions?: CheckConditions): Promise<unknown>;
}
