import type { Sessions } from "../directory/sessions.ts";
import type { Actor, Caller } from "../engine/runtime/call.ts";
import type { Limits } from "../protocol/limits.ts";

/** What the HTTP routes call, wherever the engines are. */
export interface Backend {
  limits: Limits;
  authenticate(token: string): Promise<Actor>;
  /** The caller's managed agent of that name, made on first use. */
  actAs(actor: Actor, name: string): Promise<Actor>;
  sessions: Sessions;
  invoke(operation: string, input: unknown, caller: Caller): Promise<unknown>;
  /** Fails when writes would. */
  checkHealth(): Promise<void>;
}
