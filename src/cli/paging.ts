import type { Command } from "commander";
import type { Page } from "../protocol/operations/define.ts";
import { dim, shellWord, type Text } from "../terminal/text.ts";
import { parseCount } from "./arguments.ts";
import type { Output } from "./output.ts";

const DEFAULT_ITEMS = 50;
const MAX_PAGE_ITEMS = 1_000;

export interface PageOptions {
  limit?: number;
  cursor?: string;
  all?: boolean;
}

export function paged(command: Command): Command {
  return command
    .option("--limit <n>", `show at most this many (default: ${DEFAULT_ITEMS})`, parseCount)
    .option("--cursor <cursor>", "go on from where an earlier list stopped")
    .option("--all", "show every one, however many");
}

/** Prints as much of a list as the options ask for, and says how to get the rest. */
export async function showList<T>(
  output: Output,
  options: PageOptions,
  read: (paging: { limit: number; cursor: string | null }) => Promise<Page<T>>,
  lines: (items: T[]) => readonly Text[],
): Promise<void> {
  const wanted = options.all ? Number.POSITIVE_INFINITY : (options.limit ?? DEFAULT_ITEMS);
  const items: T[] = [];
  let cursor = options.cursor ?? null;
  do {
    const page: Page<T> = await read({ limit: Math.min(wanted - items.length, MAX_PAGE_ITEMS), cursor });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor !== null && items.length < wanted);
  const more = cursor === null ? [] : [dim(`There are more: add --all, or --cursor=${shellWord(cursor)}`)];
  output.result({ items, next_cursor: cursor }, () => [...lines(items), ...more]);
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
