import type { EngineEvent } from "../../engine/ports.ts";
import type { Incoming, Outgoing } from "./exchange.ts";
import type { Log } from "./log.ts";

/** The status that proxies log when the client disconnects before the reply. */
const CLIENT_CLOSED_REQUEST = 499;
const REPO_CHARACTERS = 300;

/** What routes record about a request. The log and the metrics use nothing else. */
export interface Note {
  /** One of a fixed set of names. */
  operation: string;
  writes?: boolean;
  waits?: boolean;
  agent?: string;
  repo?: string;
  /** The refusal's code, if the request was refused. */
  code?: string;
  /** The status that it would have had, if it was refused after its reply had begun. */
  lateStatus?: number;
}

interface Gauge {
  inc(): void;
  dec(): void;
}

/** Anyone may read these, so no label comes from a caller's text. */
export interface Metrics {
  countRequest(operation: string, status: number): void;
  seconds: { observe(labels: { operation: string }, seconds: number): void };
  waits: Gauge;
  streams: Gauge;
  landings: { inc(count: number): void };
  page(): Promise<Response>;
}

export interface Observer {
  metrics: Metrics | undefined;
  noteOf(request: Incoming): Note;
  /** Records the request when its response ends. */
  follow(request: Incoming, response: Outgoing): void;
  record(request: Incoming, status: number, startedMs: number): void;
  /** Records an item of a batch as if it were a request. */
  recordItem(note: Note, status: number, startedMs: number): void;
  recordEvent(event: EngineEvent): void;
}

/** A note is kept on its request, since a WeakMap with an entry for each request slows the garbage collector. */
const NOTE = Symbol("note");

function noteOf(request: Incoming & { [NOTE]?: Note }): Note {
  request[NOTE] ??= {
    operation: "other",
    writes: false,
    waits: false,
    agent: undefined,
    repo: undefined,
    code: undefined,
    lateStatus: undefined,
  };
  return request[NOTE];
}

export function createObserver(log: Log | undefined, metrics?: Metrics): Observer {
  function record(request: Incoming, status: number, startedMs: number): void {
    recordNote(noteOf(request), status, startedMs);
  }

  function recordNote(
    { operation, writes, waits, agent, repo, code, lateStatus }: Note,
    sent: number,
    startedMs: number,
  ): void {
    const status = lateStatus ?? sent;
    const ms = performance.now() - startedMs;
    metrics?.countRequest(operation, status);
    if (!waits) metrics?.seconds.observe({ operation }, ms / 1_000);
    const level = status >= 500 ? "warn" : status >= 400 || writes ? "info" : "debug";
    const line = { operation, agent, repo: repo?.slice(0, REPO_CHARACTERS), status, code, ms: Math.round(ms) };
    log?.[level]?.(line, "request");
  }

  return {
    metrics,
    noteOf,
    record,
    recordItem: recordNote,
    follow(request, response) {
      const startedMs = performance.now();
      response.on("close", () =>
        record(request, response.writableEnded ? response.statusCode : CLIENT_CLOSED_REQUEST, startedMs),
      );
    },
    recordEvent({ event, ...fields }) {
      if ("changesets" in fields) metrics?.landings.inc(fields.changesets.length);
      log?.[event === "landed" ? "info" : "warn"]?.(fields, event);
    },
  };
}
