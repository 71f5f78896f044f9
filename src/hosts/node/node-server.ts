import { once } from "node:events";
import { createServer, IncomingMessage, type RequestListener, type Server } from "node:http";
import { type AddressInfo, isIPv6, type Server as NetServer } from "node:net";
import { conflict, forbidden, malformed, quote } from "../../protocol/refusal.ts";

const HEADERS_TIMEOUT_MS = 60_000;
/** Longer than common proxies keep an idle connection, so that they never reuse one as it closes. */
const KEEP_ALIVE_MS = 75_000;
/** How long a client may stall while sending its request or reading the reply. */
const STALL_MS = 300_000;
/** Large enough for thousands of agents to connect at once. */
const BACKLOG = 4_096;

/**
 * Node hands every request with an Upgrade header to the WebSocket listener. Java's client and `curl --http2` offer
 * h2c on ordinary requests, and those must be served as if they had not.
 */
class Incoming extends IncomingMessage {
  declare offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}

/** Node's server, with no limit on how long a wait or a push may take while its peer is alive. */
export function createNodeServer(serve: RequestListener): Server {
  const options = {
    IncomingMessage: Incoming,
    requestTimeout: 0,
    headersTimeout: HEADERS_TIMEOUT_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
    keepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE_MS,
  };
  return createServer(options, (request, response) => {
    response.on("timeout", () => {
      if (!request.complete || response.writableLength > 0) response.destroy();
    });
    serve(request, response);
  }).setTimeout(STALL_MS);
}

function listenRefusal(error: NodeJS.ErrnoException, host: string, port: number): Error {
  const otherPort = "Choose another with `zz serve --port N`, or let zz pick one with `--port 0`.";
  if (error.code === "EADDRINUSE") return conflict("port_in_use", `Port ${port} on ${host} is in use.`, otherPort);
  if (error.code === "EACCES") return forbidden("port_forbidden", `You may not listen on port ${port}.`, otherPort);
  return malformed(
    "cannot_listen",
    `Can't listen on ${quote(host)}: ${error.code ?? error.message}.`,
    "Give one of this machine's addresses, as in `zz serve --host 127.0.0.1`.",
  );
}

/** Starts listening, and returns a URL at which this machine can reach the server. */
export async function listen(server: NetServer, host: string, port: number): Promise<string> {
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), "listening");
  } catch (error) {
    throw listenRefusal(error as NodeJS.ErrnoException, host, port);
  }
  const reachable = host === "0.0.0.0" ? "127.0.0.1" : host === "::" ? "::1" : host;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${(server.address() as AddressInfo).port}`;
}
