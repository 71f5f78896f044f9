import { closeSync, existsSync, type FSWatcher, openSync, watch, writeSync } from "node:fs";
import { setTimeout as sleep, setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { Value } from "../../engine/schema/table.ts";
import { unavailable } from "../../protocol/refusal.ts";
import { type Database, SQLITE_DIALECT, type Sql, type WritingSql } from "../sql/database.ts";
import { KEY_TRIES, Writer } from "../sql/writer.ts";
import { isBusy, isKeyTaken, SqliteConnection } from "./connection.ts";
import { escapeStoredText } from "./upgrade.ts";

/** SQLite's busy timeout blocks the event loop, so it is short. `retryWhileBusy` does the long wait. */
const BLOCKING_WAIT_MS = 2;
const LOCK_WAIT_MS = 60_000;
const LONGEST_PAUSE_MS = 25;
const TRUNCATE_WAL_TRIES = 80;
/** Used only where the system has no file watches left. */
const FALLBACK_POLL_MS = 250;
/** Most commits rewrite the same few pages, so a longer WAL copies each into the database less often. */
const CHECKPOINT_PAGES = 10_000;
/** SQLite's default of 2 MB is too small to hold the indexes that most commands use. */
const CACHE_KIB = 16_000;

async function retryWhileBusy<T>(attempt: () => T | Promise<T>): Promise<T> {
  const giveUpAt = Date.now() + LOCK_WAIT_MS;
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (!isBusy(error)) throw error;
      if (Date.now() > giveUpAt) {
        throw unavailable(
          "database_locked",
          "Another process has kept zz's database locked for a minute.",
          "End that process, then try again.",
        );
      }
      await sleep(Math.random() * Math.min(2 ** tries, LONGEST_PAUSE_MS));
    }
  }
}

async function readAside<T>(file: string, work: (sql: Sql) => Promise<T>): Promise<T> {
  const connection = new SqliteConnection(file, { readOnly: true, lockWaitMs: BLOCKING_WAIT_MS });
  async function all<Row>(text: string, ...values: Value[]): Promise<Row[]> {
    await yieldToEventLoop();
    return retryWhileBusy(() => connection.all<Row>(text, ...values));
  }
  try {
    connection.exec("BEGIN");
    return await work({
      all,
      get: async <Row>(text: string, ...values: Value[]) => (await all<Row>(text, ...values))[0],
      run: async (text, ...values) => connection.run(text, ...(values as Value[])),
    });
  } finally {
    connection.close();
  }
}

