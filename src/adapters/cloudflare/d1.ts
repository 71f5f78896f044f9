import type { D1Database, D1PreparedStatement, D1Result } from "@cloudflare/workers-types";
import pLimit from "p-limit";
import { type Refusal, unavailable } from "../../protocol/refusal.ts";
import type { Bucket } from "../bucket/bucket.ts";
import type { Database, Parameter, Sql, WritingSql } from "../sql/database.ts";
import { migrate } from "../sql/migrations.ts";
import { KEY_TRIES } from "../sql/writer.ts";
import { cloudflareDatabase, readingWith } from "./database.ts";
import { LongTexts } from "./long-texts.ts";
import { messageOf, overPlatformLimit } from "./platform-limits.ts";
import { prepared } from "./statements.ts";

/** D1 has every table that a repo has, and these. `listeners` says which tokens may be waiting in which repos. */
const OWN_TABLES = [
  "CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)",
  "CREATE TABLE IF NOT EXISTS turn (id INTEGER PRIMARY KEY, count INTEGER NOT NULL)",
  "INSERT OR IGNORE INTO turn (id, count) VALUES (1, 0)",
  "CREATE TABLE IF NOT EXISTS listeners (token TEXT NOT NULL, repo_id TEXT NOT NULL, PRIMARY KEY (token, repo_id))",
];

/** Fails, and so undoes its batch, if another write has been made since the count was read. */
const TAKE_TURN = "UPDATE turn SET count = CASE WHEN count = ? THEN count + 1 END";
const LOST_RACE = /turn\.count|UNIQUE constraint failed/;

type Row = Record<string, unknown>;

function unanswered(error: unknown, mayHaveWritten: boolean): Refusal {
  const cause = `D1 did not answer: ${messageOf(error)}`;
  return mayHaveWritten
    ? unavailable(
        "outcome_unknown",
        `${cause} The write may or may not have happened.`,
        "Repeat the request with the same Idempotency-Key.",
      )
    : unavailable("database_unavailable", cause, "Try again in a moment.");
}

/** Runs statements as one transaction. Cloudflare counts that as one query. */
export function runBatch(
  d1: D1Database,
  statements: D1PreparedStatement[],
  { writes }: { writes: boolean },
): Promise<D1Result<Row>[]> {
  return d1.batch<Row>(statements).catch((error: unknown) => {
    throw overPlatformLimit(error) ?? (messageOf(error).includes("SQLITE_") ? error : unanswered(error, writes));
  });
}

/**
 * D1 as a database. It has no transactions but batches, so a write reads first, and then sends its changes together, on
 * condition that no other was made meanwhile. A write therefore doesn't see its own changes, and `run` returns zero.
 */
export function openD1(d1: D1Database, bucket: Bucket): Database {
  // Writes of this process would only make each other lose.
  const oneAtATime = pLimit(1);
  const texts = new LongTexts(bucket);

  function bound(given: string, parameters: readonly Parameter[]): D1PreparedStatement {
    const [statement, values] = prepared(given, parameters);
    return d1.prepare(statement).bind(...values);
  }

  /** Statements that are asked together go as one batch, and see one snapshot. */
  function reading(): Sql {
    let next: { statements: D1PreparedStatement[]; results: Promise<D1Result<Row>[]> } | undefined;
    async function all<Found>(statement: string, ...values: Parameter[]): Promise<Found[]> {
      if (!next) {
        const statements: D1PreparedStatement[] = [];
        const results = Promise.resolve().then(() => {
          next = undefined;
          return runBatch(d1, statements, { writes: false });
        });
        next = { statements, results };
      }
      const at = next.statements.push(bound(statement, values)) - 1;
      return texts.restored((await next.results)[at]?.results ?? []);
    }
    return readingWith(all);
  }

  async function attempt<T>(work: (sql: WritingSql) => Promise<T>, takesTurn: boolean): Promise<T> {
    const [sql, changes] = [reading(), [] as D1PreparedStatement[]];
    // It is asked first, so nothing that the work reads is older.
    const turn = takesTurn ? await sql.get<{ count: number }>("SELECT count FROM turn") : undefined;
    const sendAhead = (statement: string, ...values: Parameter[]): undefined =>
      void changes.push(bound(statement, values));
    const result = await work({
      ...sql,
      sendAhead,
      run: async (...statement) => sendAhead(...statement) ?? 0,
      announce() {},
    });
    if (changes.length > 0)
      await runBatch(d1, turn ? [bound(TAKE_TURN, [turn.count]), ...changes] : changes, { writes: true });
    return result;
  }

  async function write<T>(work: (sql: WritingSql) => Promise<T>, takesTurn: boolean): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await attempt(work, takesTurn);
      } catch (error) {
        if (!LOST_RACE.test(messageOf(error)) || tries === KEY_TRIES) throw error;
      }
    }
  }

  return cloudflareDatabase(
    "D1",
    (work) => work(reading()),
    (work, options) => (options?.locksItsRows ? write(work, false) : oneAtATime(() => write(work, true))),
  );
}

export async function migrateD1(d1: D1Database, database: Database): Promise<void> {
  await runBatch(
    d1,
    OWN_TABLES.map((statement) => d1.prepare(statement)),
    { writes: true },
  );
  await migrate(database, { hasHistories: false });
}
