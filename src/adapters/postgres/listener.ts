import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as pg from "pg";
import type { Change } from "../../engine/ports/storage.ts";
import { type Address, unreachable } from "./connection.ts";
import { LISTENERS_LOCK } from "./in-use.ts";

/** PostgreSQL refuses a payload of this size. */
const PAYLOAD_BYTES = 8_000;
/** A listening connection sends nothing, so only a heartbeat query can detect that it was silently dropped. */
const HEARTBEAT_MS = 5_000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2_000;

type Payload = [sender: string, repoId?: string, topics?: string[]];

/** Carries changes between processes, by LISTEN and NOTIFY. */
export interface Listener {
  payloadOf(change: Change): string;
  listen(onChange: (change?: Change) => void): Promise<void>;
  /**
   * Call this when a commit's outcome is unknown. It wakes this process's waiters, which were not notified of the
   * commit.
   */
  reportUncertainCommit(): void;
  close(): Promise<void>;
}

export function createListener({ address, channel }: { address: Address; channel: string }): Listener {
  const closer = new AbortController();
  const { signal } = closer;
  let sender = randomUUID();
  let report: (change?: Change) => void = () => {};
  let current: pg.Client | undefined;

  function onNotification({ payload = "" }: pg.Notification): void {
    let change: Change | undefined;
    try {
      const [from, repoId, topics] = JSON.parse(payload) as Payload;
      if (from === sender) return;
      if (repoId) change = { repoId, topics: new Set(topics) };
    } catch {
      // The payload is not zz's, as with a manual NOTIFY. Assume that anything may have changed.
    }
    report(change);
  }

  /** Resolves once the connection is listening. `ended` resolves when the connection closes. */
  async function connect(): Promise<{ ended: Promise<void> }> {
    const client = new pg.Client({ ...address.config, query_timeout: HEARTBEAT_MS });
    current = client;
    const drop = (): void => void client.connection.stream.destroy();
    const ended = new Promise<void>((resolve) => client.once("end", resolve));
    client.on("error", drop).on("notification", onNotification);
    try {
      await client.connect();
      await client.query(`LISTEN ${channel}; SELECT pg_advisory_lock_shared(${LISTENERS_LOCK})`);
    } catch (error) {
      drop();
      throw unreachable(address, error);
    }
    let beat: Promise<unknown> = Promise.resolve();
    const heartbeat = setInterval(() => {
      beat = beat.then(() => client.query("SELECT 1")).catch(drop);
    }, HEARTBEAT_MS).unref();
    return { ended: ended.then(() => clearInterval(heartbeat)) };
  }

  async function stayConnected(first: Promise<unknown>): Promise<void> {
    await first;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
      const connection = await connect().catch(() => undefined);
      if (!connection) continue;
      // Notifications sent while disconnected are lost, so wake every waiter.
      report();
      await connection.ended;
      pauseMs = FIRST_PAUSE_MS;
    }
  }

  return {
    payloadOf({ repoId, topics }) {
      const whole = JSON.stringify([sender, repoId, [...topics]]);
      return Buffer.byteLength(whole) < PAYLOAD_BYTES ? whole : JSON.stringify([sender]);
    },
    async listen(onChange) {
      report = onChange;
      // A failed first connection is retried like any other, and waiters are woken once it succeeds.
      const first = await connect().catch(() => undefined);
      void stayConnected(first?.ended ?? Promise.resolve());
    },
    reportUncertainCommit() {
      // The commit may still happen. With a new sender id, its notification is not ignored as this process's own.
      sender = randomUUID();
      report();
    },
    async close() {
      closer.abort();
      void current?.end();
      current?.connection.stream.destroy();
    },
  };
}
