import type { DurableObjectState, WebSocket } from "@cloudflare/workers-types";
import { answerCall } from "../../adapters/calls.ts";
import type { Env } from "./env.ts";
import type { Pass } from "./objects.ts";
import { openRepoHost, type RepoHost } from "./repo-host.ts";
import type { Purpose } from "./sockets.ts";

/** With a request for a WebSocket, it has what the Worker has found out, as JSON in base64. */
export const SOCKET_HEADER = "zz-socket";

/** An object that its alarm has started is not told its name. So each request has it as its path, and it is stored here. */
const REPO_ID = "repo id";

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

  #host(repoId: string): Promise<RepoHost> {
    const { storage } = this.#state;
    // If this fails, Cloudflare resets the object, and the next event tries again.
    this.#opening ??= this.#state.blockConcurrencyWhile(async () => {
      if (!(await storage.get(REPO_ID))) await storage.put(REPO_ID, repoId);
      return openRepoHost(this.#state, this.#env, repoId);
    });
    return this.#opening;
  }

  async fetch(request: Request): Promise<Response> {
    const host = await this.#host(new URL(request.url).pathname.slice(1));
    const asked = request.headers.get(SOCKET_HEADER);
    if (!asked) return answerCall(host.calls, request);
    const { purpose, pass }: SocketRequest = JSON.parse(Buffer.from(asked, "base64").toString());
    return host.accept(purpose, pass);
  }

  async alarm(): Promise<void> {
    const repoId = await this.#state.storage.get<string>(REPO_ID);
    if (!repoId || (await (await this.#host(repoId)).wake())) return;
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
