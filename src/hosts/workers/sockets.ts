import type { DurableObjectState, WebSocket } from "@cloudflare/workers-types";
import type { Actor, Caller } from "../../engine/runtime/call.ts";
import { SET_ASIDE } from "../../engine/runtime/sleeper.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import type { Refusal } from "../../protocol/refusal.ts";
import type { SocketReply } from "../../protocol/socket-waits.ts";
import { closeCodeOf, GOING_AWAY } from "../http/event-streams.ts";

// While a repo is busy, a socket's wait is an ordinary wait in the engine. Once the repo is quiet the waits are set aside,
// and nothing is left of one but the note on its socket. The object can then hibernate, and the next commit resumes them.

const QUIET_MS = 3_000;
const NORMAL = 1000;
const STREAM_PAGE = { entries: 200, bytes: 128 * 1024 };
/**
 * A Worker can't tell how much of a stream its client has read. So one that has this much to catch up on at once is closed,
 * and its client goes on from the last entry that it got.
 */
const MOST_BACKLOG_CHARACTERS = 8 * 1024 * 1024;

/** What a socket is for. It must fit in 16 KiB. */
export type Purpose = { actor: Actor | null } & (
  | { kind: "events"; repo: string; after: number }
  | { kind: "wait"; operation: string; input: Record<string, unknown>; idempotencyKey?: string; untilMs: number }
);

interface Options {
  state: DurableObjectState;
  longestWaitSeconds: number;
  invoke(operation: string, input: unknown, caller: Caller): Promise<unknown>;
  /** Runs before waits resume, with the secrets of their tokens. */
  beforeResume(secrets: string[]): Promise<void>;
  refusalOf(error: unknown): Refusal;
}

declare const WebSocketPair: new () => [client: WebSocket, server: WebSocket];

/** The queue says that it lacks a runner unless one is waiting, so those sockets can be resumed by themselves. */
const RUNNER = "check_claim";

/** The WebSockets of one repo. */
export class Sockets {
  readonly #options: Options;
  readonly #running = new Map<WebSocket, AbortController>();
  /** The groups of sockets, by tag, that have been resumed since the repo was last quiet. Undefined stands for all. */
  readonly #resumed = new Map<string | undefined, Promise<void>>();
  #activeAtMs = 0;
  #quietTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(options: Options) {
    this.#options = options;
  }

  accept(purpose: Purpose): Response {
    const { 0: client, 1: server } = new WebSocketPair();
    this.#options.state.acceptWebSocket(server, [purpose.kind === "wait" ? purpose.operation : purpose.kind]);
    server.serializeAttachment(purpose);
    this.#start(server);
    return new Response(null, { status: 101, webSocket: client } as ResponseInit);
  }

  /** Call this after anything that a wait may be for. */
  resumeAll(): Promise<void> {
    this.#activeAtMs = Date.now();
    return this.#resume(undefined);
  }

  resumeRunners(): Promise<void> {
    return this.#resume(RUNNER);
  }

  /** Ends the wait of a socket that its client has closed. */
  end(socket: WebSocket): void {
    this.#running.get(socket)?.abort();
  }

  #resume(tag: string | undefined): Promise<void> {
    const known = this.#resumed.get(undefined) ?? this.#resumed.get(tag);
    if (known) return known;
    const sockets = this.#options.state.getWebSockets(tag);
    if (sockets.length === 0) return Promise.resolve();
    const secrets = new Set(
      sockets.flatMap((socket) => (socket.deserializeAttachment() as Purpose).actor?.token?.secret ?? []),
    );
    const resuming = this.#options.beforeResume([...secrets]).then(
      () => sockets.forEach((socket) => void this.#start(socket)),
      (error) => sockets.forEach((socket) => void this.#refuse(socket, error)),
    );
    this.#resumed.set(tag, resuming);
    this.#watchForQuiet();
    return resuming;
  }

  #watchForQuiet(): void {
    this.#activeAtMs = Date.now();
    this.#quietTimer ??= setInterval(() => {
      if (Date.now() - this.#activeAtMs < QUIET_MS) return;
      clearInterval(this.#quietTimer);
      this.#quietTimer = undefined;
      this.#resumed.clear();
      for (const controller of this.#running.values()) controller.abort(SET_ASIDE);
    }, QUIET_MS / 3);
  }

  #start(socket: WebSocket): void {
    const isOpen = socket.readyState === 1;
    // One that is being set aside may have looked before the commit that resumes it, so it gets a new run as well.
    const earlier = this.#running.get(socket);
    if (!isOpen || (earlier && !earlier.signal.aborted)) return;
    const controller = new AbortController();
    this.#running.set(socket, controller);
    this.#watchForQuiet();
    const purpose: Purpose = socket.deserializeAttachment();
    const serving =
      purpose.kind === "wait"
        ? this.#wait(socket, purpose, controller.signal)
        : this.#stream(socket, purpose, controller.signal);
    serving
      .catch((error) => controller.signal.aborted || this.#refuse(socket, error))
      .finally(() => this.#running.get(socket) === controller && this.#running.delete(socket));
  }

  #reply(socket: WebSocket, reply: SocketReply): void {
    if (socket.readyState !== 1) return;
    socket.send(JSON.stringify(reply));
    socket.close(NORMAL);
  }

  #refuse(socket: WebSocket, error: unknown): void {
    const refusal = this.#options.refusalOf(error);
    if ((socket.deserializeAttachment() as Purpose).kind === "events") socket.close(closeCodeOf(refusal), refusal.code);
    else this.#reply(socket, { status: refusal.status, body: refusal });
  }

  async #wait(socket: WebSocket, purpose: Purpose & { kind: "wait" }, signal: AbortSignal): Promise<void> {
    const { operation, input, actor, idempotencyKey, untilMs } = purpose;
    // One whose time ran out while the object slept ends soon, so that its caller can look around again.
    const wait_seconds = Math.max(Math.ceil((untilMs - Date.now()) / 1000), 1);
    const body = await this.#options.invoke(operation, { ...input, wait_seconds }, { actor, idempotencyKey, signal });
    this.#reply(socket, { status: 200, body });
  }

  async #stream(socket: WebSocket, purpose: Purpose & { kind: "events" }, signal: AbortSignal): Promise<void> {
    const { invoke, longestWaitSeconds: wait_seconds } = this.#options;
    const { repo, actor } = purpose;
    for (let [after, backlog] = [purpose.after, 0]; backlog < MOST_BACKLOG_CHARACTERS; ) {
      const input = { repo, after, limit: STREAM_PAGE.entries, wait_seconds };
      const page = (await invoke("history_list", input, {
        actor,
        signal,
        pageBytes: STREAM_PAGE.bytes,
      })) as Output<"history_list">;
      if (signal.aborted) return;
      for (const entry of page.items) {
        const json = JSON.stringify(entry);
        socket.send(json);
        [after, backlog] = [entry.seq, backlog + json.length];
      }
      socket.serializeAttachment({ ...purpose, after });
      if (page.next_cursor === null) backlog = 0;
    }
    socket.close(GOING_AWAY, "backlog");
  }
}
