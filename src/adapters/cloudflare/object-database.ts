import type { DurableObjectStorage } from "@cloudflare/workers-types";
import pLimit from "p-limit";
import type { Value } from "../../engine/schema/table.ts";
import type { Bucket } from "../bucket/bucket.ts";
import type { Database, Parameter, Sql, WritingSql } from "../sql/database.ts";
import { type Connection, KEY_TRIES, Writer } from "../sql/writer.ts";
import { cloudflareDatabase, readingWith } from "./database.ts";
import { LongTexts } from "./long-texts.ts";
import { messageOf, overPlatformLimit } from "./platform-limits.ts";
import { ReadWriteLock } from "./read-write-lock.ts";
import { prepared } from "./statements.ts";

type Row = Record<string, unknown>;
/** Runs a statement now. */
type Exec = (statement: string, ...values: Parameter[]) => Row[] | Promise<Row[]>;

function reading(exec: Exec, texts: LongTexts): Sql {
  return readingWith(async (statement, ...values) => texts.restored(await exec(statement, ...values)));
}

/** Two ways into one SQLite, for different tables. It has one connection, and no snapshots. */
export interface ObjectDatabases {
  /** A write waits for the reads before it, however long they take. */
  engine: Database;
  /**
   * The git service calls the catalog while the engine waits for the service, so this one never waits for the engine's
   * reads. Its own transactions must await nothing else.
   */
  catalog: Database;
}

/** While a write runs, the object gets no event but those that the write itself has asked for. */
export function openObjectDatabases(storage: DurableObjectStorage, bucket: Bucket, repoId: string): ObjectDatabases {
  const [lock, oneAtATime] = [new ReadWriteLock(), pLimit(1)];

  function exec(statement: string, values: Value[]): Row[] {
    try {
      return storage.sql.exec(statement, ...values).toArray();
    } catch (error) {
      throw overPlatformLimit(error) ?? error;
    }
  }

  const readOnly = reading((statement, ...values) => exec(...prepared(statement, values)), new LongTexts(bucket));

  function connectionFor(texts: LongTexts): Connection {
    function all<Found>(given: string, ...parameters: Value[]): Found[] {
      const [statement, values] = prepared(given, parameters);
      const isQuery = statement.startsWith("SELECT");
      return exec(statement, isQuery ? values : values.map((value) => texts.shortened(repoId, value))) as Found[];
    }
    return {
      all,
      get: <Found>(statement: string, ...values: Value[]) => all<Found>(statement, ...values)[0],
      run: (statement, ...values) => all(statement, ...values).length,
    };
  }

  function attempt<T>(work: (sql: WritingSql) => Promise<T>): Promise<T> {
    return storage.transaction(async () => {
      const texts = new LongTexts(bucket);
      const writer = new Writer(connectionFor(texts));
      const { all, run, sendAhead, announce } = writer.sql;
      async function counted(statement: string, ...values: Parameter[]): Promise<number> {
        const [, [row]] = await Promise.all([
          run(statement, ...values),
          all<{ total: number }>("SELECT changes() AS total"),
        ]);
        return row?.total ?? 0;
      }
      const result = await work({ ...reading(all<Row>, texts), run: counted, sendAhead, announce }).finally(() =>
        writer.check(),
      );
      await texts.stored();
      return result;
    });
  }

  async function commit<T>(work: (sql: WritingSql) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await oneAtATime(() => attempt(work));
      } catch (error) {
        if (!messageOf(error).includes("UNIQUE constraint failed") || tries === KEY_TRIES) throw error;
      }
    }
  }

  return {
    engine: cloudflareDatabase(
      "a Durable Object",
      (work) => lock.read(() => work(readOnly)),
      (work) => lock.write(() => commit(work)),
    ),
    catalog: cloudflareDatabase("a Durable Object", (work) => oneAtATime(() => work(readOnly)), commit),
  };
}
