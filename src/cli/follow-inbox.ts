import { createHash } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, LONG_WAIT_SECONDS } from "../client/client.ts";
import type { Need } from "../protocol/nouns/need.ts";
import type { Refusal } from "../protocol/refusal.ts";
import { withRetries } from "../worker/retry.ts";

/** A pause before the inbox is read again, so that a burst of entries and the merge queue's reaction can finish. */
const SETTLE_MS = 250;

interface InboxOptions {
  client: Client;
  repo: string;
  home: string;
  /**
   * Identifies this listener. Each listener in a home has its own record of the notifications that it has delivered.
   */
  listener: unknown;
  signal: AbortSignal;
  onReady(): void;
  onRetry(refusal: Refusal): void;
  /** Delivers one notification, and returns whether that worked. A failed one is retried after the next entry. */
  deliver(need: Need): Promise<boolean>;
}

async function saveDelivered(file: string, keys: string[]): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(`${file}.${process.pid}`, JSON.stringify(keys));
  await rename(`${file}.${process.pid}`, file);
}

/** Delivers each item of a repo's inbox once, even across restarts, until `signal` is aborted. */
export async function followInbox({
  client,
  repo,
  home,
  listener,
  signal,
  onReady,
  onRetry,
  deliver,
}: InboxOptions): Promise<never> {
  const name = createHash("sha256")
    .update(JSON.stringify([listener, repo]))
    .digest("hex")
    .slice(0, 16);
  const file = join(home, "state", "notified", `${name}.json`);
  let delivered: string[] = await readFile(file, "utf8")
    .then(JSON.parse)
    .catch(() => []);
  const retrying = <T>(action: () => Promise<T>): Promise<T> =>
    withRetries(action, { tries: Number.POSITIVE_INFINITY, signal, onRetry });
  let after: number | undefined;
  for (;;) {
    const { seq, items } = await retrying(() => client.call("inbox_get", { repo, after }, { signal }));
    if (after === undefined) onReady();
    after = seq;
    const known = new Set(delivered);
    const now: string[] = [];
    for (const need of items) if (known.has(need.key) || (await deliver(need))) now.push(need.key);
    if (now.join() !== delivered.join()) await saveDelivered(file, now);
    delivered = now;
    await retrying(() =>
      client.call("history_list", { repo, after: seq, limit: 1, wait_seconds: LONG_WAIT_SECONDS }, { signal }),
    );
    await sleep(SETTLE_MS, undefined, { signal });
  }
}
