import type { Page } from "../../protocol/operations/define.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { malformed, quote, type Refusal } from "../../protocol/refusal.ts";
import type { NamePage } from "../ports/directory.ts";
import type { Match, QuestionsOf } from "../ports/questions.ts";
import type { PageBounds, StoredPage } from "../ports/storage.ts";
import type { Table, Value } from "../schema/table.ts";
import { type DocOf, TABLES, type TableName } from "../schema/tables.ts";
import type { RepoState } from "../store/repo-state.ts";
import type { Call, RepoCall } from "./call.ts";

export interface Paging {
  limit: number;
  cursor?: string | null;
}

export function badCursor(cursor: string): Refusal {
  return malformed(
    "bad_cursor",
    `${quote(cursor)} is not a cursor of this list.`,
    "Pass the next_cursor of the page before, or none.",
  );
}

export function numberCursor(cursor: Paging["cursor"], otherwise = 0): number {
  if (!cursor) return otherwise;
  if (!/^\d{1,15}$/.test(cursor)) throw badCursor(cursor);
  return Number(cursor);
}

export function nameCursor(cursor: Paging["cursor"]): string {
  if (cursor && !/^[!-~]+$/.test(cursor)) throw badCursor(cursor);
  return cursor ?? "";
}

/** The bounds of a page of at most `limit` items, for this caller. */
export function boundsOf({ engine, pageBytes = Infinity }: Call, limit: number): PageBounds {
  return { limit, bytes: Math.min(engine.limits.page_bytes, pageBytes) };
}

/**
 * Makes a page of items that are in memory already. `rows` must have been fetched with `limit + 1`, since the extra row
 * shows whether more follow. `cursorOf` gets the page's last row, and how many the page has.
 */
export function pageFrom<T>(
  rows: T[],
  { limit, bytes }: PageBounds,
  cursorOf: (last: T, count: number) => string | number,
): Page<T> {
  const items: T[] = [];
  let total = 0;
  for (const row of rows.slice(0, limit)) {
    total += Buffer.byteLength(JSON.stringify(row));
    if (total > bytes && items.length > 0) break;
    items.push(row);
  }
  return { items, next_cursor: rows.length > items.length ? String(cursorOf(items.at(-1) as T, items.length)) : null };
}

export function parsePage<T>({ texts, more }: StoredPage, cursorOf: (last: T) => string | number): Page<T> {
  const items = texts.map((text): T => JSON.parse(text));
  return { items, next_cursor: more ? String(cursorOf(items.at(-1) as T)) : null };
}

/** One of a table's questions that end in a limit, followed by its other arguments. */
type PagedQuestion<Name extends TableName> = {
  [Question in keyof QuestionsOf<Name> & string]: Required<QuestionsOf<Name>[Question]> extends [...infer Args, number]
    ? [question: Question, ...args: Args]
    : never;
}[keyof QuestionsOf<Name> & string];

/** Reads a page of a question's answer. It is for reads only, since it doesn't see a transaction's own changes. */
export function findPage<Name extends TableName>(
  { db, repo }: RepoState,
  table: Name,
  bounds: PageBounds,
  ...[question, ...args]: PagedQuestion<Name>
): Promise<StoredPage> {
  return db.rows.findPage(repo.id, table, question, args, bounds);
}

type WithSeq = { [Name in TableName]: DocOf<Name> extends { seq: number } ? Name : never }[TableName];

/** A page of a table in history order. `columns` holds the filters, where undefined means any value. */
export async function pageBySeq<Name extends WithSeq>(
  call: Call,
  { db, repo }: RepoState,
  table: Name,
  { limit, cursor, newest_first }: Paging & { newest_first?: boolean },
  columns: Record<string, Value | undefined>,
): Promise<Page<DocOf<Name>>> {
  const filters = Object.entries(columns).filter((filter): filter is [string, Value] => filter[1] !== undefined);
  const from = numberCursor(cursor, newest_first ? Number.MAX_SAFE_INTEGER : 0);
  const args = [newest_first ? "newest" : "oldest", from, Object.fromEntries(filters)];
  const stored = await db.rows.findPage(repo.id, table, "page", args, boundsOf(call, limit));
  return parsePage<DocOf<Name>>(stored, (last) => (last as { seq: number }).seq);
}

/** Like `pageBySeq`, for the two tables that can be searched. */
export async function pageMatching<Name extends "tasks" | "changesets">(
  call: Call,
  { db, repo }: RepoState,
  table: Name,
  { limit, cursor, newest_first, after }: Paging & { newest_first?: boolean; after?: number },
  match: Match,
): Promise<Page<DocOf<Name>>> {
  const from = numberCursor(cursor, after ?? (newest_first ? Number.MAX_SAFE_INTEGER : 0));
  const args = [newest_first ? "newest" : "oldest", from, match];
  const stored = await db.rows.findPage(repo.id, table, "matching", args, boundsOf(call, limit));
  return parsePage<DocOf<Name>>(stored, (last) => (last as { seq: number }).seq);
}

/** A page of a table, sorted by key. */
export async function pageByKey<Name extends TableName>(
  call: RepoCall,
  table: Name,
  { limit, cursor }: Paging,
): Promise<Page<DocOf<Name>>> {
  const stored = await call.read(({ db, repo }) =>
    db.rows.findPage(repo.id, table, "afterKey", [nameCursor(cursor)], boundsOf(call, limit)),
  );
  return parsePage<DocOf<Name>>(stored, (TABLES[table] as Table<unknown>).key);
}

/** The page to ask the directory for. It has one row more than is shown; see `pageFrom`. */
export function namePage({ limit, cursor }: Paging): NamePage {
  return { after: nameCursor(cursor), limit: limit + 1 };
}

/** A page of whole lines, which ends at `max_lines` or at its size. */
export function pageOfLines(
  call: Call,
  diff: string,
  { offset, max_lines }: { offset: number; max_lines: number },
): Output<"changeset_diff"> {
  const { bytes } = boundsOf(call, max_lines);
  const page = { start: 0, end: 0, lines: 0, bytes: 0 };
  let total_lines = 0;
  for (let start = 0; start < diff.length; total_lines++) {
    const end = diff.indexOf("\n", start) + 1 || diff.length;
    if (total_lines === offset + page.lines && page.lines < max_lines) {
      page.bytes += Buffer.byteLength(diff.slice(start, end));
      if (page.lines === 0) page.start = start;
      if (page.lines === 0 || page.bytes <= bytes) {
        page.end = end;
        page.lines++;
      }
    }
    start = end;
  }
  const next = offset + page.lines;
  return { diff: diff.slice(page.start, page.end), total_lines, next_offset: next < total_lines ? next : null };
}
