import { yieldToEventLoop } from "../sleep.ts";

/**
 * Lets concurrent callers share one query. While a round is under way, new callers gather for the next one, so each
 * caller's answer comes from a query that started after its call.
 */
export function sharingRounds<Item, Result>(ask: (items: Item[]) => Promise<Result>): (item: Item) => Promise<Result> {
  let last: Promise<unknown> = Promise.resolve();
  let next: { items: Item[]; result: Promise<Result> } | undefined;
  return (item) => {
    if (!next) {
      const items: Item[] = [];
      const start = (): Promise<Result> => {
        next = undefined;
        return ask(items);
      };
      // The other requests that arrive in this turn of the event loop join the round too.
      next = { items, result: last.then(yieldToEventLoop, yieldToEventLoop).then(start) };
      last = next.result;
    }
    next.items.push(item);
    return next.result;
  };
}
