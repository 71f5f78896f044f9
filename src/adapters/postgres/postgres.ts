import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import * as pg from "pg";
import { conflict, unavailable } from "../../protocol/refusal.ts";
import { type Database, outcomeUnknown, type Parameter, runAhead, type Sql, type WritingSql } from "../sql/database.ts";
import { NOW_MS } from "./clock.ts";
import {
  type Address,
  addressesOf,
  encodeParameter,
  isDisconnection,
  SESSION_SETTINGS,
  sqlState,
  unreachable,
} from "./connection.ts";
import { createListener } from "./listener.ts";
import { scrubTables } from "./scrub.ts";
import { sharingSnapshots } from "./shared-snapshots.ts";

/** Readers and writers each have a pool this size, so that writers waiting for a lock hold up no read. */
const POOL_CONNECTIONS = 6;
/** Nearly every request starts with a read that has no snapshot, which must not wait behind slower reads. */
const LATEST_CONNECTIONS = 2;
const IDLE_CONNECTION_MS = 60_000;
/** PostgreSQL disconnects a writer that is idle for this long, so a frozen server can't keep a repo locked. */
const WRITER_PAUSE_MS = 10_000;
/** Enough to get past a whole pool of dead connections. */
const ATTEMPTS = POOL_CONNECTIONS + 2;
const RETRY_PAUSE_MS = 10;
/** Pipelined statements are held in memory until they are answered. */
const MAX_UNANSWERED_STATEMENTS = 256;
/** A plan made while a table was small may read all of a repo's rows to find one, so plans are made again this often. */
const FIRST_REPLAN_STATEMENTS = 500;
const MAX_REPLAN_STATEMENTS = 10_000;
/** "zz", as the first half of an advisory lock's key. The second half is the schema. */
const LOCK_CLASS = 0x7a7a;

/** A deadlock, a serialization failure, or a unique key that another transaction took after this one checked it. */
const LOST_RACE = new Set(["40P01", "40001", "23505"]);
/**
 * Lock timeouts, cancelled statements, a read-only standby, and a lack of disk or memory. A later retry may succeed.
 */
const TRANSIENT_ERROR = /^(55P03|57014|25006|53)/;

/** The idle-in-transaction timeout. PostgreSQL has rolled back, so a COMMIT that gets this error definitely failed. */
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

function createPool({ config }: Address, max: number): pg.Pool {
  const pool = new pg.Pool({
    ...config,
    max,
    pipeline: true,
    idleTimeoutMillis: IDLE_CONNECTION_MS,
    allowExitOnIdle: true,
    onConnect: async (client) => {
      // Without an error listener, a connection that fails between queries would crash the process. Its next query
      // fails instead.
      await client.on("error", () => {}).query(SESSION_SETTINGS);
    },
  });
  return pool.on("error", () => {});
}

const plansOf = new WeakMap<pg.PoolClient, { statements: number; lifetime: number }>();

/**
 * Counts a statement, and returns whether to discard the connection's plans. A new connection replans sooner, because
 * its database may be new and growing fast.
 */
