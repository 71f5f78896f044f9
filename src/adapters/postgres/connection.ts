import * as pg from "pg";
import type { Value } from "../../engine/schema/table.ts";
import { type Refusal, unavailable } from "../../protocol/refusal.ts";
import type { Parameter } from "../sql/database.ts";
import { decodeText, encodeText } from "../sql/text-escape.ts";
import { parseUrl } from "./url.ts";

const CONNECT_WAIT_MS = 10_000;
const LOCK_WAIT_MS = 30_000;
/** Longer than any wait for a lock, so only a connection that has gone silent reaches it. */
const ANSWER_WAIT_MS = LOCK_WAIT_MS + 15_000;
const KEEP_ALIVE_SECONDS = 10;
/** An idle reader blocks only vacuuming and migrations, so it may stay idle for longer than a writer. */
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

export function encodeValue(value: Value): Value {
  // Every numeric column is an integer, but a time computed from fractional seconds may not be.
  if (typeof value === "number") return Math.ceil(value);
  return typeof value === "string" ? encodeText(value) : null;
}

const [TEXT_TYPE, INT8_TYPE] = [pg.types.builtins.TEXT, pg.types.builtins.INT8];
const ARRAY_HEADER_BYTES = 20;

/**
 * Writes an array of texts or of whole numbers in PostgreSQL's binary format. The driver would write it as text, in
 * which every quote of a JSON document has to be escaped here and parsed there.
 */
function encodeArray(given: readonly Value[]): Buffer {
  const values = given.map(encodeValue);
  const sizeOf = (value: Value): number =>
    typeof value === "string" ? Buffer.byteLength(value) : value === null ? 0 : 8;
  const bytes = Buffer.allocUnsafe(values.reduce<number>((sum, value) => sum + 4 + sizeOf(value), ARRAY_HEADER_BYTES));
  // The header: one dimension, whether there are nulls, the elements' type, their number, and the first index.
  const header = [
    1,
    Number(values.includes(null)),
    values.some((value) => typeof value === "number") ? INT8_TYPE : TEXT_TYPE,
    values.length,
    1,
  ];
  let at = header.reduce((offset, word) => bytes.writeInt32BE(word, offset), 0);
  for (const value of values) {
    if (typeof value === "number") at = bytes.writeBigInt64BE(BigInt(value), bytes.writeInt32BE(8, at));
    else if (value === null) at = bytes.writeInt32BE(-1, at);
    else {
      const size = bytes.write(value, at + 4);
      at = bytes.writeInt32BE(size, at) + size;
    }
  }
  return bytes;
}

export function encodeParameter(value: Parameter): Value | Buffer {
  return typeof value === "object" && value !== null ? encodeArray(value) : encodeValue(value);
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

/** The ways to connect that a URL allows, in the order in which to try them. */
export function addressesOf(url: string): Address[] {
  return parseUrl(url, process.env).map((way) => {
    const config: pg.ClientConfig = {
      fallback_application_name: "zz",
      connectionTimeoutMillis: CONNECT_WAIT_MS,
      query_timeout: ANSWER_WAIT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_SECONDS * 1000,
      types,
      ...way,
    };
    const { host, port, database } = new pg.Client(config);
    return { config, name: `${host}:${port}/${database ?? ""}` };
  });
}

/** Returns the SQLSTATE code, if the error came from PostgreSQL itself. */
export function sqlState(error: unknown): string | undefined {
  return error instanceof pg.DatabaseError ? error.code : undefined;
}

/** Whether a failed query also lost its connection, through a network error, a shutdown or an idle timeout. */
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
    hintFor(`${code} ${message}`),
  );
}

function hintFor(cause: string): string {
  if (/does not support SSL/.test(cause)) return "Turn TLS on there, or take sslmode out of the URL.";
  if (/ALTNAME/.test(cause)) return "Use the name that its certificate has, or sslmode=verify-ca.";
  if (/CERT|UNABLE_TO_VERIFY/.test(cause))
    return "Add sslrootcert=FILE to the URL, with the certificate of its authority.";
  if (/^28/.test(cause)) return "Check the user and the password in the URL, and the server's pg_hba.conf.";
  return "Check the database's URL, and that it is up (`pg_isready`), then try again.";
}
