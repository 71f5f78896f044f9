import type { Actor } from "../../engine/runtime/call.ts";
import type { Backend } from "../backend.ts";
import type { Identify } from "./callers.ts";
import type { Incoming, Outgoing } from "./exchange.ts";
import type { InFlight } from "./in-flight.ts";
import type { Log } from "./log.ts";
import type { Observer } from "./observer.ts";
import type { Provider } from "./provider.ts";
import type { RateLimiter } from "./rate-limit.ts";
import type { WebFiles } from "./web-app.ts";

/** Resolves when the caller's operation may start. */
export type Turns = (actor: Actor | null) => Promise<void>;

/** The services that every route uses. */
export interface Site {
  forge: Backend;
  /** Set where several servers share the work. An MCP session stays with the one that has this id. */
  serverId?: string;
  /** Has another server answer a request, unless the id is this one's or that of none. Returns whether it did. */
  passOn?(serverId: string, request: Incoming, response: Outgoing, signal: AbortSignal): Promise<boolean>;
  provider: Provider | undefined;
  identify: Identify;
  /** The rate limit. `identify` has already counted the request itself. */
  admit: RateLimiter;
  inFlight: InFlight;
  turnOf: Turns;
  /** The URL at which this request's client reaches the server, with no trailing slash. */
  baseUrlOf(request: Incoming): string;
  log: Log | undefined;
  observer: Observer;
  webFiles: WebFiles;
}
