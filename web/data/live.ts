import { useEffect, useSyncExternalStore } from "react";
import { BASE_URL, cache, client, isRefusal } from "./client.ts";
import { liveKey } from "./operations.ts";

/** A busy repo is read again no more often than this. */
const REFRESH_PAUSE_MS = 400;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 10_000;

const dropped = new Set<object>();
const watchers = new Set<() => void>();

function setDisconnected(follower: object, isDisconnected: boolean): void {
  if (isDisconnected) dropped.add(follower);
  else dropped.delete(follower);
  for (const watcher of watchers) watcher();
}

function watch(watcher: () => void): () => void {
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

export function useIsDisconnected(): boolean {
  return useSyncExternalStore(watch, () => dropped.size > 0);
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * Returns a function that refetches all of a repo's queries. Calls made during a refetch are coalesced into one more
 * round.
 */
function refresherOf(repo: string): () => Promise<void> {
  const reads = { queryKey: liveKey(repo) };
  let [isStale, isRunning] = [false, false];
  return async () => {
    isStale = true;
    if (isRunning) return;
    for (isRunning = true; isStale; await pause(REFRESH_PAUSE_MS)) {
      // A query that is already running may have missed the new entry, so do another round after it.
      isStale = cache.isFetching(reads) > 0;
      await cache.invalidateQueries(reads, { cancelRefetch: false });
    }
    isRunning = false;
  };
}

/** Resolves when the connection ends. */
async function listen(repo: string, signal: AbortSignal, onOpen: () => void, onEntry: () => void): Promise<void> {
  const { seq } = await client.call("repo_status", { repo }, { signal });
  signal.throwIfAborted();
  const query = new URLSearchParams({ repo, after: String(seq) });
  const socket = new WebSocket(`${BASE_URL.replace(/^http/, "ws")}/api/v1/events?${query}`);
  const close = (): void => socket.close();
  signal.addEventListener("abort", close);
  socket.addEventListener("open", onOpen);
  socket.addEventListener("message", onEntry);
  await new Promise((resolve) => socket.addEventListener("close", resolve));
  signal.removeEventListener("abort", close);
}

async function follow(repo: string, signal: AbortSignal): Promise<void> {
  const refresh = refresherOf(repo);
  let retryMs = FIRST_RETRY_MS;
  function onOpen(): void {
    retryMs = FIRST_RETRY_MS;
    setDisconnected(signal, false);
    void refresh();
  }
  while (!signal.aborted) {
    const error = await listen(repo, signal, onOpen, refresh).catch((thrown: unknown) => thrown);
    // The user has lost access. Refetching makes the page's own queries show that.
    if (isRefusal(error, "missing") || isRefusal(error, "unauthenticated")) {
      void cache.invalidateQueries();
      break;
    }
    setDisconnected(signal, !signal.aborted);
    await pause(retryMs);
    retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS);
  }
  setDisconnected(signal, false);
}

/** Keeps every read of a repo current for as long as the component is shown. */
export function useLive(repo: string): void {
  useEffect(() => {
    const leaving = new AbortController();
    void follow(repo, leaving.signal);
    return () => {
      leaving.abort();
      setDisconnected(leaving.signal, false);
    };
  }, [repo]);
}
