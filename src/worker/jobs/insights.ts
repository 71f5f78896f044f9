import { NewInsight } from "../../protocol/nouns/insight.ts";
import type { Progress } from "../events.ts";
import type { ClaimRef } from "../lease.ts";
import type { Actor } from "../roles.ts";

const MOST_INSIGHTS = 10;

/** The part of a job that posting needs. */
interface Poster {
  actor: Actor;
  ref: ClaimRef;
  report(progress: Progress): void;
  withRetries<T>(action: () => Promise<T>): Promise<T>;
}

/** Posts the `insights` of an agent's result in its Ask's Lane. One that can't be posted only causes a warning. */
export async function postInsights(job: Poster, given: unknown): Promise<void> {
  const { actor, ref } = job;
  const warn = (why: string): void => job.report({ type: "warning", reason: `An Insight was not posted: ${why}` });
  const items = [given ?? []].flat();
  if (items.length > MOST_INSIGHTS) warn(`a run may leave ${MOST_INSIGHTS}, and this one left ${items.length}.`);
  for (const item of items.slice(0, MOST_INSIGHTS)) {
    const { data, error } = NewInsight.safeParse(typeof item === "string" ? { kind: "norm", text: item } : item);
    if (!data) {
      warn(`${error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; ")}.`);
      continue;
    }
    await job
      .withRetries(async () => {
        const { lane } = await actor.client.call("ask_get", { repo: ref.repo, ask: ref.ask });
        await actor.client.call("insight_post", { repo: ref.repo, lane, ...data });
      })
      .catch((failure: Error) => warn(failure.message));
  }
}
