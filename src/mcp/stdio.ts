import { setImmediate as nextTurn } from "node:timers/promises";
import { serveStdio as serveConnection } from "@modelcontextprotocol/server/stdio";
import { LineTransport } from "./line-transport.ts";
import type { Scope } from "./scope.ts";
import { createMcpServer } from "./server.ts";
import { createSession } from "./session.ts";

/** Claims are released on exit, so this matters only if the process is killed or its machine sleeps. */
const LEASE_SECONDS = 120;

export interface StdioOptions {
  signal: AbortSignal;
  /** The longest message. */
  bodyBytes: number;
  /** Called for input that is not a valid MCP message. */
  onError(error: Error): void;
}

/** Serves one client until it closes standard input, or `signal` is aborted. */
export async function serveStdio(scope: Scope, { signal, bodyBytes, onError }: StdioOptions): Promise<void> {
  const session = createSession(LEASE_SECONDS);
  const transport = new LineTransport(process.stdin, process.stdout, bodyBytes);
  // The SDK tells from the first message which revision the client speaks.
  const server = serveConnection(() => createMcpServer(scope, session), { transport, onerror: onError });
  await new Promise<void>((resolve) => {
    void transport.inputEnded.then(resolve);
    signal.addEventListener("abort", () => resolve());
  });
  // The SDK starts a call, and later sends its reply, asynchronously. Yield to the event loop so that neither is cut
  // off.
  await nextTurn();
  await session.end();
  await nextTurn();
  await server.close();
  process.stdin.destroy();
}
