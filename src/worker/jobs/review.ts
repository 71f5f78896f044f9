import type { CheckFailure } from "../../protocol/nouns/checks.ts";
import { verdictOf } from "../agent/result.ts";
import type { Outcome } from "../events.ts";
import { type Job, runAgent } from "./job.ts";
import { runOwnChecks } from "./own-checks.ts";
import { prepareForReview } from "./prepare-folder.ts";

/** Checks out the proposed commit, and returns a note to append to the brief. */
export async function beginReview(job: Job): Promise<string> {
  const { actor, ref, folder } = job;
  const { draft } = job.brief;
  if (!draft) throw new Error(`The brief for ${ref.ask} names no Changeset.`);
  await folder.fetch("draft", folder.access, draft.ref);
  return prepareForReview(job, {
    branch: job.brief.target,
    base: draft.base,
    head: draft.head,
    agent: actor.agent,
  });
}

export async function checkProposal(job: Job): Promise<CheckFailure | null> {
  const { base, head } = job.folder.contents.view;
  return (await runOwnChecks(job, base, head as string))?.failure ?? null;
}

/** Does a `changeset_review` Ask, in a folder at the proposed commit. What the agent edits there is thrown away. */
export async function doReview(job: Job): Promise<Outcome> {
  const { actor, ref } = job;
  const result = await runAgent(job, await beginReview(job), (signal) => checkProposal({ ...job, signal }));
  const judge = result.model && { model: result.model };
  const answer = (action: "grant" | "deny", payload: Record<string, unknown>): Promise<unknown> =>
    job.withRetries(() =>
      actor.client.call(
        "ask_answer",
        { ...ref, action, payload: { ...payload, ...judge } },
        { idempotencyKey: `answer-${ref.claim}` },
      ),
    );
  if (verdictOf(result) === "approve") {
    await answer("grant", result.reason ? { reason: result.reason } : {});
    return { type: "approved", reason: result.reason };
  }
  const reason = result.reason ?? "The reviewer gave no reason.";
  await answer("deny", { reason, follow_up: true });
  return { type: "denied", reason };
}
