import type { AskKind } from "../../protocol/nouns/ask.ts";
import type { Rung } from "../../protocol/nouns/rung.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { FailedRun } from "../agent/result.ts";
import type { Outcome } from "../events.ts";
import { type Job, runAgent } from "./job.ts";

const ANSWER_CHARACTERS = 4_000;

async function request(job: Job, kind: AskKind, rungs: Partial<Rung>[], model: string | undefined): Promise<string[]> {
  if (rungs.length === 0) return [];
  const { actor, ref } = job;
  const { lane } = await job.withRetries(() => actor.client.call("ask_get", { repo: ref.repo, ask: ref.ask }));
  const input = { repo: ref.repo, lane, kind, payload: { description: job.brief.task, rungs, model } };
  try {
    return [
      (await job.withRetries(() => actor.client.call("ask_post", input, { idempotencyKey: `${kind}-${ref.claim}` })))
        .id,
    ];
  } catch (error) {
    const isAgentsFault =
      error instanceof Refusal && (error.kind === "malformed" || error.code === "rung_has_no_subject");
    throw isAgentsFault ? new FailedRun(`The agent's rungs were refused: ${error.message}`) : error;
  }
}

/** Does an onboarding Ask, in a folder at its commit. The Policy's setup is for today's code, so it is not run. */
export async function doOnboarding(job: Job): Promise<Outcome> {
  const { actor, ref } = job;
  if (!job.brief.subject) throw new Error(`The brief for ${ref.ask} names no rung.`);
  const { commit, ...subject } = job.brief.subject;
  const branch = actor.repo.default_branch;
  await job.folder.clone({ branch, base: commit, head: commit, agent: actor.agent });

  const { summary, rungs = [], model } = await runAgent(job, "");
  const all = [...(summary ? [{ ...subject, summary }] : []), ...rungs];
  if (all.length === 0) throw new FailedRun('The agent wrote no summary: $ZZ_RESULT must hold {"summary": "…"}.');
  // A `merge_request` keeps the existing summary, so use it only for rungs that have no new one.
  const requests = [
    ...(await request(
      job,
      "rung_update_request",
      all.filter((rung) => rung.summary),
      model,
    )),
    ...(await request(
      job,
      "merge_request",
      all.filter((rung) => !rung.summary),
      model,
    )),
  ];
  const own = all.find(({ path }) => path === subject.path)?.summary;
  const payload = { requests, summary: own && [...own].slice(0, ANSWER_CHARACTERS).join("") };
  await job.withRetries(() =>
    actor.client.call("ask_answer", { ...ref, action: "complete", payload }, { idempotencyKey: `answer-${ref.claim}` }),
  );
  return { type: "summarised", requests };
}
