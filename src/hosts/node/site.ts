import type { IncomingMessage } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import type { Forge } from "../forge.ts";
import type { Identify } from "./callers.ts";
import type { InFlight } from "./in-flight.ts";
import type { Log } from "./log.ts";
import type { Observer } from "./observer.ts";
import type { Peers } from "./peers.ts";
import type { Provider } from "./provider.ts";
import type { RateLimiter } from "./rate-limit.ts";
import type { Turns } from "./turns.ts";

/** The services that every route uses. */
export interface Site {
  forge: Forge;
  /** Set where several servers share a bucket. `forge.invoke` then goes through them. */
  peers: Peers | undefined;
  provider: Provider | undefined;
  identify: Identify;
  /** The rate limit. `identify` has already counted the request itself. */
  admit: RateLimiter;
  inFlight: InFlight;
  turnOf: Turns;
  /** The URL at which this request's client reaches the server, with no trailing slash. */
  baseUrlOf(request: IncomingMessage): string;
  log: Log | undefined;
  observer: Observer;
}

export type NodeEnv = { Bindings: HttpBindings };
