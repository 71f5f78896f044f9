import { once } from "node:events";
import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { malformed, type Refusal } from "../../protocol/refusal.ts";
import { closeCodeOf, EVENTS_HINT, EVENTS_PATH, GOING_AWAY, subscriptionIn } from "../http/event-streams.ts";
import { followHistory } from "../http/follow-history.ts";
import { jsonRefusal, refusalOf } from "../http/replies.ts";
import type { Site } from "../http/site.ts";

const PING_EVERY_MS = 30_000;
/** With more than this unsent, the next entry is not read until the listener catches up. */
const MAX_BUFFERED_BYTES = 128 * 1024;
/** Clients are not expected to send messages. */
const MAX_INCOMING_BYTES = 1024;
const SWITCHED = 101;

function refuseUpgrade(socket: Duplex, refusal: Refusal): void {
  const { status, headers, body } = jsonRefusal(refusal);
  const lines = Object.entries({ ...headers, "content-length": Buffer.byteLength(body), connection: "close" });
  const head = [`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, ...lines.map(([name, value]) => `${name}: ${value}`)];
  socket.end(`${head.join("\r\n")}\r\n\r\n${body}`, () => socket.destroy());
}

/** Pings stop proxies from closing a quiet stream, and detect a client that disappeared without closing it. */
function keepAlive(listener: WebSocket): void {
  let gotPong = true;
  const timer = setInterval(() => {
    if (!gotPong) return listener.terminate();
    gotPong = false;
    listener.ping();
  }, PING_EVERY_MS);
  listener.on("pong", () => {
    gotPong = true;
  });
  listener.on("close", () => clearInterval(timer));
}

export interface EventStreams {
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void>;
  /** Cuts off the listeners that are still connected. */
  terminate(): void;
}

/** The WebSocket of a repo's entries. */
export function createEventStreams({ forge, identify, inFlight, log, observer }: Site): EventStreams {
  const listeners = new WebSocketServer({ noServer: true, maxPayload: MAX_INCOMING_BYTES });
  listeners.on("wsClientError", (error, socket) =>
    refuseUpgrade(socket, malformed("bad_handshake", `The WebSocket handshake failed: ${error.message}.`, EVENTS_HINT)),
  );

  async function send(
    entries: AsyncIterable<Buffer>,
    to: WebSocket,
    socket: Duplex,
    signal: AbortSignal,
  ): Promise<void> {
    for await (const json of entries) {
      if (to.readyState !== to.OPEN) return;
      to.send(json, { binary: false });
      if (to.bufferedAmount > MAX_BUFFERED_BYTES) await once(socket, "drain", { signal });
    }
  }

  return {
    async upgrade(request, socket, head) {
      socket.on("error", () => socket.destroy());
      const note = Object.assign(observer.noteOf(request), { operation: "events" });
      const startedMs = performance.now();
      let listener: WebSocket | undefined;
      try {
        await inFlight.run(socket, "abort", async (signal) => {
          const actor = await identify(request, "or cookie");
          const { repo, after } = subscriptionIn(request.url ?? "");
          note.repo = repo;
          // Check access before upgrading, so that a refusal can have an HTTP status.
          await forge.invoke("history_list", { repo, after: Number.MAX_SAFE_INTEGER }, { actor, signal });
          listeners.handleUpgrade(request, socket, head, (accepted) => {
            listener = accepted.on("error", () => accepted.terminate());
          });
          if (!listener) return;
          observer.record(request, SWITCHED, startedMs);
          observer.metrics?.streams.inc();
          listener.once("close", () => observer.metrics?.streams.dec());
          keepAlive(listener);
          const stopped = new AbortController();
          const until = AbortSignal.any([signal, stopped.signal]);
          await Promise.race([
            send(followHistory(forge, { repo, after, actor, signal: until }), listener, socket, until),
            ...(actor ? [forge.sessions.whileSignedIn(actor, until)] : []),
          ]).finally(() => stopped.abort());
        });
        listener?.close(GOING_AWAY);
      } catch (error) {
        const refusal = refusalOf(error, log, EVENTS_PATH);
        note.code = refusal.code;
        if (!listener) observer.record(request, refusal.status, startedMs);
        if (!listener) refuseUpgrade(socket, refusal);
        else listener.close(closeCodeOf(refusal), refusal.code);
      }
    },
    terminate() {
      for (const listener of listeners.clients) listener.terminate();
    },
  };
}
