const pending = new Set<(error: Error) => void>();

// A browser has no `process`, and doesn't need this. The client is compiled without Node's types for that reason.
const host: { fetch: unknown; process?: { on?(event: "beforeExit", listener: () => void): unknown } } = globalThis;
host.process?.on?.("beforeExit", () => {
  for (const reject of pending) reject(new Error("the connection was closed"));
});

/**
 * Like `fetch`, but it fails rather than let the process end. On Node 20, a first request whose connection is closed at once
 * never settles, and a command would then exit in silence with its work undone.
 */
export const sureFetch: typeof fetch = (input, init) =>
  new Promise((resolve, reject) => {
    pending.add(reject);
    fetch(input, init)
      .then(resolve, reject)
      .finally(() => pending.delete(reject));
  });
