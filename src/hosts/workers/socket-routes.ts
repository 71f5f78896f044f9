import { checkLimit } from "../../protocol/limits.ts";
import { malformed, missing, quote } from "../../protocol/refusal.ts";
import {
  MOST_SOCKET_INPUT_CHARACTERS,
  SOCKET_WAIT_OPERATIONS,
  SOCKET_WAITS_PATH,
} from "../../protocol/socket-waits.ts";
import { subscriptionIn } from "../http/event-streams.ts";
import type { Incoming } from "../http/exchange.ts";
import type { Site } from "../http/site.ts";
import type { Env } from "./env.ts";
import { INSIDE, objectUnavailable } from "./objects.ts";
import { SOCKET_HEADER, type SocketRequest } from "./repo-object.ts";
import { NO_REPO, type Router } from "./router.ts";
import type { Purpose } from "./sockets.ts";

const WAIT_HINT = `Connect to ${SOCKET_WAITS_PATH}OPERATION?input=JSON, for one of ${SOCKET_WAIT_OPERATIONS.join(", ")}.`;

function waitInputIn(text: string): Record<string, unknown> & { wait_seconds: number } {
  try {
    const input = text.length <= MOST_SOCKET_INPUT_CHARACTERS && JSON.parse(text);
    if (typeof input.wait_seconds === "number" && input.wait_seconds > 0) return input;
  } catch {
    // It is refused below.
  }
  const message = `The input must be JSON of at most ${MOST_SOCKET_INPUT_CHARACTERS} characters, with wait_seconds above zero.`;
  throw malformed("invalid_input", message, WAIT_HINT);
}

async function waitOf({ identify, forge }: Site, request: Incoming, { pathname, searchParams }: URL): Promise<Purpose> {
  const actor = await identify(request);
  const operation = pathname.slice(SOCKET_WAITS_PATH.length);
  if (!SOCKET_WAIT_OPERATIONS.includes(operation))
    throw missing("no_such_route", `There is no WebSocket at ${quote(pathname)}.`, WAIT_HINT);
  const input = waitInputIn(searchParams.get("input") ?? "");
  checkLimit(forge.limits, "wait_seconds", input.wait_seconds, "The wait");
  // The call may be run many times, so it needs a key. One that is cut here is still too long, and is refused as that.
  const idempotencyKey = String(request.headers["idempotency-key"] || crypto.randomUUID()).slice(
    0,
    MOST_SOCKET_INPUT_CHARACTERS,
  );
  return { kind: "wait", actor, operation, input, idempotencyKey, untilMs: Date.now() + 1000 * input.wait_seconds };
}

async function streamOf({ identify, forge }: Site, request: Incoming, { pathname, search }: URL): Promise<Purpose> {
  const actor = await identify(request, "or cookie");
  const { repo, after } = subscriptionIn(pathname + search);
  // Check access before upgrading, so that a refusal can have an HTTP status.
  await forge.invoke("history_list", { repo, after: Number.MAX_SAFE_INTEGER }, { actor });
  return { kind: "events", actor, repo, after };
}

/** Hands a WebSocket to its repo's object, which can hibernate while it is open. */
export async function openSocket(env: Env, site: Site, router: Router, request: Incoming): Promise<Response> {
  const url = new URL(request.url as string);
  const note = Object.assign(site.observer.noteOf(request), { operation: "events", waits: true });
  const purpose = await (url.pathname.startsWith(SOCKET_WAITS_PATH) ? waitOf : streamOf)(site, request, url);
  if (purpose.kind === "wait") note.operation = purpose.operation;
  const repoId = (await router.lookUp(purpose.kind === "wait" ? purpose.input.repo : purpose.repo)) ?? NO_REPO;
  const asked: SocketRequest = { purpose, pass: router.passOf(purpose.actor) };
  const headers = { upgrade: "websocket", [SOCKET_HEADER]: Buffer.from(JSON.stringify(asked)).toString("base64") };
  return env.REPOS.getByName(repoId)
    .fetch(`${INSIDE}/${repoId}`, { headers })
    .catch((error) => Promise.reject(objectUnavailable("the repo", error)));
}
