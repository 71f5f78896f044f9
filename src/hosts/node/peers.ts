import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { TLSSocket } from "node:tls";
import type { Caller } from "../../engine/runtime/call.ts";
import { Slug } from "../../protocol/names.ts";
import { Refusal, type RefusalBody, unavailable } from "../../protocol/refusal.ts";
import { isWrite } from "../batch.ts";
import type { Fleet, Peer } from "../fleet.ts";
import type { Forge } from "../forge.ts";
import type { InFlight } from "../http/in-flight.ts";
import type { Log } from "../http/log.ts";
import { JSON_TYPE, jsonRefusal, refusalOf, sendReply } from "../http/replies.ts";
import { listen } from "./node-server.ts";
import { createPeerServer, PeerLinks, type PeerOutcome, reachableHost } from "./peer-link.ts";

const INVOKE_PATH = "/peer/invoke";
/** After a server could not be reached, this one answers its requests for this long. */
const AVOID_MS = 1_000;
const WARN_EVERY_MS = 60_000;
/** These read only the database, and an event stream makes many. */
const ANSWERED_ANYWHERE = ["history_list"];

interface Invocation {
  name: string;
  input: unknown;
  caller: Omit<Caller, "signal">;
}

export interface PeerAddress {
  host: string;
  port: number;
}

function peerLost(): Refusal {
  return unavailable(
    "outcome_unknown",
    "The server that has this repo went away during the request, which may or may not have taken effect.",
    "Repeat the request with the same Idempotency-Key, or look at the result before you try again.",
  );
}

/** Passes requests to the server that has their repo. If that can't be reached, this one answers, which is as safe. */
export class Peers {
  readonly #forge: Forge;
  readonly #fleet: Fleet;
  readonly #inFlight: InFlight;
  readonly #log: Log | undefined;
  readonly #links: PeerLinks;
  readonly #failures = new WeakMap<Peer, { atMs: number; warnedAtMs: number }>();
  #server: ReturnType<typeof createPeerServer> | undefined;

