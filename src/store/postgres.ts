import { setTimeout as sleep } from "node:timers/promises";
import * as pg from "pg";
import { atMost } from "../protocol/at-most.ts";
import { conflict, unavailable } from "../protocol/refusal.ts";
import { type Database, outcomeUnknown, type Sql, type Value, type Writing } from "./database.ts";
import {
  type Address,
  encodeValue,
  isDisconnection,
  parseAddress,
  SESSION_SETTINGS,
  sqlState,
  unreachable,
} from "./postgres-connection.ts";
import { createListener } from "./postgres-listener.ts";
import { sharingSnapshots } from "./shared-snapshots.ts";

/** Readers and writers each have a pool this size, so that writers waiting for a lock hold up no read. */
const POOL_CONNECTIONS = 6;
const IDLE_CONNECTION_MS = 60_000;
/** PostgreSQL ends a writer that is silent for this long, so a frozen server can't keep a repo. */
const WRITER_PAUSE_MS = 10_000;
/** Enough to get past a whole pool of dead connections. */
const ATTEMPTS = POOL_CONNECTIONS + 2;
const RETRY_PAUSE_MS = 10;
/** Statements sent ahead are held in memory until they are answered. */
const MOST_AHEAD = 256;
/** A plan made while a table was small may read all of a repo's rows to find one, so plans are made again this often. */
const FIRST_REPLAN_STATEMENTS = 500;
const MOST_REPLAN_STATEMENTS = 10_000;
/** "zz", as the first half of an advisory lock's key. The second half is the schema. */
const LOCK_CLASS = 0x7a7a;

/** A deadlock, a serialization failure, or a unique name that a rival took after it was seen to be free. */
const LOST_RACE = new Set(["40P01", "40001", "23505"]);
/** Lock waits, cancelled statements, a standby, and a lack of disk or memory: none is the caller's fault or zz's. */
const PASSING_TROUBLE = /^(55P03|57014|25006|53)/;

/** PostgreSQL had already rolled back, so even a COMMIT that meets this is known to have failed. */
const PAUSED_TOO_LONG = "25P03";

const ALREADY_FAILED = "25P02";

const BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/** Each statement must see what the lock's last holder committed, so a writer has no snapshot. */
const BEGIN_WRITE = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ${WRITER_PAUSE_MS}`;

const statements = new Map<string, { name: string; text: string }>();

function prepared(statement: string): { name: string; text: string } {
  let found = statements.get(statement);
  if (!found) {
    let count = 0;
    const text = statement.replace(/'[^']*'|\?/g, (part) => (part === "?" ? `$${++count}` : part));
    found = { name: `zz${statements.size}`, text };
    statements.set(statement, found);
  }
  return found;
}

function createPool({ config }: Address): pg.Pool {
  const pool = new pg.Pool({
    ...config,
    max: POOL_CONNECTIONS,
    pipeline: true,
    idleTimeoutMillis: IDLE_CONNECTION_MS,
    allowExitOnIdle: true,
    onConnect: async (client) => {
      // A connection that fails between queries fails the next one. Unheard, the event would end the process.
      await client.on("error", () => {}).query(SESSION_SETTINGS);
    },
  });
  return pool.on("error", () => {});
}

const plansOf = new WeakMap<pg.PoolClient, { statements: number; lifetime: number }>();

/** Counts a statement. A young connection may be on a young database, so its plans go stale sooner. */
function arePlansStale(client: pg.PoolClient): boolean {
  const plans = plansOf.get(client) ?? { statements: 0, lifetime: FIRST_REPLAN_STATEMENTS };
  const areStale = ++plans.statements > plans.lifetime;
  const lifetime = Math.min(plans.lifetime * 2, MOST_REPLAN_STATEMENTS);
  plansOf.set(client, areStale ? { statements: 0, lifetime } : plans);
  return areStale;
}

/** One try at a transaction, on one connection. */
class Attempt {
  readonly #client: pg.PoolClient;
  readonly #address: Address;
  readonly #isLast: boolean;
  #last: Promise<unknown> = Promise.resolve();
  #ended = false;
  #sentAhead = 0;
  /** Why PostgreSQL is ignoring statements, if it is. */
  #failure: unknown;
  /** Why the whole transaction must start again. Later statements fail with it, so that no savepoint can hide it. */
  spoiled: unknown;
  /** What ended the connection, if anything has. */
  lostBy: Error | undefined;

  constructor(client: pg.PoolClient, address: Address, isLast: boolean) {
    this.#client = client;
    this.#address = address;
    this.#isLast = isLast;
    client.on("error", this.#lose);
  }

  readonly #lose = (error: Error): unknown => {
    if (!this.lostBy) this.spoiled = unreachable(this.#address, error);
    this.lostBy ??= error;
    return this.spoiled;
  };

  readonly sql: Sql = {
    all: async (statement, ...values) => (await this.#run(statement, values)).rows,
    get: async (statement, ...values) => (await this.#run(statement, values)).rows[0],
    run: async (statement, ...values) => (await this.#run(statement, values)).rowCount ?? 0,
    sendAhead: (statement, ...values) => {
      const answered = this.#run(statement, values).catch(() => {});
      return ++this.#sentAhead % MOST_AHEAD === 0 ? answered : undefined;
    },
  };

  #run(statement: string, values: Value[]): Promise<pg.QueryResult> {
    if (arePlansStale(this.#client)) this.send({ text: "DISCARD PLANS" }).catch(() => {});
    const { name, text } = prepared(statement);
    return this.send({ name, text, values: values.map(encodeValue) });
  }

  /** Queries go out without waiting for those before them, and those of one tick in one packet. */
  async send(query: pg.QueryConfig): Promise<pg.QueryResult> {
    if (this.#ended) throw new Error("A statement came after its transaction had ended.");
    if (this.spoiled) throw this.spoiled;
    const { stream } = this.#client.connection;
    if (!stream.writableCorked) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    const result = this.#client.query(query).catch((error) => {
      this.#failure = this.#explain(error);
      throw this.#failure;
    });
    this.#last = result;
    return result;
  }

  /** Waits for the last statement, and fails if that did. */
  async settle(): Promise<void> {
    await this.#last;
  }

  #explain(error: Error): unknown {
    const state = sqlState(error) ?? "";
    if (state === ALREADY_FAILED) return this.#failure;
    if (isDisconnection(error)) return this.#lose(error);
    if (LOST_RACE.has(state) && !this.#isLast) this.spoiled = error;
    if (!PASSING_TROUBLE.test(state)) return error;
    return unavailable(
      "database_unavailable",
      `PostgreSQL at ${this.#address.name} can't do that now: ${error.message}.`,
      "Try again in a moment. If it lasts, see PostgreSQL's log.",
    );
  }

  async end(committed: boolean): Promise<void> {
    this.#ended = true;
    await this.settle().catch(() => {});
    let broken = this.lostBy !== undefined;
    if (!committed && !broken) {
      await this.#client.query("ROLLBACK").catch(() => {
        broken = true;
      });
    }
    this.#client.off("error", this.#lose);
    this.#client.release(broken);
  }
}

interface Facts {
  encoding: string;
  schema: number | null;
}

function schemaOf({ name }: Address, facts: Facts | undefined): number {
  if (facts?.encoding !== "UTF8") {
    throw conflict(
      "database_encoding",
      `The database at ${name} has the encoding ${facts?.encoding}, and zz needs UTF8.`,
      "Make one with: createdb --encoding UTF8 --template template0 zz",
    );
  }
  if (facts.schema === null) {
    throw conflict(
      "database_schema",
      `The database at ${name} has no schema in which this user may make tables.`,
      "Make a database that the user owns, with: createdb --owner USER zz",
    );
  }
  return facts.schema;
}