function arePlansStale(client: pg.PoolClient): boolean {
  const plans = plansOf.get(client) ?? { statements: 0, lifetime: FIRST_REPLAN_STATEMENTS };
  const areStale = ++plans.statements > plans.lifetime;
  const lifetime = Math.min(plans.lifetime * 2, MAX_REPLAN_STATEMENTS);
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
  /** The error that aborted the transaction. PostgreSQL ignores later statements until a rollback. */
  #failure: unknown;
  /** The error that requires retrying the whole transaction. Later statements throw it, so that nothing can hide it. */
  retryCause: unknown;
  /** What ended the connection, if anything has. */
  connectionError: Error | undefined;

  constructor(client: pg.PoolClient, address: Address, isLast: boolean) {
    this.#client = client;
    this.#address = address;
    this.#isLast = isLast;
    client.on("error", this.#lose);
  }

  readonly #lose = (error: Error): unknown => {
    if (!this.connectionError) this.retryCause = unreachable(this.#address, error);
    this.connectionError ??= error;
    return this.retryCause;
  };

  readonly sql: Sql = {
    takesArrays: true,
    all: async (statement, ...values) => (await this.#run(statement, values)).rows,
    get: async (statement, ...values) => (await this.#run(statement, values)).rows[0],
    run: async (statement, ...values) => (await this.#run(statement, values)).rowCount ?? 0,
    sendAhead: (statement, ...values) => {
      const answered = this.#run(statement, values).catch(() => {});
      return ++this.#sentAhead % MAX_UNANSWERED_STATEMENTS === 0 ? answered : undefined;
    },
  };

  #run(statement: string, values: Parameter[]): Promise<pg.QueryResult> {
    if (arePlansStale(this.#client)) this.send({ text: "DISCARD PLANS" }).catch(() => {});
    const { name, text } = prepared(statement);
    return this.send({ name, text, values: values.map(encodeParameter) });
  }

  /**
   * Pipelines a query without waiting for earlier ones. Queries sent in the same tick share one write to the socket.
   */
  async send(query: pg.QueryConfig): Promise<pg.QueryResult> {
    if (this.#ended) throw new Error("A statement came after its transaction had ended.");
    if (this.retryCause) throw this.retryCause;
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

  /** Sends COMMIT without waiting for the statements before it, and throws the first failure among them. */
  async commit(): Promise<void> {
    const { command } = await this.send({ text: "COMMIT" });
    // PostgreSQL answers this way, and with no error, when a statement had failed.
    if (command === "ROLLBACK") throw this.#failure;
  }

  #explain(error: Error): unknown {
    const state = sqlState(error) ?? "";
    if (state === ALREADY_FAILED) return this.#failure;
    if (isDisconnection(error)) return this.#lose(error);
    if (LOST_RACE.has(state) && !this.#isLast) this.retryCause = error;
    if (!TRANSIENT_ERROR.test(state)) return error;
    return unavailable(
      "database_unavailable",
      `PostgreSQL at ${this.#address.name} can't do that now: ${error.message}.`,
      "Try again in a moment. If it lasts, see PostgreSQL's log.",
    );
  }

  async end(committed: boolean): Promise<void> {
    this.#ended = true;
    await this.#last.catch(() => {});
    let broken = this.connectionError !== undefined;
    if (!committed && !broken) {
      await this.#client.query("ROLLBACK").catch(() => {
        broken = true;
      });
    }
    this.#client.off("error", this.#lose);
    this.#client.release(broken);
  }
}

interface DatabaseFacts {
  encoding: string;
  is_standby: boolean;
  schema: number | null;
}

function schemaOf({ name }: Address, facts: DatabaseFacts | undefined): number {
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

/** Says only that one way of connecting is not offered, which is less use than what any other attempt says. */
const WAY_NOT_OFFERED = /does not support SSL|no encryption|SSL off/;

/** Keeps to the first way of connecting that works. */
export async function openPostgres(url: string): Promise<Database> {
  const addresses = addressesOf(url);
  const failures: Error[] = [];
  const silent = new Set<string>();
  for (const address of addresses) {
    try {
      if (!silent.has(address.name))
        return await openAt(
          address,
          addresses.some(({ name }) => name !== address.name),
        );
    } catch (error) {
      failures.push(error as Error);
      if (/timeout/.test((error as Error).message)) silent.add(address.name);
    }
  }
  throw failures.find(({ message }) => !WAY_NOT_OFFERED.test(message)) ?? failures[0];
}

async function openAt(address: Address, skipsStandby: boolean): Promise<Database> {
  const [readers, writers] = [createPool(address, POOL_CONNECTIONS), createPool(address, POOL_CONNECTIONS)];
  const latest = createPool(address, LATEST_CONNECTIONS);
  const endPools = (): Promise<unknown> =>
    Promise.all([readers, writers, latest].map((pool) => pool.ending || pool.end()));

  /**
   * Runs a transaction. Nothing takes effect before COMMIT is sent, so until then a lost race or connection is retried.
   */
  async function transaction<T>(pool: pg.Pool, begin: string | undefined, work: (sql: Sql) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      const client = await pool.connect().catch((error) => Promise.reject(unreachable(address, error)));
      const attempt = new Attempt(client, address, tries === ATTEMPTS);
      let [committing, committed] = [false, false];
      try {
        const begun = begin ? attempt.send({ text: begin }) : undefined;
        // Unless BEGIN has a lock to wait for, the first statement goes out with it.
        if (begin?.includes("advisory")) await begun;
        else begun?.catch(() => {});
        const result = await work(attempt.sql);
        await begun;
        committing = !attempt.retryCause;
        if (begin) await attempt.commit();
        committed = true;
        return result;
      } catch (error) {
        if (
          committing &&
          pool === writers &&
          attempt.connectionError &&
          sqlState(attempt.connectionError) !== PAUSED_TOO_LONG
        ) {
          listener.reportUncertainCommit();
          throw outcomeUnknown(address.name);
        }
        if (!attempt.retryCause || tries === ATTEMPTS) throw error;
      } finally {
        await attempt.end(committed || !begin);
      }
      await sleep(Math.random() * tries * RETRY_PAUSE_MS);
    }
  }

  // Queue here and not in the pools, which would report a long wait for a connection as a failure to connect.
  const [limitReaders, limitWriters] = [pLimit(POOL_CONNECTIONS), pLimit(POOL_CONNECTIONS)];
  const limitLatest = pLimit(LATEST_CONNECTIONS);
  const read: Database["read"] = (work) => transaction(readers, BEGIN_READ, work);
  const readTogether = sharingSnapshots(read, limitReaders);

  const running = new Set<Promise<unknown>>();
  let closed = false;
  async function whileOpen<T>(start: () => Promise<T>): Promise<T> {
    if (closed) throw new Error("The database is closed.");
    const result = start();
    running.add(result);
    return result.finally(() => running.delete(result));
  }

  const schema = await transaction(readers, BEGIN_READ, async (sql) => {
    const statement = `SELECT current_setting('server_encoding') AS encoding, pg_is_in_recovery() AS is_standby,
      (SELECT oid::int FROM pg_namespace WHERE nspname = current_schema() AND has_schema_privilege(oid, 'CREATE')) AS schema`;
    const facts = await sql.get<DatabaseFacts>(statement);
    if (skipsStandby && facts?.is_standby) throw unreachable(address, new Error("it is a standby"));
    return schemaOf(address, facts);
  }).catch(async (error) => {
    await endPools();
    throw error;
  });
  // Locks and channels belong to the whole database, which homes in other schemas may share.
  const beginExclusive = `${BEGIN_WRITE}; SELECT pg_advisory_xact_lock(${LOCK_CLASS}, ${schema})`;
  const channel = `zz_${schema >>> 0}`;
  const listener = createListener({ address, channel });

  const writing = (sql: Sql): WritingSql => ({
    ...sql,
    announce: (change) => void runAhead(sql, "SELECT pg_notify(?, ?)", channel, listener.payloadOf(change)),
  });

  return {
    dialect: { name: "postgres", text: 'TEXT COLLATE "C"', forUpdate: "FOR UPDATE", nowMs: NOW_MS },
    description: `PostgreSQL at ${address.name}`,
    read: (work) => whileOpen(() => readTogether(work)),
    readLatest: (work) => whileOpen(() => limitLatest(() => transaction(latest, undefined, work))),
    readAside: (work) => whileOpen(() => limitReaders(() => read(work))),
    write(work, options) {
      const begin = options?.locksItsRows ? BEGIN_WRITE : beginExclusive;
      return whileOpen(() => limitWriters(() => transaction(writers, begin, (sql) => work(writing(sql)))));
    },
    scrub: (tables) =>
      whileOpen(() => limitWriters(() => transaction(writers, undefined, (sql) => scrubTables(sql, tables)))),
    listen: (onChange) => whileOpen(() => listener.listen(onChange)),
    async close() {
      closed = true;
      await Promise.allSettled(running);
      await listener.close();
      await endPools();
    },
  };
}
