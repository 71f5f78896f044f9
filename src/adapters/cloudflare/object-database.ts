import type { DurableObjectStorage } from "@cloudflare/workers-types";
import type { Value } from "../../engine/schema/table.ts";
import type { Bucket } from "../bucket/bucket.ts";
import { type Database, type Parameter, SQLITE_DIALECT, type Sql, type WritingSql } from "../sql/database.ts";
import { type Connection, KEY_TRIES, Writer } from "../sql/writer.ts";
import { LongTexts, sizeOf } from "./long-texts.ts";
import { messageOf, overPlatformLimit } from "./platform-limits.ts";
import { ReadWriteLock } from "./read-write-lock.ts";
import { MOST_PARAMETERS, prepared } from "./statements.ts";

type Row = Record<string, unknown>;
/** Runs a statement now. */
type Exec = (statement: string, ...values: Parameter[]) => Row[] | Promise<Row[]>;

function reading(exec: Exec, texts: LongTexts): Sql {
  const all: Sql["all"] = async (statement, ...values) => texts.restored(await exec(statement, ...values));
  return {
    mostParameters: MOST_PARAMETERS,
    sizeOf,
    all,
    get: async <Found>(statement: string, ...values: Parameter[]) => (await all<Found>(statement, ...values))[0],
    run: () => Promise.reject(new Error("A read transaction can't write.")),
  };
}

/**
 * A Durable Object's SQLite. It has one connection and no snapshots, so a write waits for the reads before it. While a
 * write runs, the object gets no event but those that the write itself has asked for.
 */
export function openObjectDatabase(storage: DurableObjectStorage, bucket: Bucket, repoId: string): Database {
  const lock = new ReadWriteLock();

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

  const read: Database["read"] = (work) => lock.read(() => work(readOnly));
  return {
    dialect: SQLITE_DIALECT,
    description: "a Durable Object",
    read,
    readLatest: read,
    write: (work) =>
      lock.write(async () => {
        for (let tries = 1; ; tries++) {
          try {
            return await attempt(work);
          } catch (error) {
            if (!messageOf(error).includes("UNIQUE constraint failed") || tries === KEY_TRIES) throw error;
          }
        }
      }),
    // Cloudflare keeps every version for thirty days.
    scrub: async () => false,
    // No other process can reach it.
    listen: async () => {},
    close: async () => {},
  };
}