export async function openPostgres(url: string): Promise<Database> {
  const address = parseAddress(url);
  const [readers, writers] = [createPool(address), createPool(address)];
  const endPools = (): Promise<unknown> => Promise.all([readers, writers].map((pool) => pool.ending || pool.end()));

  /** Until COMMIT is sent nothing has happened, so a lost race or connection only means starting again. */
  async function transaction<T>(pool: pg.Pool, begin: string, work: (sql: Sql) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      const client = await pool.connect().catch((error) => Promise.reject(unreachable(address, error)));
      const attempt = new Attempt(client, address, tries === ATTEMPTS);
      let [committing, committed] = [false, false];
      try {
        const begun = attempt.send({ text: begin });
        // A writer may have a lock to wait for. A reader's first statement can go out with its BEGIN.
        if (pool === writers) await begun;
        else begun.catch(() => {});
        const result = await work(attempt.sql);
        await begun;
        await attempt.settle();
        committing = !attempt.spoiled;
        const { command } = await attempt.send({ text: "COMMIT" });
        // PostgreSQL answers this way, and with no error, when a statement had failed.
        if (command === "ROLLBACK") throw new Error("A transaction went on after one of its statements had failed.");
        committed = true;
        return result;
      } catch (error) {
        if (committing && pool === writers && attempt.lostBy && sqlState(attempt.lostBy) !== PAUSED_TOO_LONG) {
          listener.doubt();
          throw outcomeUnknown(address.name);
        }
        if (!attempt.spoiled || tries === ATTEMPTS) throw error;
      } finally {
        await attempt.end(committed);
      }
      await sleep(Math.random() * tries * RETRY_PAUSE_MS);
    }
  }

  // The pools would take a long wait for one of their connections to mean that PostgreSQL is out of reach.
  const [inReadersTurn, inWritersTurn] = [atMost(POOL_CONNECTIONS), atMost(POOL_CONNECTIONS)];
  const read: Database["read"] = (work) => transaction(readers, BEGIN_READ, work);
  const readTogether = sharingSnapshots(read, inReadersTurn);

  const running = new Set<Promise<unknown>>();
  let closed = false;
  async function whileOpen<T>(start: () => Promise<T>): Promise<T> {
    if (closed) throw new Error("The database is closed.");
    const result = start();
    running.add(result);
    return result.finally(() => running.delete(result));
  }

  const schema = await transaction(readers, BEGIN_READ, async (sql) => {
    const statement = `SELECT current_setting('server_encoding') AS encoding,
      (SELECT oid::int FROM pg_namespace WHERE nspname = current_schema() AND has_schema_privilege(oid, 'CREATE')) AS schema`;
    return schemaOf(address, await sql.get<Facts>(statement));
  }).catch(async (error) => {
    await endPools();
    throw error;
  });
  // Locks and channels belong to the whole database, which homes in other schemas may share.
  const beginAlone = `${BEGIN_WRITE}; SELECT pg_advisory_xact_lock(${LOCK_CLASS}, ${schema})`;
  const channel = `zz_${schema >>> 0}`;
  const listener = createListener({ address, channel });

  const writing = (sql: Sql): Writing => ({
    ...sql,
    async announce(change) {
      await sql.run("SELECT pg_notify(?, ?)", channel, listener.payloadOf(change));
    },
  });

  return {
    dialect: { name: "postgres", text: 'TEXT COLLATE "C"', forUpdate: "FOR UPDATE" },
    description: `PostgreSQL at ${address.name}`,
    read: (work) => whileOpen(() => readTogether(work)),
    readAside: (work) => whileOpen(() => inReadersTurn(() => read(work))),
    write(work, options) {
      const begin = options?.locksItsRows ? BEGIN_WRITE : beginAlone;
      return whileOpen(() => inWritersTurn(() => transaction(writers, begin, (sql) => work(writing(sql)))));
    },
    listen: (onChange) => whileOpen(() => listener.listen(onChange)),
    async close() {
      closed = true;
      await Promise.allSettled(running);
      await listener.close();
      await endPools();
    },
  };
}
