import { type Database, type Parameter, SQLITE_DIALECT, type Sql } from "../sql/database.ts";
import { sizeOf } from "./long-texts.ts";
import { MOST_PARAMETERS } from "./statements.ts";

// What D1 and a Durable Object's SQLite have in common.

export function readingWith(all: Sql["all"]): Sql {
  return {
    mostParameters: MOST_PARAMETERS,
    sizeOf,
    all,
    get: async <Row>(statement: string, ...values: Parameter[]) => (await all<Row>(statement, ...values))[0],
    run: () => Promise.reject(new Error("A read transaction can't write.")),
  };
}

export function cloudflareDatabase(description: string, read: Database["read"], write: Database["write"]): Database {
  return {
    dialect: SQLITE_DIALECT,
    description,
    read,
    readLatest: read,
    write,
    // Cloudflare keeps every version for thirty days.
    scrub: async () => false,
    // An object makes all the commits that its own waiters wait for.
    listen: async () => {},
    close: async () => {},
  };
}
