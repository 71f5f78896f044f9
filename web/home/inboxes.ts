import { type UseQueryResult, useQueries } from "@tanstack/react-query";
import type { Output } from "../../src/client/index.ts";
import { client } from "../data/client.ts";
import { liveKey } from "../data/operations.ts";

/** The most repos that get a WebSocket. The others are polled. */
export const MOST_FOLLOWED = 12;
export const POLL_SECONDS = 30;
const AT_ONCE = 4;

const queues: Promise<unknown>[] = Array(AT_ONCE).fill(Promise.resolve());

/** Limits concurrent inbox reads, so that hundreds of them don't delay a request that the user is waiting for. */
function withConcurrencyLimit<T>(read: () => Promise<T>): Promise<T> {
  const result = (queues.shift() as Promise<unknown>).then(read);
  queues.push(result.catch(() => {}));
  return result;
}

/** Each repo's inbox, in the order given. */
export function useInboxes(repos: string[]): UseQueryResult<Output<"inbox_get">>[] {
  return useQueries({
    queries: repos.map((repo) => ({
      queryKey: [...liveKey(repo), "inbox_get", { repo }],
      queryFn: ({ signal }: { signal: AbortSignal }) =>
        withConcurrencyLimit(() => {
          signal.throwIfAborted();
          return client.call("inbox_get", { repo }, { signal });
        }),
      // Poll even a repo that has a WebSocket, since a pause can end without an entry. Poll in hidden tabs too, to keep
      // the count in the title current.
      refetchInterval: POLL_SECONDS * 1_000,
      refetchIntervalInBackground: true,
    })),
  });
}
