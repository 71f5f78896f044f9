import { accountOf } from "../../protocol/names.ts";
import { atLeast, type Role } from "../../protocol/nouns/role.ts";
import type { Refusal } from "../../protocol/refusal.ts";
import { agentStopped, laneStopped } from "../../protocol/rules/holds.ts";
import { timeOf } from "../../protocol/text.ts";
import type { Settings } from "../schema/repo-row.ts";
import { yieldToEventLoop } from "../sleep.ts";
import type { RepoRef } from "../store/store.ts";
import type { RepoCall } from "./call.ts";
import type { Engine } from "./engine.ts";

/** Tokens belong to no repo, so their changes are announced under an id that no repo has. */
export const IDENTITY = "identity";

/** Another server's clock may be behind this one's. */
const CLOCK_MARGIN_MS = 60 * 60 * 1000;
const ROWS_IN_A_READ = 256;

export type WaitingCall = Pick<RepoCall, "engine" | "repo" | "signal" | "read"> &
  Partial<Pick<RepoCall, "actor" | "role" | "isStoppable">>;

/** A call that waits in a repo, and must hear at once if it may no longer do so. */
export interface Waiter {
  readonly call: WaitingCall;
  /** The Lane whose STOP ends the wait. */
  readonly lane: string | undefined;
  /** Ends the wait with a refusal, which is made only when the waiter's turn comes. */
  refuse(why: (subject: string) => Refusal, subject: string): void;
  /** Has the call admitted again, which refuses it if it has lost its access. */
  admitAgain(): void;
}

/** What some commits may have changed about who may wait. */
export interface AccessChanges {
  rules: boolean;
  tokens: boolean;
  /** Those whose grants changed. */
  principals: Set<string>;
  /** Set if there were commits whose topics are not known. */
  isUnknown: boolean;
}

/** Reads a row for each key, in short reads with other requests in between. */
async function readEach<T>(keys: Iterable<string>, read: (some: string[]) => Promise<T[]>): Promise<Map<string, T>> {
  const all = [...new Set(keys)];
  const found = new Map<string, T>();
  for (let start = 0; start < all.length; start += ROWS_IN_A_READ) {
    if (start > 0) await yieldToEventLoop();
    const some = all.slice(start, start + ROWS_IN_A_READ);
    for (const [at, value] of (await read(some)).entries()) found.set(some[at] as string, value);
  }
  return found;
}

function tellStoppedAgents(waiters: Iterable<Waiter>, { stopped }: Settings): void {
  if (stopped.length === 0) return;
  const names = new Set(stopped);
  for (const waiter of waiters) {
    const agent = waiter.call.isStoppable && waiter.call.actor?.username;
    if (agent && (names.has(agent) || names.has(accountOf(agent)))) waiter.refuse(agentStopped, agent);
  }
}

async function tellStoppedLanes({ store }: Engine, repo: RepoRef, waiters: Waiter[]): Promise<void> {
  const lanes = await readEach(
    waiters.flatMap(({ lane }) => lane ?? []),
    (ids) => store.read(repo, (state) => Promise.all(ids.map(async (id) => (await state.lanes.get(id))?.frozen))),
  );
  for (const waiter of waiters) {
    const frozen = waiter.lane === undefined ? undefined : lanes.get(waiter.lane);
    if (frozen?.status === "stopped") waiter.refuse(laneStopped, frozen.by);
  }
}

/** An Agent's Role comes from its own grant, its account's, and the highest among that account and its agents. */
async function tellRegranted(
  { store }: Engine,
  repo: RepoRef,
  waiters: Waiter[],
  principals: Set<string>,
): Promise<void> {
  const highest = await readEach<Role | null>([...principals].map(accountOf), (accounts) =>
    store.storage.read((db) => Promise.all(accounts.map((account) => db.rows.highestRole(repo.id, account)))),
  );
  for (const waiter of waiters) {
    const { actor, role } = waiter.call;
    const account = actor && accountOf(actor.username);
    if (!account || !highest.has(account)) continue;
    const keepsRole = role && atLeast(highest.get(account) ?? null, role);
    if (!keepsRole || principals.has(actor.username) || principals.has(account)) waiter.admitAgain();
  }
}

function tellShutOut(waiters: Waiter[], before: Settings, now: Settings): void {
  const isHidden = before.policy.visibility === "public" && now.policy.visibility !== "public";
  const disabled = new Set(now.disabled);
  if (!isHidden && disabled.size === 0) return;
  for (const waiter of waiters) {
    const { actor } = waiter.call;
    if (isHidden || (actor && disabled.has(accountOf(actor.username)))) waiter.admitAgain();
  }
}

async function tellRevoked({ store, clock, limits }: Engine, waiters: Waiter[]): Promise<void> {
  if (!waiters.some(({ call }) => call.actor?.token)) return;
  // Each waiter's token was valid when its wait began.
  const since = timeOf(Math.max(clock() - limits.wait_seconds * 1000 - CLOCK_MARGIN_MS, 0));
  const revoked = new Set(await store.storage.read((db) => db.tokens.revokedSince(since)));
  for (const waiter of waiters) if (revoked.has(waiter.call.actor?.token?.id ?? "")) waiter.admitAgain();
}

/**
 * Tells the waiters that these changes concern, and leaves the others asleep. It reads what has changed once for all of
 * them. `before` is the repo's settings as of the last time, and the result is its settings now.
 */
export async function tellConcerned(
  engine: Engine,
  repo: RepoRef,
  waiters: Waiter[],
  { rules, tokens, principals, isUnknown }: AccessChanges,
  before: Settings,
): Promise<Settings> {
  let now = before;
  if (rules || isUnknown) {
    now = await engine.store.read(repo, async (state) => state.repo.settings);
    tellStoppedAgents(waiters, now);
    await tellStoppedLanes(engine, repo, waiters);
    tellShutOut(waiters, before, now);
  }
  // Without topics there is no telling whose grant has changed, only that the settings have.
  if (isUnknown && now.seq !== before.seq) for (const waiter of waiters) waiter.admitAgain();
  else if (principals.size > 0) await tellRegranted(engine, repo, waiters, principals);
  if (tokens || isUnknown) await tellRevoked(engine, waiters);
  return now;
}
