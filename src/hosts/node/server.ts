import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { getRequestListener, RequestError } from "@hono/node-server";
import { Hono } from "hono";
import { malformed } from "../../protocol/refusal.ts";
import type { Forge } from "../forge.ts";
import { createApp } from "../http/app.ts";
import { createIdentify } from "../http/callers.ts";
import type { Exchange } from "../http/exchange.ts";
import { createInFlight } from "../http/in-flight.ts";
import type { Log } from "../http/log.ts";
import { createObserver } from "../http/observer.ts";
import { isPlainHost, plainOperationOf, serveOperation } from "../http/operations.ts";
import type { Provider } from "../http/provider.ts";
import { createRateLimiter, DEFAULT_RATE_PER_SECOND } from "../http/rate-limit.ts";
import { jsonRefusal, refusalOf, responseOf } from "../http/replies.ts";
import type { Site } from "../http/site.ts";
import { limitConnections } from "./connection-limit.ts";
import { createEventStreams } from "./events.ts";
import { gitRoutes } from "./git-http.ts";
import { lfsRoutes } from "./lfs-http.ts";
import { createMetrics } from "./metrics.ts";
import { createNodeServer, listen } from "./node-server.ts";
import type { PeerAddress } from "./peers.ts";
import { createTurns } from "./turns.ts";
import { builtWebFiles } from "./web-files.ts";

const GRACE_MS = 10_000;
const SWEEP_EVERY_MS = 20;

export interface StartOptions {
  forge: Forge;
  host: string;
  /** 0 picks a free one. */
  port: number;
  /** The URL that clients use, if the server is behind a proxy. */
  publicUrl?: string;
  /** Where the other servers of a bucket reach this one. */
  peerAddress?: PeerAddress;
  /** Requests a second for each token; 0 is off. */
  rateLimit?: number;
  /** The OpenID provider for signing in with a browser. Sign-in links work with or without one. */
  provider?: Provider;
  log?: Log;
  /** How many files this process may have open. Connections may take most of them, and never all. */
  openFiles?: number;
  /** How long a shutdown lets requests finish. */
  graceMs?: number;
}

export interface RunningServer {
  url: string;
  peerAddress?: string;
  /** Aborts long polls and lets other requests finish, while new ones get 503. The forge is left open. */
  close(): Promise<void>;
}

/**
 * Applies changes to `--oidc-allow` since the last start: people removed from it lose access, and people added back
 * regain it.
 */
export async function applyAllowList({
  forge,
  provider,
  log,
}: Pick<StartOptions, "forge" | "provider" | "log">): Promise<void> {
  const outcome = provider && (await forge.sessions.followAllowList(provider.allowed));
  if (outcome && Object.values(outcome).flat().length > 0) log?.warn?.({ ...outcome }, "--oidc-allow has changed");
}

export async function startServer(options: StartOptions): Promise<RunningServer> {
  const { forge, log, rateLimit = DEFAULT_RATE_PER_SECOND, graceMs = GRACE_MS } = options;
  const publicUrl = options.publicUrl?.replace(/\/+$/, "");
  await applyAllowList(options);
  const observer = createObserver(log, createMetrics(forge));
  const stopWatching = forge.watch(observer.recordEvent);
  const baseUrlOf: Site["baseUrlOf"] = ({ headers: { host = "" } }) =>
    publicUrl ?? (isPlainHost(host) ? `http://${host}` : url);
  const admit = createRateLimiter({ perSecond: rateLimit });
  const identify = createIdentify({ forge, baseUrlOf, admit, observer });
  const inFlight = createInFlight();
  const peers = forge.fleet && new (await import("./peers.ts")).Peers(forge, forge.fleet, inFlight, log);
  const site: Site = {
    forge: peers ? { ...forge, invoke: peers.invoke } : forge,
    serverId: forge.fleet?.id,
    passOn:
      peers &&
      ((id, request, response, signal) =>
        peers.passOnTo(id, request as IncomingMessage, response as ServerResponse, signal)),
    webFiles: builtWebFiles,
    log,
    observer,
    admit,
    provider: options.provider,
    identify,
    inFlight,
    turnOf: createTurns(),
    baseUrlOf,
  };

  function handleRoutingError(error: unknown): Response {
    const refusal =
      error instanceof RequestError
        ? malformed("bad_request", "The request's URL or Host header is not valid.", `Send it to ${publicUrl ?? url}.`)
        : refusalOf(error, log, "routing");
    return responseOf(jsonRefusal(refusal));
  }

  const events = createEventStreams(site);
  const gitSite = { ...site, forge, peers };
  const git = new Hono<Exchange>().route("/", gitRoutes(gitSite)).route("/", lfsRoutes(gitSite));
  // Health probes often speak HTTP/1.0, which has no Host header.
  const route = getRequestListener(createApp(site, git).fetch, {
    errorHandler: handleRoutingError,
    hostname: "localhost",
  });
  const serve: RequestListener = (request, response) => {
    observer.follow(request, response);
    if (connections.turnsAway(request, response)) return;
    const operation = plainOperationOf(request);
    void (operation ? serveOperation(site, operation, request, response) : route(request, response));
  };
  const server = createNodeServer(serve);
  const connections = limitConnections(server, site, options.openFiles);
  server.on("upgrade", events.upgrade);
  const url: string = await listen(server, options.host, options.port);
  server.on("error", (error) => log?.error({ err: error }, "could not accept a connection"));
  const peerAddress = await peers?.start(options.host, options.peerAddress, serve).catch(async (error) => {
    await close();
    throw error;
  });

  async function close(): Promise<void> {
    let cutOff: NodeJS.Timeout | undefined;
    const overdue = new Promise((resolve) => {
      cutOff = setTimeout(resolve, graceMs);
    });
    // Keep listening meanwhile, so that a load balancer gets 503 and sends its requests elsewhere.
    const idle = Promise.all([site.inFlight.stop(), peers?.leave()]);
    await Promise.race([idle, overdue]);
    const closed = new Promise((resolve) => server.close(resolve));
    // Node closes only the connections that are idle now. An aborted long poll's connection becomes idle a moment
    // later.
    const sweep = setInterval(() => server.closeIdleConnections(), SWEEP_EVERY_MS);
    await Promise.race([closed, overdue]);
    server.closeAllConnections();
    events.terminate();
    peers?.close();
    await Promise.all([idle, closed]);
    clearTimeout(cutOff);
    clearInterval(sweep);
    stopWatching();
  }

  let closing: Promise<void> | undefined;
  return {
    url,
    peerAddress,
    close() {
      closing ??= close();
      return closing;
    },
  };
}
