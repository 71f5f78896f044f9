import { isIP } from "node:net";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { Hono } from "hono";
import { type Client, clientOver } from "../../client/client.ts";
import type { Transport } from "../../client/transport.ts";
import type { Actor } from "../../engine/runtime/call.ts";
import type { HttpSessions } from "../../mcp/http.ts";
import { toolsOf } from "../../mcp/tool-sets.ts";
import { Slug } from "../../protocol/names.ts";
import { isOperationName, operations } from "../../protocol/operations/registry.ts";
import { parse } from "../../protocol/parse.ts";
import { forbidden, malformed, quote } from "../../protocol/refusal.ts";
import { payerOf } from "./callers.ts";
import type { Exchange, Incoming, Outgoing } from "./exchange.ts";
import { readJsonBody } from "./json-body.ts";
import { jsonRefusal, refusalOf, responseOf } from "./replies.ts";
import type { Site } from "./site.ts";

/** Heartbeats stop proxies from closing the stream, and detect a client that has disappeared. */
const HEARTBEAT_MS = 15_000;
const SESSION_ID = /^[!-~]{1,200}$/;

/** Only a browser sends an Origin. Without TLS, a matching host name proves nothing, because of DNS rebinding. */
function checkOrigin(origin: string | undefined, baseUrl: string): void {
  if (origin === undefined) return;
  const own = new URL(baseUrl);
  const isFixed = own.protocol === "https:" || own.hostname === "localhost" || isIP(own.hostname.replace(/[[\]]/g, ""));
  if (origin === own.origin && isFixed) return;
  throw forbidden(
    "bad_origin",
    `A page at ${quote(origin)} may not use /mcp.`,
    "Use an MCP client outside the browser.",
  );
}

/**
 * The key includes the caller, so nobody can use another's session, and a limited token can't use the session of a
 * broader one. An anonymous caller also gets a key, so that it can cancel a wait.
 */
function sessionKey({ headers }: Incoming, actor: Actor | null): string | undefined {
  const id = headers["mcp-session-id"];
  if (id === undefined) return undefined;
  if (SESSION_ID.test(String(id))) return `${id} ${actor?.username ?? ""} ${actor?.limits ? actor.token?.id : ""}`;
  throw malformed("bad_session", "The Mcp-Session-Id header is not a session's id.", "Initialize a new session.");
}

/** A session's id ends with that of the server which renews its claims, and so must hear of all its requests. */
export function keeperOf(sessionId: string | null | undefined): string | undefined {
  return sessionId?.split(".")[2];
}

async function stream(outgoing: Outgoing, until: Promise<void>): Promise<Response> {
  const beat = (): boolean => outgoing.write(":\n\n");
  outgoing.writeHead(200, {
    "content-type": "text/event-stream",
    "cache-control": "no-store",
    "x-accel-buffering": "no",
  });
  beat();
  const timer = setInterval(beat, HEARTBEAT_MS);
  await until.finally(() => clearInterval(timer));
  outgoing.end();
  return RESPONSE_ALREADY_SENT;
}

/** `/mcp`. The SDK is loaded by the first request. */
export function mcpRoutes({
  forge,
  serverId,
  passOn,
  identify,
  admit,
  turnOf,
  inFlight,
  baseUrlOf,
  observer,
  log,
}: Site): Hono<Exchange> {
  let loading: Promise<HttpSessions> | undefined;

  function clientFor(incoming: Incoming, outgoing: Outgoing, actor: Actor | null): Client {
    const note = observer.noteOf(incoming);
    async function run(name: string, input: unknown, signal: AbortSignal | undefined): Promise<unknown> {
      const baseUrl = baseUrlOf(incoming);
      // A lease renewal runs after its request has ended, so check again that the token is valid and the server is not
      // stopping.
      if (outgoing.writableEnded || outgoing.destroyed) {
        signal?.throwIfAborted();
        const later = async (stopping: AbortSignal): Promise<unknown> =>
          forge.invoke(name, input, { actor: await identify(incoming), signal: stopping, baseUrl });
        return inFlight.run({ destroyed: false, on: () => {} }, "abort", later);
      }
      const { repo, wait_seconds } = input as Record<string, unknown>;
      if (typeof repo === "string") note.repo = repo;
      if (isOperationName(name) && operations[name].writes) note.writes = true;
      const waits = Number(wait_seconds) > 0;
      note.waits ||= waits;
      if (waits) observer.metrics?.waits.inc();
      try {
        return await forge.invoke(name, input, { actor, signal, baseUrl });
      } finally {
        if (waits) observer.metrics?.waits.dec();
      }
    }
    const transport: Transport = {
      call: (name, input, { signal }) =>
        run(name, input, signal).catch((error) => {
          if (signal?.aborted) throw signal.reason;
          const refusal = refusalOf(error, log, name);
          note.code = refusal.code;
          throw refusal;
        }),
      actingAs() {
        throw new Error("Over HTTP, only the Zz-As header says who acts.");
      },
    };
    return clientOver(transport);
  }

  return new Hono<Exchange>().all("/", ({ req, env: { incoming, outgoing } }) => {
    const note = Object.assign(observer.noteOf(incoming), { operation: "mcp" });
    return inFlight.run(outgoing, "abort", async (signal) => {
      checkOrigin(incoming.headers.origin, baseUrlOf(incoming));
      const keeper = keeperOf(req.header("mcp-session-id"));
      if (keeper && (await passOn?.(keeper, incoming, outgoing, signal))) return RESPONSE_ALREADY_SENT;
      const actor = await identify(incoming);
      await turnOf(actor);
      const key = sessionKey(incoming, actor);
      loading ??= import("../../mcp/http.ts").then(({ createHttpSessions }) => createHttpSessions());
      const sessions = await loading;
      if (req.method === "POST") {
        const hint = "Give a slug, as in /mcp?repo=ada@example.com/hello.";
        const repo = parse(Slug.optional(), req.query("repo"), "The URL's repo", hint);
        const listing = toolsOf(req.queries("tools")?.join());
        const body = await readJsonBody(incoming, forge.limits);
        const scope = { client: clientFor(incoming, outgoing, actor), ...listing, repo, lane: req.query("lane") };
        return sessions.post(key, {
          scope,
          request: req.raw,
          body,
          gone: signal,
          server: serverId,
          admit: () => admit(payerOf(incoming, actor)),
        });
      }
      const inSession = sessions.admits(key, req.raw) && key !== undefined;
      if (inSession && req.method === "DELETE")
        return sessions.end(key).then(() => new Response(null, { status: 204 }));
      if (inSession && actor && req.method === "GET") {
        note.waits = true;
        const stopped = new AbortController();
        const until = AbortSignal.any([signal, stopped.signal]);
        // Ignore the reason here. The client gets it when it reconnects.
        const signedOut = forge.sessions.whileSignedIn(actor, until).catch(() => {});
        const ended = Promise.race([sessions.listen(key, until), signedOut]);
        return stream(
          outgoing,
          ended.finally(() => stopped.abort()),
        );
      }
      const { body, headers } = jsonRefusal(
        malformed(
          "wrong_method",
          "/mcp takes POST, and GET or DELETE only in a signed-in session.",
          "Set up an MCP client with `zz mcp config CLIENT --http`.",
        ),
      );
      return responseOf({ status: 405, headers: { ...headers, allow: "POST" }, body });
    });
  });
}
