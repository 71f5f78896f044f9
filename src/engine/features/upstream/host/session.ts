import { Refusal } from "../../../../protocol/refusal.ts";
import type { ActorContext } from "../../../../protocol/rules/context.ts";
import { noMirror } from "../../../../protocol/rules/mirror.ts";
import type { CodeHost } from "../../../ports/code-host.ts";
import { HostDown, rateLimited } from "../../../ports/code-host.ts";
import type { Engine } from "../../../runtime/engine.ts";
import type { RepoRow } from "../../../schema/repo-row.ts";
import type { HostRecord } from "../../../schema/upstream-rows.ts";
import type { MirrorRecord } from "../../../schema/working-tables.ts";
import { sleep } from "../../../sleep.ts";
import type { RepoState } from "../../../store/repo-state.ts";
import type { Transaction } from "../../../store/transaction.ts";
import type { Sync } from "../branches/state.ts";
import { mirrorOf } from "../branches/state.ts";
import { addressOf, connect } from "./connection.ts";

/** A process that has noted no step for this long has lost its turn. */
const LEASE_MS = 120_000;
const LOOK_AGAIN_MS = 200;

type Place = Pick<Sync, "engine" | "repo" | "mirror">;

/**
 * One process's turn at a mirror's host. A host can't make a comment conditional, so processes take turns. Each step is noted
 * with `write` before it is taken, and that fails for a process which has lost its turn.
 */
export class HostSession {
  readonly engine: Engine;
  readonly repo: RepoRow;
  readonly api: CodeHost;
  /** As of this session's last write. */
  mirror: MirrorRecord & { host: HostRecord };
  /** The first refusal that concerned only one pull request or issue. */
  failure: Refusal | undefined;
  readonly #lease: string;
  readonly #answers = new Map<string, Promise<unknown>>();

  private constructor({ engine, repo, mirror }: Place, host: HostRecord, api: CodeHost) {
    this.engine = engine;
    this.repo = repo;
    this.api = api;
    this.mirror = { ...mirror, host };
    this.#lease = engine.newId("lease");
  }

  /** Waits for this process's turn, and runs `work`. */
  static async run<T>(place: Place, host: HostRecord, work: (session: HostSession) => Promise<T>): Promise<T> {
    const { engine, mirror } = place;
    const session = new HostSession(place, host, await connect(engine, mirror.remote, host));
    while (!(await session.#begin())) {
      engine.closing.throwIfAborted();
      await sleep(LOOK_AGAIN_MS);
    }
    let paused_ms: number | undefined;
    try {
      return await work(session);
    } catch (error) {
      if (error instanceof HostDown) paused_ms = error.untilMs;
      throw error;
    } finally {
      // If this fails, the turn has been lost already, or ends with its lease.
      await session.write(async () => ({ lease: undefined, paused_ms })).catch(() => {});
    }
  }

  #leaseFrom(nowMs: number): HostRecord["lease"] {
    return { id: this.#lease, ...this.engine.processes.own(), until_ms: nowMs + LEASE_MS };
  }

  async #mirrorIn(state: RepoState): Promise<HostSession["mirror"]> {
    const { host, ...mirror } = await mirrorOf(state, this.mirror.id);
    if (!host) throw noMirror(this.repo.slug);
    return { ...mirror, host };
  }

  async #begin(): Promise<boolean> {
    const begun = await this.engine.store.write(this.repo, async (tx) => {
      const mirror = await this.#mirrorIn(tx);
      const { lease, paused_ms = 0 } = mirror.host;
      if (paused_ms > tx.nowMs) throw rateLimited(addressOf(mirror).page, paused_ms);
      if (lease && lease.until_ms > tx.nowMs && !this.engine.processes.hasDied(lease)) return undefined;
      const next = { ...mirror, host: { ...mirror.host, lease: this.#leaseFrom(tx.nowMs) } };
      tx.rows("mirrors").put(next);
      return next;
    });
    this.mirror = begun ?? this.mirror;
    return begun !== undefined;
  }

  read<T>(work: (state: RepoState) => Promise<T>): Promise<T> {
    return this.engine.store.read(this.repo, work);
  }

  /** Runs a transaction, and stores the changes that it returns to what zz knows of the host. */
  async write(work: (tx: Transaction, host: HostRecord) => Promise<Partial<HostRecord> | undefined>): Promise<void> {
    this.mirror = await this.engine.store.write(this.repo, async (tx) => {
      const mirror = await this.#mirrorIn(tx);
      if (mirror.host.lease?.id !== this.#lease)
        throw new HostDown("mirror_busy", "Another process has taken over the sync.", "Try again: zz repo mirror");
      const next = {
        ...mirror,
        host: { ...mirror.host, lease: this.#leaseFrom(tx.nowMs), ...(await work(tx, mirror.host)) },
      };
      tx.rows("mirrors").put(next);
      return next;
    });
  }

  /** Runs one pull request's or issue's step. A refusal of it is kept for the end, so that it holds up none of the others. */
  async attempt<T>(step: () => Promise<T>): Promise<T | undefined> {
    try {
      const { lease } = this.mirror.host;
      if ((lease?.until_ms ?? 0) < this.engine.clock() + LEASE_MS / 2) await this.write(async () => undefined);
      return await step();
    } catch (error) {
      if (!(error instanceof Refusal) || error instanceof HostDown) throw error;
      this.failure ??= error;
      return undefined;
    }
  }

  /** Asks the host a question once in this session. */
  once<T>(question: string, ask: () => Promise<T>): Promise<T> {
    if (!this.#answers.has(question)) this.#answers.set(question, ask());
    return this.#answers.get(question) as Promise<T>;
  }

  account(): Promise<string> {
    return this.once("account", () => this.api.account());
  }

  mayWrite(account: string): Promise<boolean> {
    return this.once(`may write ${account}`, () => this.api.mayWrite(account));
  }

  /** The context in which zz acts for upstream: on behalf of whoever set the mirror. */
  actorIn(tx: Transaction): ActorContext {
    return { ...tx.context, agent: this.mirror.by, role: "owner" };
  }
}
