import type { MessagePort } from "node:worker_threads";
import type { CacheAccess, Held } from "../adapters/bucket/cache.ts";
import { errorOf, type Failure, failureOf } from "./failures.ts";

// Lets the second thread use the serving thread's cache, so that a repo is on the disk once.

type Request = { id: number; method: keyof CacheAccess; args: unknown[] };
type Reply = { id: number; result: unknown } | { id: number; failure: Failure };

export function serveCache(cache: CacheAccess, port: MessagePort): void {
  const tickets = new Set<number>();
  port.on("message", async ({ id, method, args }: Request) => {
    try {
      if (method === "release") tickets.delete(args[0] as number);
      const result = await (cache[method] as (...args: unknown[]) => Promise<unknown>)(...args);
      if (method === "hold") tickets.add((result as Held).ticket);
      port.postMessage({ id, result } satisfies Reply);
    } catch (error) {
      port.postMessage({ id, failure: failureOf(error) } satisfies Reply);
    }
  });
  // A thread that dies releases nothing.
  port.once("close", () => Promise.all([...tickets].map((ticket) => cache.release(ticket))));
}

export function cacheAt(port: MessagePort): CacheAccess {
  const waiting = new Map<number, (reply: Reply) => void>();
  let lastId = 0;
  port.on("message", (reply: Reply) => waiting.get(reply.id)?.(reply));
  async function call(method: keyof CacheAccess, args: unknown[]): Promise<unknown> {
    const id = ++lastId;
    port.postMessage({ id, method, args } satisfies Request);
    const reply = await new Promise<Reply>((resolve) => waiting.set(id, resolve));
    waiting.delete(id);
    if ("failure" in reply) throw errorOf(reply.failure);
    return reply.result;
  }
  return new Proxy({} as CacheAccess, {
    get:
      (_, method) =>
      (...args: unknown[]) =>
        call(method as keyof CacheAccess, args),
  });
}
