import { randomUUID } from "node:crypto";
import { Findings } from "../../protocol/nouns/board.ts";
import type { AgentResult } from "../agent/result.ts";
import type { Job } from "./job.ts";

/** Posts a run's findings and assumptions. If that fails, they go to the run's log, and the run continues. */
export async function postFindings(job: Job, result: AgentResult): Promise<void> {
  const { actor, ref } = job;
  const given = Object.fromEntries(Findings.keyof().options.map((field) => [field, [result[field] ?? []].flat()]));
  if (Object.values(given).every(({ length }) => length === 0)) return;
  const options = { idempotencyKey: randomUUID() };
  try {
    await job.withRetries(() =>
      actor.client.call("findings_post", { repo: ref.repo, ask: ref.ask, ...given }, options),
    );
  } catch (error) {
    job.report({ type: "warning", reason: `The findings went to the run's log instead: ${(error as Error).message}` });
    job.logNote(`Findings: ${JSON.stringify(given)}`);
    await job.flushLog();
  }
}
