import { LONG_WAIT_SECONDS } from "../client/client.ts";
import type { Ask, Claim } from "../protocol/nouns/ask.ts";
import { conflict } from "../protocol/refusal.ts";
import { kindsOf, type Station } from "./station.ts";

const FIRST_BACKOFF_MS = 30_000;
const LONGEST_BACKOFF_MS = 3_600_000;
const MAX_SET_ASIDE = 1_000;

export interface Claimed {
  station: Station;
  ask: Ask;
  claim: Claim;
}

export interface IntakeOptions {
  lane?: string;
  mine?: boolean;
  leaseSeconds: number;
  /** What is set aside is never taken up again. */
  untilIdle?: boolean;
}

export interface Intake {
  /** Claims the best Ask that is ready for the station, waiting up to `waitSeconds` for one. */
  next(station: Station, waitSeconds?: number, signal?: AbortSignal): Promise<Claimed | undefined>;
  /** Claims the named Ask or, for a task, the Ask that now stands for it. */
  named(stations: readonly Station[], id: string): Promise<Claimed>;
  /** Passes over an Ask for a while. No count of attempts would stop this worker from taking it again at once. */
  setAside(ask: string): void;
  isSetAside(ask: string): boolean;
  /** Undoes `setAside`. */
  takeUp(ask: string): void;
  /** Has a task wait until the others that are ready have had a turn, so that an outage does not use up its attempts. */
  putLast(ask: string): void;
  /** Undoes every `putLast`. */
  restoreOrder(): void;
}

export function createIntake({ lane, mine, leaseSeconds: ttl_seconds, untilIdle }: IntakeOptions): Intake {
  const aside = new Map<string, { backoffMs: number; untilMs: number }>();
  const last = new Set<string>();
  const isSetAside = (ask: string): boolean => (aside.get(ask)?.untilMs ?? 0) > Date.now();

  async function currentAsk({ client, repo: { slug: repo } }: Station, id: string): Promise<Ask> {
    const ask = await client.call("ask_get", { repo, ask: id });
    if (!ask.answer || !ask.task) return ask;
    const task = await client.call("task_get", { repo, task: ask.task });
    const newest = await client.call("ask_get", { repo, ask: task.ask });
    if (!newest.answer || task.state !== "in_flight" || !task.changeset) return newest;
    const { review_ask } = await client.call("changeset_get", { repo, changeset: task.changeset, analyse: false });
    return client.call("ask_get", { repo, ask: review_ask });
  }

  return {
    isSetAside,
    takeUp: (ask) => void aside.delete(ask),
    putLast: (ask) => void last.add(ask),
    restoreOrder: () => last.clear(),
    setAside(ask) {
      const backoffMs = Math.min(2 * (aside.get(ask)?.backoffMs ?? FIRST_BACKOFF_MS / 2), LONGEST_BACKOFF_MS);
      aside.delete(ask);
      aside.set(ask, { backoffMs, untilMs: untilIdle ? Number.POSITIVE_INFINITY : Date.now() + backoffMs });
      if (aside.size <= MAX_SET_ASIDE) return;
      if (untilIdle)
        throw conflict("all_failing", `The agent failed on over ${MAX_SET_ASIDE} Asks.`, "See `zz ask log`.");
      aside.delete(aside.keys().next().value as string);
    },
    async next(station, waitSeconds = 0, signal = undefined) {
      async function claimBut(except: string[], wait_seconds: number): Promise<Claimed | undefined> {
        const kinds = kindsOf(station);
        const input = { repo: station.repo.slug, kinds, lane, mine, except, ttl_seconds, wait_seconds };
        const { ask, claim } = await station.client.call("ask_claim_next", input, { signal });
        return ask && claim ? { station, ask, claim } : undefined;
      }
      const passedOver = [...aside.keys()].filter(isSetAside);
      if (station.role === "worker" && last.size > 0) {
        const other = await claimBut([...last, ...passedOver].slice(-MAX_SET_ASIDE), 0);
        if (other) return other;
        last.clear();
      }
      // What is passed over may come due meanwhile.
      return claimBut(passedOver, passedOver.length > 0 ? Math.min(waitSeconds, LONG_WAIT_SECONDS) : waitSeconds);
    },
    async named(stations, id) {
      const ask = await currentAsk(stations[0] as Station, id);
      const station = stations.find((candidate) => kindsOf(candidate).includes(ask.kind));
      if (!station) {
        throw conflict(
          "wrong_role",
          `${id} is now a ${ask.kind}, which a ${stations.map(({ role }) => role).join(" or ")} doesn't answer.`,
          `Choose another \`--role\`, or see \`zz ask show ${ask.id}\`.`,
        );
      }
      return {
        station,
        ...(await station.client.call("ask_claim", { repo: station.repo.slug, ask: ask.id, ttl_seconds })),
      };
    },
  };
}
