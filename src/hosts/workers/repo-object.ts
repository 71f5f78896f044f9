import type { DurableObjectState, WebSocket } from "@cloudflare/workers-types";
import { answerCall } from "../../adapters/calls.ts";
import { assert } from "../../engine/assert.ts";
import type { Env } from "./env.ts";
import type { Pass } from "./objects.ts";
import { openRepoHost, type RepoHost } from "./repo-host.ts";
import type { Purpose } from "./sockets.ts";

/** With a request for a WebSocket, it has what the Worker has found out, as JSON in base64. */
export const SOCKET_HEADER = "zz-socket";

export interface SocketRequest {
  purpose: Purpose;
  pass: Pass | undefined;
}

/** One repo. Its name is the repo's id. It may be evicted between any two events, and then starts from its storage. */
export class RepoObject {
  readonly #state: DurableObjectState;
  readonly #env: Env;
  #opening: Promise<RepoHost> | undefined;

  constructor(state: DurableObjectState, env: Env) {
    this.#state = state;
    this.#env = env;
  }

  #host(): Promise<RepoHost> {
    const { name } = this.#state.id;
    assert(name, "a repo's object is reached by its name");
    // If this fails, Cloudflare resets the object, and the next event tries again.
    this.#opening ??= this.#state.blockConcurrencyWhile(() => openRepoHost(this.#state, this.#env, name));
    return this.#opening;
  }

  async fetch(request: Request): Promise<Response> {
    const [host, asked] = [await this.#host(), request.headers.get(SOCKET_HEADER)];
    if (!asked) return answerCall(host.calls, request);
    const { purpose, pass }: SocketRequest = JSON.parse(Buffer.from(asked, "base64").toString());
    return host.accept(purpose, pass);
  }

  async alarm(): Promise<void> {
    if (await (await this.#host()).wake()) return;
    this.#opening = undefined;
    await this.#state.storage.deleteAll();
  }

  /** Clients have nothing to say. */
  webSocketMessage(): void {}

  async webSocketClose(socket: WebSocket): Promise<void> {
    // A socket that was set aside has no wait to end, so it is no reason to open the repo.
    (await this.#opening)?.sockets.end(socket);
    socket.close();
  }

  webSocketError(socket: WebSocket): Promise<void> {
    return this.webSocketClose(socket);
  }
}
