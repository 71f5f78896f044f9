import type { DurableObjectState } from "@cloudflare/workers-types";
import { traceOnlyFailures } from "../../protocol/refusal.ts";
import { keeperOf } from "../http/mcp.ts";
import { jsonRefusal, refusalOf, responseOf } from "../http/replies.ts";
import { type Env, logOf } from "./env.ts";
import { type Front, type KeepsAlive, openFront } from "./front.ts";
import { objectUnavailable } from "./objects.ts";

export { DirectoryObject } from "./directory-object.ts";
export { RepoObject } from "./repo-object.ts";

const LONGEST_NAME = 64;

traceOnlyFailures();

/** Cloudflare reuses a Worker for many requests. None of them may wait for another's work, so only caches are shared. */
const fronts = new WeakMap<Env, Front>();

async function serve(request: Request, env: Env, context: KeepsAlive): Promise<Response> {
  const session = new URL(request.url).pathname === "/mcp" ? request.headers.get("mcp-session-id") : null;
  if (session !== null) {
    const keeper = env.MCP_SESSIONS.getByName(keeperOf(session)?.slice(0, LONGEST_NAME) || "none");
    return keeper
      .fetch(request.url, request)
      .catch((error) => Promise.reject(objectUnavailable("the MCP session", error)));
  }
  const front = fronts.get(env) ?? openFront(env, crypto.randomUUID());
  fronts.set(env, front);
  return front(request, context);
}

export const worker = {
  fetch: (request: Request, env: Env, context: KeepsAlive): Promise<Response> =>
    serve(request, env, context).catch((error) => responseOf(jsonRefusal(refusalOf(error, logOf(env), "routing")))),
};

/** Serves the requests of some MCP sessions, and renews their claims in between, which a Worker can't. It stores nothing. */
export class McpObject {
  readonly #state: DurableObjectState;
  readonly #front: Front;

  constructor(state: DurableObjectState, env: Env) {
    this.#state = state;
    this.#front = openFront(env, state.id.name ?? "none");
  }

  fetch(request: Request): Promise<Response> {
    return this.#front(request, this.#state);
  }
}
