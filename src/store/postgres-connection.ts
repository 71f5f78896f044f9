import * as pg from "pg";
import { malformed, type Refusal, unavailable } from "../protocol/refusal.ts";
import type { Value } from "./database.ts";

const CONNECT_WAIT_MS = 10_000;
const LOCK_WAIT_MS = 30_000;
/** Longer than any wait for a lock, so only a connection that has gone silent reaches it. */
const ANSWER_WAIT_MS = LOCK_WAIT_MS + 15_000;
const KEEP_ALIVE_SECONDS = 10;
/** A reader holds up only vacuuming and migrations, so it may pause for longer than a writer. */
const READER_PAUSE_MS = 600_000;
const NO_SUCH_DATABASE = "3D000";

/** Run on each new connection. */
export const SESSION_SETTINGS = `
  SET client_encoding = 'UTF8';
  SET lock_timeout = ${LOCK_WAIT_MS};
  SET idle_in_transaction_session_timeout = ${READER_PAUSE_MS};
  SET tcp_keepalives_idle = ${KEEP_ALIVE_SECONDS};
  SET tcp_keepalives_interval = ${KEEP_ALIVE_SECONDS};
  SET tcp_keepalives_count = 3;
  -- A statement keeps its plan, and one made while a table was small must not go on scanning it.
  SET enable_seqscan = off;
  SET jit = off;
  -- Every other value is at least as durable as a local flush, and is the operator's choice.
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;

// PostgreSQL's text can't hold NUL. This escape keeps both order and prefixes, so queries answer as SQLite's do.
const [NUL, ESCAPE] = ["\u0000", "\u0001"];
const [ESCAPED_NUL, ESCAPED_ESCAPE] = ["\u0001\u0002", "\u0001\u0003"];

export function encodeValue(value: Value): Value {
  // Every numeric column is whole, and a time made from fractional seconds need not be.
  if (typeof value === "number") return Math.ceil(value);
  return value?.replaceAll(ESCAPE, ESCAPED_ESCAPE).replaceAll(NUL, ESCAPED_NUL) ?? null;
}

function decodeText(text: string): string {
  return text.includes(ESCAPE) ? text.replaceAll(ESCAPED_NUL, NUL).replaceAll(ESCAPED_ESCAPE, ESCAPE) : text;
}

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);
types.setTypeParser(pg.types.builtins.TEXT, decodeText);

export interface Address {
  config: pg.ClientConfig;
  /** Host, port and database: never the password. */
  name: string;
}

export function parseAddress(url: string): Address {
  const config: pg.ClientConfig = {
    connectionString: url,
    fallback_application_name: "zz",
    connectionTimeoutMillis: CONNECT_WAIT_MS,
    query_timeout: ANSWER_WAIT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_SECONDS * 1000,
    types,
  };
  let cause = "is not a PostgreSQL URL";
  // A later @ means a password with a bare / ? or #, parts of which would be taken for names, and shown.
  if (/^postgres(ql)?:\/\/[^/?#]*([/?][^@#]*)?$/.test(url)) {
    try {
      const { host, port, database } = new pg.Client(config);
      return { config, name: `${host}:${port}/${database ?? ""}` };
    } catch (error) {
      const { path } = error as NodeJS.ErrnoException;
      if (path) cause = `names the file ${path}, which can't be read`;
    }
  }
  throw malformed(
    "bad_database_url",
    `The database's address ${cause}.`,
    "Write it as postgres://USER:PASSWORD@HOST:5432/NAME, and percent-encode any @ / ? or # inside a part.",
  );
}

/** PostgreSQL's five-character code, if it was PostgreSQL that said no. */
export function sqlState(error: unknown): string | undefined {
  return error instanceof pg.DatabaseError ? error.code : undefined;
}

/** Whether a failed query also ended its connection: by the network, a shutdown, or a pause that was too long. */
export function isDisconnection(error: unknown): boolean {
  return /^(08|57P|25P03)/.test(sqlState(error) ?? "08");
}

export function unreachable({ name }: Address, error: unknown): Refusal {
  if (sqlState(error) === NO_SUCH_DATABASE) {
    return unavailable(
      "database_missing",
      `PostgreSQL is up, but the database ${name} does not exist.`,
      "Check its name in the URL, or make it on that server: createdb --encoding UTF8 --template template0 NAME",
    );
  }
  const { message, code } = error as NodeJS.ErrnoException;
  return unavailable(
    "database_unreachable",
    `Can't reach PostgreSQL at ${name}: ${message || code}.`,
    "Check the database's URL, and that it is up (`pg_isready`), then try again.",
  );
}
