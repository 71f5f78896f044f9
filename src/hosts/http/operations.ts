import { hasLongList, jsonPiecesOf } from "../../engine/runtime/long-json.ts";
import { isOperationName, operations } from "../../protocol/operations/registry.ts";
import { serveBatch } from "./batch.ts";
import type { Incoming, Outgoing } from "./exchange.ts";
import { readJsonBody } from "./json-body.ts";
import { JSON_TYPE, jsonRefusal, refusalOf, sendReply } from "./replies.ts";
import type { Site } from "./site.ts";

const NAME_AT_PATH = new Map(Object.keys(operations).map((name) => [`/api/v1/${name}`, name]));
const HOST_HEADER = /^(?:[\w.-]{1,253}|\[[\da-f:.]{2,45}\])(?::\d{1,5})?$/i;
/** A longer body goes through Hono's adapter, which bounds how much is read of one that was refused. */
const PLAIN_BODY_BYTES = 256 * 1024;

let lastPlainHost: string | undefined;

async function sendInPieces(response: Outgoing, result: Record<string, unknown>): Promise<void> {
  const pieces: Buffer[] = [];
  for await (const piece of jsonPiecesOf(result)) pieces.push(Buffer.from(piece));
  const bytes = pieces.reduce((sum, { length }) => sum + length, 0);
  response.writeHead(200, ["content-type", JSON_TYPE, "content-length", bytes]);
  for (const piece of pieces) response.write(piece);
  response.end();
}

/** Whether a Host header is only a name or an address, and a port. */
export function isPlainHost(host: string): boolean {
  if (host === lastPlainHost) return true;
  if (!HOST_HEADER.test(host) || !URL.canParse(`http://${host}`)) return false;
  lastPlainHost = host;
  return true;
}

/**
 * The operation that an ordinary request calls. Such a request skips the router, which would cost about as much as a
 * small operation does. Any other gets to `serveOperation` by way of the router.
 */
export function plainOperationOf({ method, url = "", headers }: Incoming): string | undefined {
  const isPlain =
    method === "POST" && Number(headers["content-length"]) <= PLAIN_BODY_BYTES && isPlainHost(headers.host ?? "");
  return isPlain ? NAME_AT_PATH.get(url) : undefined;
}

async function serveOne(
  { forge, identify, turnOf, baseUrlOf, observer }: Site,
  name: string,
  request: Incoming,
  response: Outgoing,
  signal: AbortSignal,
): Promise<void> {
  // Authenticate before reading the body, so that a refused caller uses no memory.
  const actor = await identify(request, "or cookie");
  await turnOf(actor);
  const input = await readJsonBody(request, forge.limits);
  const { repo, wait_seconds } = (input ?? {}) as Record<string, unknown>;
  const note = observer.noteOf(request);
  if (typeof repo === "string") note.repo = repo;
  note.waits = typeof wait_seconds === "number" && wait_seconds > 0;
  if (note.waits) observer.metrics?.waits.inc();
  try {
    const result = await forge.invoke(name, input, {
      actor,
      signal,
      baseUrl: baseUrlOf(request),
      address: request.socket.remoteAddress,
      idempotencyKey: request.headers["idempotency-key"] as string | undefined,
    });
    if (hasLongList(result)) return await sendInPieces(response, result);
    const body = JSON.stringify(result ?? {});
    response.writeHead(200, ["content-type", JSON_TYPE, "content-length", Buffer.byteLength(body)]).end(body);
  } finally {
    if (note.waits) observer.metrics?.waits.dec();
  }
}

/** Answers `POST /api/v1/NAME` with a result or a refusal. It never throws. */
export function serveOperation(site: Site, name: string, request: Incoming, response: Outgoing): Promise<void> {
  const note = site.observer.noteOf(request);
  if (isOperationName(name)) {
    note.operation = name;
    // The writes in a batch have their own lines in the log.
    note.writes = operations[name].writes && name !== "batch";
  }
  return site.inFlight
    .runOnSocket(response, (signal) =>
      name === "batch" ? serveBatch(site, request, response, signal) : serveOne(site, name, request, response, signal),
    )
    .catch((error: unknown) => {
      const refusal = refusalOf(error, site.log, note.operation);
      note.code = refusal.code;
      if (response.headersSent) response.destroy();
      else sendReply(response, jsonRefusal(refusal));
    });
}
