import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { unavailable } from "../../protocol/refusal.ts";
import { jsonRefusal, sendReply } from "../http/replies.ts";
import type { Site } from "../http/site.ts";

/** File descriptors that connections may not take, for the database, git and its pipes. */
const MOST_RESERVED = 1_024;
const WARN_EVERY_MS = 10_000;
/** How long a connection that is over the limit has to send its request, and hear why it is refused. */
const SURPLUS_MS = 5_000;

/** The most files that this process may have open, or undefined if there is no limit. */
export function openFileLimit(): number | undefined {
  const report = process.report.getReport() as { userLimits?: { open_files?: { soft: number | "unlimited" } } };
  return Number(report.userLimits?.open_files?.soft) || undefined;
}

export interface ConnectionLimit {
  /** Refuses a request whose connection is over the limit, and returns whether it did. */
  turnsAway(request: IncomingMessage, response: ServerResponse): boolean;
}

/**
 * Keeps connections from using up the file descriptors. Otherwise Node would reset new ones without a word, and the
 * requests that it had accepted would fail wherever they next opened a file.
 */
export function limitConnections(server: Server, { log, observer }: Site, openFiles?: number): ConnectionLimit {
  if (openFiles === undefined) return { turnsAway: () => false };
  const reserved = Math.min(MOST_RESERVED, Math.ceil(openFiles / 2));
  const most = openFiles - reserved;
  const surplus = new WeakSet<Socket>();
  const hint = "Try again later, or have the operator raise the server's limit on open files: see `ulimit -n`.";
  const message = `The server has ${most} connections, which is all that its limit of ${openFiles} open files allows.`;
  const refusal = unavailable("too_many_connections", message, hint);
  let open = 0;
  let warnedAtMs = Number.NEGATIVE_INFINITY;

  function warn(): void {
    if (performance.now() - warnedAtMs < WARN_EVERY_MS) return;
    warnedAtMs = performance.now();
    log?.warn?.({ connections: most, open_files: openFiles }, "refusing connections: raise the limit on open files");
  }

  function onClose(): void {
    open--;
  }

  // A refusal takes a descriptor too. Past a quarter of the reserve, Node closes new connections unanswered.
  server.maxConnections = most + Math.ceil(reserved / 4);
  server.on("drop", warn).on("connection", (socket: Socket) => {
    if (open < most) {
      open++;
      socket.on("close", onClose);
      return;
    }
    warn();
    surplus.add(socket);
    const timer = setTimeout(() => socket.destroy(), SURPLUS_MS);
    socket.on("close", () => clearTimeout(timer));
  });

  return {
    turnsAway(request, response) {
      if (!surplus.has(request.socket)) return false;
      observer.noteOf(request).code = refusal.code;
      response.setHeader("connection", "close");
      sendReply(response, jsonRefusal(refusal));
      return true;
    },
  };
}
