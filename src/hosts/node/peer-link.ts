import { hash } from "node:crypto";
import type { ClientRequest, IncomingMessage, OutgoingHttpHeaders, RequestListener } from "node:http";
import { Agent, createServer, request, type Server } from "node:https";
import { networkInterfaces } from "node:os";
import type { Peer } from "../fleet.ts";

// Servers talk over TLS with a pre-shared key, so they need no certificates. Each server's key is derived from its id. So
// nothing is sent to whatever else has come to have its address, and only a server of the same bucket gets an answer.

const TLS = { ciphers: "ECDHE-PSK-CHACHA20-POLY1305", minVersion: "TLSv1.2", maxVersion: "TLSv1.2" } as const;
const CONNECT_MS = 2_000;
/** A server keeps an idle connection for longer than the other does, so that none is reused as it closes. */
const IDLE_MS = 30_000;

function keyOf(shared: string, id: string): Buffer {
  return hash("sha256", JSON.stringify([shared.trim(), "peer", id]), "buffer");
}

export function createPeerServer(shared: string, id: string, serve: RequestListener): Server {
  const server = createServer(
    { ...TLS, pskCallback: () => keyOf(shared, id), requestTimeout: 0, keepAlive: true },
    serve,
  );
  server.keepAliveTimeout = 2 * IDLE_MS;
  return server;
}

/** The name by which others can reach a server that listens on this address. */
export function reachableHost(host: string): string {
  if (host !== "0.0.0.0" && host !== "::") return host;
  const outer = Object.values(networkInterfaces()).flatMap((each = []) =>
    each.filter(({ internal, scopeid }) => !internal && !scopeid),
  );
  return (outer.find(({ family }) => family === "IPv4") ?? outer[0])?.address ?? "127.0.0.1";
}

export interface PeerRequest {
  method: string | undefined;
  path: string | undefined;
  headers: OutgoingHttpHeaders;
  signal: AbortSignal | undefined;
  /** Called once the other server has proved who it is. */
  send(request: ClientRequest): void;
}

/** `wasSent` is false if the other server certainly has none of the request. */
export type PeerOutcome = { response: IncomingMessage } | { error: unknown; wasSent: boolean };

export class PeerLinks {
  readonly #shared: string;
  readonly #agents = new Map<Peer, Agent>();

  constructor(shared: string) {
    this.#shared = shared;
  }

  #agentFor(peer: Peer): Agent {
    const known = this.#agents.get(peer);
    if (known) return known;
    const psk = { psk: keyOf(this.#shared, peer.id), identity: "zz" };
    // The one cipher takes no certificate, so there is none to check.
    const agent = new Agent({
      ...TLS,
      keepAlive: true,
      timeout: IDLE_MS,
      maxCachedSessions: 0,
      pskCallback: () => psk,
      checkServerIdentity: () => undefined,
    });
    this.#agents.set(peer, agent);
    // This also ends the requests that a frozen server would never answer.
    peer.gone.addEventListener("abort", () => this.#agents.delete(peer) && agent.destroy());
    return agent;
  }

  send(peer: Peer, { send, ...options }: PeerRequest): Promise<PeerOutcome> {
    if (peer.gone.aborted) return Promise.resolve({ error: peer.gone.reason, wasSent: false });
    return new Promise((resolve) => {
      let wasSent = false;
      const outgoing = request(`https://${peer.address}`, { ...options, servername: "", agent: this.#agentFor(peer) });
      function start(): void {
        wasSent = true;
        send(outgoing);
      }
      outgoing.on("error", (error) => resolve({ error, wasSent })).on("response", (response) => resolve({ response }));
      outgoing.once("socket", (socket) => {
        if (outgoing.reusedSocket) return start();
        const timer = setTimeout(() => outgoing.destroy(new Error("it did not answer")), CONNECT_MS);
        const stop = (): void => clearTimeout(timer);
        socket.once("close", stop).once("secureConnect", stop).once("secureConnect", start);
      });
    });
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }
}