  constructor(forge: Forge, fleet: Fleet, inFlight: InFlight, log: Log | undefined) {
    [this.#forge, this.#fleet, this.#inFlight, this.#log] = [forge, fleet, inFlight, log];
    this.#links = new PeerLinks(fleet.key);
  }

  /** Listens beside the public port unless it is told where, and returns the address that the others get. */
  async start(host: string, given: PeerAddress | undefined, serve: RequestListener): Promise<string> {
    const fleet = this.#fleet;
    this.#server = createPeerServer(fleet.key, fleet.id, (request, response) =>
      request.url === INVOKE_PATH ? void this.#serveInvocation(request, response) : serve(request, response),
    );
    const everywhere = given?.host.includes(":") ? "::" : "0.0.0.0";
    const { port } = new URL(await listen(this.#server, given ? everywhere : host, given?.port ?? 0));
    const name = given?.host ?? reachableHost(host);
    const address = `${name.includes(":") ? `[${name}]` : name}:${port}`;
    this.#server.on("error", (error) => this.#log?.error({ err: error }, "could not accept a connection"));
    await fleet.join(address);
    return address;
  }

  /** From now on the others answer for this server's repos. Requests that are under way go on. */
  async leave(): Promise<void> {
    this.#server?.close();
    await this.#fleet.leave();
  }

  close(): void {
    this.#server?.closeAllConnections();
    this.#links.close();
  }

  async #serveInvocation(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      const { name, input, caller } = (await json(request).catch(() => Promise.reject(peerLost()))) as Invocation;
      const result = await this.#inFlight.runOnSocket(response, async (signal) => {
        await this.#peerFor((input as { repo: string }).repo);
        return this.#forge.invoke(name, input, { ...caller, signal });
      });
      sendReply(response, { status: 200, headers: { "content-type": JSON_TYPE }, body: JSON.stringify(result ?? {}) });
    } catch (error) {
      sendReply(response, jsonRefusal(refusalOf(error, this.#log, INVOKE_PATH)));
    }
  }

  #unlessAvoided(peer: Peer | undefined): Peer | undefined {
    return peer && performance.now() - (this.#failures.get(peer)?.atMs ?? -Infinity) > AVOID_MS ? peer : undefined;
  }

  /** This also counts as a use of the repo, if it is this server's. */
  async #peerFor(repo: unknown): Promise<Peer | undefined> {
    const slug = Slug.safeParse(repo).data;
    return slug ? this.#unlessAvoided(await this.#fleet.peerFor(slug)) : undefined;
  }

  #noteFailure(peer: Peer, error: unknown): void {
    const atMs = performance.now();
    let { warnedAtMs = -Infinity } = this.#failures.get(peer) ?? {};
    if (atMs - warnedAtMs > WARN_EVERY_MS) {
      warnedAtMs = atMs;
      this.#log?.warn?.({ peer: peer.address, cause: String(error) }, "could not reach another server");
    }
    this.#failures.set(peer, { atMs, warnedAtMs });
  }

  readonly invoke: Forge["invoke"] = async (name, input, { signal, ...caller }) => {
    const here = (): Promise<unknown> => this.#forge.invoke(name, input, { ...caller, signal });
    const peer = !ANSWERED_ANYWHERE.includes(name) && (await this.#peerFor((input as { repo?: unknown } | null)?.repo));
    if (!peer) return here();
    const body = JSON.stringify({ name, input, caller } satisfies Invocation);
    const headers = { "content-length": Buffer.byteLength(body) };
    const outcome = await this.#links.send(peer, {
      method: "POST",
      path: INVOKE_PATH,
      headers,
      signal,
      send: (request) => request.end(body),
    });
    const { status, reply, error, wasSent } = await replyOf(outcome);
    if (status === 200) return reply;
    signal?.throwIfAborted();
    const refusal = status === undefined ? undefined : Refusal.fromResponse(status, reply as RefusalBody);
    if (refusal && refusal.code !== "shutting_down") throw refusal;
    this.#noteFailure(peer, refusal ?? error);
    if (wasSent && isWrite(name) && !caller.idempotencyKey) throw refusal ?? peerLost();
    return here();
  };

  /** Passes a whole request to the server that has a repo. Returns false, having read none of it, if this one should answer. */
  async passOnFor(repo: string, ...exchange: Exchange): Promise<boolean> {
    return this.#passOn(await this.#peerFor(repo), ...exchange);
  }

  /** The same, for the server with this id, or the one that stands in for it. */
  passOnTo(id: string, ...exchange: Exchange): Promise<boolean> {
    return this.#passOn(this.#unlessAvoided(this.#fleet.peerAt(id)), ...exchange);
  }

  async #passOn(peer: Peer | undefined, ...[incoming, outgoing, signal]: Exchange): Promise<boolean> {
    // Two servers may each think for a moment that the other should answer, so a request is passed on only once.
    if (!peer || incoming.socket instanceof TLSSocket) return false;
    const { method, url: path } = incoming;
    const { connection: _connection, expect: _expect, upgrade: _upgrade, ...headers } = incoming.headers;
    const outcome = await this.#links.send(peer, {
      method,
      path,
      headers,
      signal,
      send: (request) => incoming.pipe(request),
    });
    if ("error" in outcome) {
      signal.throwIfAborted();
      this.#noteFailure(peer, outcome.error);
      if (outcome.wasSent) throw peerLost();
      return false;
    }
    const { connection: _own, "keep-alive": _keepAlive, ...replyHeaders } = outcome.response.headers;
    outgoing.writeHead(outcome.response.statusCode as number, replyHeaders).flushHeaders();
    // If either side goes away, this closes the other, which is all that can be said once a reply has begun.
    await pipeline(outcome.response, outgoing).catch(() => {});
    return true;
  }
}

type Exchange = [incoming: IncomingMessage, outgoing: ServerResponse, signal: AbortSignal];

async function replyOf(
  outcome: PeerOutcome,
): Promise<{ status?: number; reply?: unknown; error?: unknown; wasSent: boolean }> {
  if ("error" in outcome) return outcome;
  return json(outcome.response).then(
    (reply) => ({ status: outcome.response.statusCode, reply, wasSent: true }),
    (error) => ({ error, wasSent: true }),
  );
}