export async function openSqlite(file: string): Promise<Database> {
  // Closing any descriptor of a file ends all of the process's locks on it, including those of its other threads.
  if (!existsSync(file)) closeSync(openSync(file, "a", 0o600));
  const connection = new SqliteConnection(file, { lockWaitMs: BLOCKING_WAIT_MS });
  try {
    await retryWhileBusy(() => {
      connection.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;
        PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES}; PRAGMA cache_size = -${CACHE_KIB}`);
      escapeStoredText(connection);
    });
  } catch (error) {
    connection.close();
    throw error;
  }

  // A writer touches this file after each commit, and other processes watch it. Watching the WAL would not work,
  // because it changes before the commit is visible.
  const signalFile = `${file}-bell`;
  closeSync(openSync(signalFile, "a", 0o600));
  const signalFd = openSync(signalFile, "r+");
  let watcher: FSWatcher | undefined;
  let poller: NodeJS.Timeout | undefined;

  const sql: Sql = {
    all: async <Row>(text: string, ...values: Value[]) => connection.all<Row>(text, ...values),
    get: async <Row>(text: string, ...values: Value[]) => connection.get<Row>(text, ...values),
    run: async (text, ...values) => connection.run(text, ...(values as Value[])),
  };

  /** There is one connection, so transactions run one at a time. */
  let lastQueued: Promise<unknown> = Promise.resolve();
  function serialize<T>(work: () => T | Promise<T>): Promise<T> {
    const result = lastQueued.then(work);
    lastQueued = result.catch(() => {});
    return result;
  }

  async function transaction<T>(begin: string, work: () => Promise<T>): Promise<T> {
    connection.run(begin);
    try {
      const result = await work();
      connection.run("COMMIT");
      return result;
    } catch (error) {
      if (connection.isInTransaction) connection.run("ROLLBACK");
      throw error;
    }
  }

  async function write<T>(work: (sql: WritingSql) => Promise<T>): Promise<{ result: T; announced: boolean }> {
    for (let tries = 1; ; tries++) {
      const writer = new Writer(connection);
      try {
        const result = await transaction("BEGIN IMMEDIATE", () => work(writer.sql).finally(() => writer.check()));
        return { result, announced: writer.hasAnnounced };
      } catch (error) {
        if (!isKeyTaken(error) || tries === KEY_TRIES) throw error;
      }
    }
  }

  /** The WAL holds old versions of pages, and can be truncated only while no reader is using them. */
  async function truncateWal(): Promise<boolean> {
    for (let tries = 0; tries < TRUNCATE_WAL_TRIES; tries++) {
      const outcome = await serialize(() => connection.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)"));
      if (outcome?.busy === 0) return true;
      await sleep(LONGEST_PAUSE_MS);
    }
    return false;
  }

  function checkpoint(mode: "NOOP" | "PASSIVE"): Promise<{ log: number; checkpointed: number } | undefined> {
    return serialize(() => (connection.isOpen ? connection.get(`PRAGMA wal_checkpoint(${mode})`) : undefined));
  }

  return {
    dialect: SQLITE_DIALECT,
    description: `SQLite at ${file}`,
    read: (work) => retryWhileBusy(() => serialize(() => transaction("BEGIN", () => work(sql)))),
    readAside: (work) => readAside(file, work),
    readLatest: (work) => retryWhileBusy(() => serialize(() => work(sql))),
    async write(work) {
      const { result, announced } = await retryWhileBusy(() => serialize(() => write(work)));
      try {
        if (announced) writeSync(signalFd, "!", 0);
      } catch {
        // The write is already durable. Waiters in other processes will see it at the next signal, or when they time
        // out.
      }
      return result;
    },
    log: {
      async pagesToCopy() {
        const { log = 0, checkpointed = 0 } = (await checkpoint("NOOP")) ?? {};
        return log - checkpointed;
      },
      copy: async () => void (await checkpoint("PASSIVE")),
    },
    scrub: () =>
      retryWhileBusy(() =>
        serialize(() => {
          // The copy that VACUUM makes may be larger than the memory.
          connection.exec("PRAGMA temp_store = FILE");
          try {
            connection.exec("VACUUM");
          } finally {
            connection.exec("PRAGMA temp_store = MEMORY");
          }
        }),
      ).then(truncateWal),
    async listen(onChange) {
      // `data_version` changes only when another connection commits, so this process ignores its own signals.
      const version = (): Promise<unknown> =>
        retryWhileBusy(() =>
          serialize(
            () => connection.isOpen && connection.get<{ data_version: number }>("PRAGMA data_version")?.data_version,
          ),
        );
      let seen: unknown;
      const check = async (): Promise<void> => {
        const now = await version().catch(() => undefined);
        if (now === seen || !connection.isOpen) return;
        seen = now;
        onChange();
      };
      const poll = (): void => {
        poller ??= setInterval(check, FALLBACK_POLL_MS).unref();
      };
      try {
        watcher = watch(signalFile, { persistent: false }, check).on("error", poll);
      } catch {
        poll();
      }
      seen = await version();
    },
    close: () =>
      serialize(() => {
        watcher?.close();
        clearInterval(poller);
        if (connection.isOpen) closeSync(signalFd);
        connection.close();
      }),
  };
}
