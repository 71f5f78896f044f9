import { groupBy } from "../protocol/groups.ts";
import type { Row } from "./item.ts";

const TASK_NUMBER = /^(?:\*\*)?(T\d{2,}[a-z]?)[.*]*\s/;

function numberOf({ key, description }: Row): string | undefined {
  return key.startsWith("text-") ? TASK_NUMBER.exec(description)?.[1]?.toLowerCase() : undefined;
}

/**
 * Makes spec-kit's number, such as T004, the key of its item, so that the item can be reworded. An item whose number
 * occurs twice keeps the key that was made from its text.
 */
export function keyedByNumber(rows: Row[]): Row[] {
  const rowsByName = groupBy(rows, (row) => numberOf(row) ?? row.key);
  const newKeys = new Map<string, string>();
  for (const row of rows) {
    const number = numberOf(row);
    if (number && rowsByName.get(number)?.length === 1) newKeys.set(row.key, number);
  }
  return rows.map((row) => {
    const key = newKeys.get(row.key);
    // An open item below a ticked one lists that item's key among its former keys.
    const parentKeys = (row.formerly ?? []).flatMap((former) => newKeys.get(former.key) ?? []);
    if (!key && parentKeys.length === 0) return row;
    const added = [...(key ? [row.key] : []), ...parentKeys].map((former) => ({ key: former }));
    return {
      ...row,
      key: key ?? row.key,
      after: row.after.filter((name) => name !== key),
      formerly: [...added, ...(row.formerly ?? [])],
    };
  });
}
