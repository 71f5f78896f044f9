import * as z from "zod";
import { Id } from "../names.ts";
import { CheckConditions, CheckFailure, CheckMachine, CheckRun, QueueStatus } from "../nouns/checks.ts";
import { command, repo, WaitSeconds } from "./define.ts";

const run = Id.describe("The id that check_claim gave");

export const queueOperations = {
  queue_drain: command({
    summary: "Wait until nothing that can land is left",
    access: "contributor",
    byPath: true,
    input: {
      repo,
      as_coordinator: z
        .boolean()
        .default(false)
        .describe("Also land what waits for the caller under auto_merge.on_approval: false"),
      recheck: z.boolean().default(false).describe("Check a red head again now. Needs a maintainer"),
      unless_attended: z.boolean().default(false).describe("Return as soon as another process is running the checks"),
      wait_seconds: WaitSeconds.optional().describe(
        "How long to wait for checks. By default, the longest wait allowed",
      ),
    },
    output: QueueStatus.extend({ head: z.string().nullable() }),
  }),
  check_claim: command({
    summary: "Lease the most useful commit that nobody is checking, and wait for one if asked",
    access: "maintainer",
    input: {
      repo,
      wait_seconds: WaitSeconds.default(0),
      machine: CheckMachine.optional().describe("Without it, the caller may hold any number of runs"),
    },
    output: z.object({ run: CheckRun.nullable() }),
  }),
  check_renew: command({
    summary: "Renew the lease on a check run. It is refused once the queue no longer needs the result",
    access: "maintainer",
    input: {
      repo,
      run,
      wait_seconds: WaitSeconds.default(0).describe("How long to wait afterwards, so as to be refused at once"),
    },
    output: z.object({ expires_at: z.string() }),
  }),
  check_release: command({
    summary: "Give up a check run, with no result",
    access: "maintainer",
    input: { repo, run },
    output: QueueStatus,
  }),
  check_report: command({
    summary: "Report the result of a check run",
    access: "maintainer",
    input: {
      repo,
      run,
      failure: CheckFailure.nullable().describe("Null if every check passed"),
      conditions: CheckConditions.optional(),
    },
    output: QueueStatus,
  }),
};
