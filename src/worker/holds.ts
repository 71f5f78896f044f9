import { LONG_WAIT_SECONDS } from "../client/client.ts";
import { Refusal } from "../protocol/refusal.ts";
import { laneStopped } from "../protocol/rules/holds.ts";
import type { Actor } from "./roles.ts";

export function isHold(error: unknown): error is Refusal & { code: "held" } {
  return error instanceof Refusal && error.code === "held";
}

export function isStop(error: unknown): error is Refusal & { code: "stopped" } {
  return error instanceof Refusal && error.code === "stopped";
}

/** Throws if the Lane is stopped. Unless it waits, `ask_claim_next` doesn't report that: it just finds no work. */
export async function checkLaneRuns({ client, repo }: Actor, lane: string | undefined): Promise<void> {
  const { id, status } = await client.call("lane_get", { repo: repo.slug, lane });
  if (status === "stopped") throw laneStopped(id);
}

/** Waits until an Ask is no longer held. A STOP on its Lane ends the wait with a refusal. */
export async function awaitResume(actor: Actor, askId: string, signal: AbortSignal): Promise<void> {
  const { client } = actor;
  const repo = actor.repo.slug;
  for (;;) {
    const { seq } = await client.call("repo_status", { repo }, { signal });
    const { state, lane } = await client.call("ask_get", { repo, ask: askId }, { signal });
    if (state !== "held") return;
    await checkLaneRuns(actor, lane);
    await client.call("history_list", { repo, after: seq, limit: 1, wait_seconds: LONG_WAIT_SECONDS }, { signal });
  }
}
