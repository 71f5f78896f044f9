import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import type { Value } from "../../engine/schema/table.ts";
import { unavailable } from "../../protocol/refusal.ts";
import type { Bucket } from "../bucket/bucket.ts";
import { KEEP_MS } from "../bucket/folder-state.ts";
import { inTurns } from "../bucket/in-turns.ts";
import type { Database } from "../sql/database.ts";
import { REPO_TABLE_NAMES } from "../sql/table-names.ts";
import { decodeText } from "../sql/text-escape.ts";

// A row may have 2 MB. A text that is too long for one goes to the bucket, and its row has a pointer instead: a mark, the
// text's size, and its key. No escaped text has that mark, so a user can't write a pointer.

/** No table has more than two columns that can be long. */
const LONGEST_BYTES = 900_000;
const MARK = "\u0001\u0004";
const SIZE_DIGITS = 12;
const KEY_START = MARK.length + SIZE_DIGITS;
const LONGEST_POINTER = 200;

function prefixOf(repoId: string): string {
  return `texts/${repoId}/`;
}

/** The size comes first, since SQLite knows it without reading the text. */
function isPointer(column: string): string {
  return `octet_length(${column}) <= ${LONGEST_POINTER} AND substr(${column}, 1, ${MARK.length}) = char(1, 4)`;
}

export function sizeOf(column: string): string {
  const recorded = `CAST(substr(${column}, ${MARK.length + 1}, ${SIZE_DIGITS}) AS INTEGER)`;
  return `CASE WHEN ${isPointer(column)} THEN ${recorded} ELSE octet_length(${column}) END`;
}

/** The long texts of one transaction. */
export class LongTexts {
  readonly #bucket: Bucket;
  readonly #uploads = new Map<string, Promise<void>>();

  constructor(bucket: Bucket) {
    this.#bucket = bucket;
  }

  /** Returns what a row should hold for a value. The transaction must wait for `stored` before it commits. */
  shortened(repoId: string, value: Value): Value {
    // A UTF-16 unit takes at most three bytes.
    if (typeof value !== "string" || 3 * value.length <= LONGEST_BYTES) return value;
    const bytes = Buffer.byteLength(value);
    if (bytes <= LONGEST_BYTES) return value;
    const key = `${prefixOf(repoId)}${Date.now()}-${randomUUID()}`;
    const upload = this.#bucket.put(key, Buffer.from(value));
    // A transaction that fails for another reason never waits for it.
    upload.catch(() => {});
    this.#uploads.set(key, upload);
    return MARK + String(bytes).padStart(SIZE_DIGITS, "0") + key;
  }

  async stored(): Promise<void> {
    await Promise.all(this.#uploads.values());
  }

  async #read(key: string): Promise<string> {
    await this.#uploads.get(key);
    const pieces = await this.#bucket.get(key);
    if (pieces) return text(pieces);
    throw unavailable("bucket_file_missing", `The file ${key} of ${this.#bucket.url} is missing.`, "Put it back.");
  }

  /** Gives rows their texts as they were written. */
  async restored<Row>(rows: Record<string, unknown>[]): Promise<Row[]> {
    for (const row of rows) {
      for (const column in row) {
        const value = row[column];
        if (typeof value === "string")
          row[column] = decodeText(value.startsWith(MARK) ? await this.#read(value.slice(KEY_START)) : value);
      }
    }
    return rows as Row[];
  }
}

/** Deletes the repo's long texts that no row points to, once they are older than `keepMs`. */
export async function sweepLongTexts(
  database: Database,
  bucket: Bucket,
  repoId: string,
  keepMs = KEEP_MS,
): Promise<void> {
  const prefix = prefixOf(repoId);
  const isOld = (key: string): boolean => Number.parseInt(key.slice(prefix.length), 10) <= Date.now() - keepMs;
  const unused = new Set([...(await bucket.list(prefix)).keys()].filter(isOld));
  if (unused.size === 0) return;
  await database.read(async (sql) => {
    for (const table of ["repos", "replies", ...REPO_TABLE_NAMES]) {
      for (const { name } of await sql.all<{ name: string }>(`SELECT name FROM pragma_table_info('${table}')`)) {
        const statement = `SELECT substr("${name}", ${KEY_START + 1}) AS key FROM ${table} WHERE ${isPointer(`"${name}"`)}`;
        for (const { key } of await sql.all<{ key: string }>(statement)) unused.delete(key);
      }
    }
  });
  await inTurns(unused, bucket.delete);
}
