import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as pg from "pg";
import type { Change } from "./database.ts";
import { type Address, unreachable } from "./postgres-connection.ts";

/** PostgreSQL refuses a payload of this size. */
const PAYLOAD_BYTES = 8_000;
/** A listener never writes, so only asking shows that its connection has silently gone. */
const HEARTBEAT_MS = 5_000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2_000;

type Payload = [sender: string, repoId?: string, topics?: string[]];

/** Carries changes between processes, by LISTEN and NOTIFY. */
export interface Listener {
  payloadOf(change: Change): string;
  listen(onChange: (change?: Change) => void): Promise<void>;
  /** For when this process can't tell whether its own commit happened, and so has told nobody here. */
  doubt(): void;
  close(): Promise<void>;
}

export function createListener({ address, channel }: { address: Address; channel: string }): Listener {
  const closer = new AbortController();
  const { signal } = closer;
  let sender = randomUUID();
  let report: (change?: Change) => void = () => {};
  let current: pg.Client | undefined;

  function hear({ payload = "" }: pg.Notification): void {
    let change: Change | undefined;
    try {
      const [from, repoId, topics] = JSON.parse(payload) as Payload;
      if (from === sender) return;
      if (repoId) change = { repoId, topics: new Set(topics) };
    } catch {
      // Not zz's own words, such as a NOTIFY by hand: anything may have changed.
    }
    report(change);
  }

  /** Resolves once it is listening, with a promise of the connection's end. */
  async function connect(): Promise<{ ended: Promise<void> }> {
    const client = new pg.Client({ ...address.config, query_timeout: HEARTBEAT_MS });
    current = client;
    const drop = (): void => void client.connection.stream.destroy();
    const ended = new Promise<void>((resolve) => client.once("end", resolve));
    client.on("error", drop).on("notification", hear);
    try {
      await client.connect();
      await client.query(`LISTEN ${channel}`);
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
      // What was announced meanwhile is lost.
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
      // A first failure is like any later one: whoever waits is woken once there is a connection.
      const first = await connect().catch(() => undefined);
      void stayConnected(first?.ended ?? Promise.resolve());
    },
    doubt() {
      // The commit may yet happen, and under a new name its announcement is heard as another's.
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
