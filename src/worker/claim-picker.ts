import { LONG_WAIT_SECONDS } from "../client/client.ts";
import type { Ask, Claim } from "../protocol/nouns/ask.ts";
import { conflict } from "../protocol/refusal.ts";
import { type Actor, kindsOf } from "./roles.ts";

const FIRST_BACKOFF_MS = 30_000;
const LONGEST_BACKOFF_MS = 3_600_000;
const MAX_SKIPPED = 1_000;

export interface Claimed {
  actor: Actor;
  ask: Ask;
  claim: Claim;
}

export interface ClaimPickerOptions {
  lane?: string;
  mine?: boolean;
  leaseSeconds: number;
  /** With this, a skipped Ask is skipped until the worker ends. */
  untilIdle?: boolean;
}

export interface ClaimPicker {
  /** Claims the best Ask that is ready for the actor's role, waiting up to `waitSeconds` for one. */
  next(actor: Actor, waitSeconds?: number, signal?: AbortSignal): Promise<Claimed | undefined>;
  /** Claims the named Ask. If it is a task that has moved on, claims the task's current Ask or review. */
  named(actors: readonly Actor[], id: string): Promise<Claimed>;
  /**
   * Skips an Ask for a while, with exponential backoff. This is for failures that spend no attempt, which would
   * otherwise be retried at once for ever.
   */
  skip(ask: string): void;
  isSkipped(ask: string): boolean;
  /** Undoes `skip`. */
  stopSkipping(ask: string): void;
  /** Puts a task behind the others that are ready, so that an outage does not use up one task's attempts. */
  putLast(ask: string): void;
  /** Undoes every `putLast`. */
  restoreOrder(): void;
  /** Why the last look for a task passed over one that is ready, if it did. */
  whyWithheld(): string | undefined;
}

export function createClaimPicker({
  lane,
  mine,
  leaseSeconds: ttl_seconds,
  untilIdle,
}: ClaimPickerOptions): ClaimPicker {
  const skipped = new Map<string, { backoffMs: number; untilMs: number }>();
  const last = new Set<string>();
  let withheld: string | undefined;
  const isSkipped = (ask: string): boolean => (skipped.get(ask)?.untilMs ?? 0) > Date.now();

  async function currentAsk({ client, repo: { slug: repo } }: Actor, id: string): Promise<Ask> {
    const ask = await client.call("ask_get", { repo, ask: id });
    if (!ask.answer || !ask.task) return ask;
    const task = await client.call("task_get", { repo, task: ask.task });
    const newest = await client.call("ask_get", { repo, ask: task.ask });
    if (!newest.answer || task.state !== "in_flight" || !task.changeset) return newest;
    const { review_ask } = await client.call("changeset_get", { repo, changeset: task.changeset, analyse: false });
    return client.call("ask_get", { repo, ask: review_ask });
  }

  return {
    isSkipped,
    stopSkipping: (ask) => void skipped.delete(ask),
    putLast: (ask) => void last.add(ask),
    restoreOrder: () => last.clear(),
    whyWithheld: () => withheld,
    skip(ask) {
      const backoffMs = Math.min(2 * (skipped.get(ask)?.backoffMs ?? FIRST_BACKOFF_MS / 2), LONGEST_BACKOFF_MS);
      skipped.delete(ask);
      skipped.set(ask, { backoffMs, untilMs: untilIdle ? Number.POSITIVE_INFINITY : Date.now() + backoffMs });
      if (skipped.size <= MAX_SKIPPED) return;
      if (untilIdle)
        throw conflict("all_failing", `The agent failed on over ${MAX_SKIPPED} Asks.`, "See `zz ask log`.");
      skipped.delete(skipped.keys().next().value as string);
    },
    async next(actor, waitSeconds = 0, signal = undefined) {
      async function claimExcept(except: string[], wait_seconds: number): Promise<Claimed | undefined> {
        const kinds = kindsOf(actor);
        const input = { repo: actor.repo.slug, kinds, lane, mine, except, ttl_seconds, wait_seconds };
        const mayWaitLonger = wait_seconds > 0 && except.length === 0;
        const { ask, claim, reason } = await actor.client.call("ask_claim_next", input, { signal, mayWaitLonger });
        if (actor.role === "worker") withheld = reason;
        return ask && claim ? { actor, ask, claim } : undefined;
      }
      const skippedIds = [...skipped.keys()].filter(isSkipped);
      if (actor.role === "worker" && last.size > 0) {
        const other = await claimExcept([...last, ...skippedIds].slice(-MAX_SKIPPED), 0);
        if (other) return other;
        last.clear();
      }
      // Keep the wait short while Asks are skipped, since their backoff may end during it.
      return claimExcept(skippedIds, skippedIds.length > 0 ? Math.min(waitSeconds, LONG_WAIT_SECONDS) : waitSeconds);
    },
    async named(actors, id) {
      const ask = await currentAsk(actors[0] as Actor, id);
      const actor = actors.find((candidate) => kindsOf(candidate).includes(ask.kind));
      if (!actor) {
        throw conflict(
          "wrong_role",
          `${id} is now a ${ask.kind}, which a ${actors.map(({ role }) => role).join(" or ")} doesn't answer.`,
          `Choose another \`--role\`, or see \`zz ask show ${ask.id}\`.`,
        );
      }
      return {
        actor,
        ...(await actor.client.call("ask_claim", { repo: actor.repo.slug, ask: ask.id, ttl_seconds })),
      };
    },
  };
}
