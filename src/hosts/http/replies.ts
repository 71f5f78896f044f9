import { pktLine } from "../../adapters/git/pkt-line.ts";
import { LFS_MEDIA_TYPE } from "../../protocol/lfs-pointer.ts";
import { Refusal, TooFast } from "../../protocol/refusal.ts";
import { explainStorage } from "../../protocol/storage.ts";
import type { Outgoing } from "./exchange.ts";
import type { Log } from "./log.ts";

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export const JSON_TYPE = "application/json; charset=utf-8";

/**
 * Turns an error into a refusal that is safe to send. Any error other than a `Refusal` is a fault, and its details go
 * only to the log.
 */
export function refusalOf(thrown: unknown, log: Log | undefined, during: string): Refusal {
  const error = explainStorage(thrown);
  if (error instanceof Refusal) return error;
  const incident = crypto.randomUUID();
  log?.error({ err: error, incident, during }, "request failed");
  return new Refusal(
    "broken",
    "internal_error",
    "The server failed while handling this request.",
    `Try again. The operator can find the cause in the server's log, under ${incident}.`,
  );
}

function reply(refusal: Refusal, type: string, scheme: "Basic" | "Bearer", body: string): Reply {
  const headers: Record<string, string> = { "content-type": type, "x-content-type-options": "nosniff" };
  if (refusal.kind === "unauthenticated") headers["www-authenticate"] = `${scheme} realm="zz"`;
  if (refusal instanceof TooFast) headers["retry-after"] = String(refusal.retryAfterSeconds);
  return { status: refusal.status, headers, body };
}

export function jsonRefusal(refusal: Refusal): Reply {
  return reply(refusal, JSON_TYPE, "Bearer", JSON.stringify(refusal));
}

/** Git prints a plain-text error line by line, and asks its credential helper only when challenged for Basic. */
export function gitRefusal(refusal: Refusal): Reply {
  return reply(refusal, "text/plain; charset=utf-8", "Basic", `${refusal.message}\n${refusal.hint}\n`);
}

/** Git-lfs prints `message`. Zz's own client reads `error`, as it does from any other route. */
export function lfsRefusal(refusal: Refusal): Reply {
  const body = { message: `${refusal.message} ${refusal.hint}`, ...refusal.toJSON() };
  return reply(refusal, LFS_MEDIA_TYPE, "Basic", JSON.stringify(body));
}

/**
 * Once git has begun to send a push, it does not show the body of an HTTP error. So this sends the refusal on the
 * protocol's error side-band.
 */
export function lateGitRefusal({ message, hint }: Refusal): Response {
  return new Response(pktLine(`\x03${message}\n${hint}\n`).toString(), {
    headers: { "content-type": "application/x-git-receive-pack-result", "cache-control": "no-store" },
  });
}

export function sendReply(response: Outgoing, { status, headers, body }: Reply): void {
  response.writeHead(status, { ...headers, "content-length": Buffer.byteLength(body) }).end(body);
}

export function responseOf({ body, status, headers }: Reply): Response {
  return new Response(body, { status, headers });
}
