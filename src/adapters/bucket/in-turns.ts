import pLimit from "p-limit";

const TRANSFERS_AT_ONCE = 8;

/** Like `Promise.all` on a few items at a time, but it lets the others end before it throws. */
export async function inTurns<Item, Result>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(TRANSFERS_AT_ONCE);
  const failures: unknown[] = [];
  const attempt = (item: Item): Promise<unknown> | undefined =>
    failures.length > 0 ? undefined : work(item).catch((error) => failures.push(error));
  const results = await limit.map([...items], attempt);
  if (failures.length > 0) throw failures[0];
  return results as Result[];
}
