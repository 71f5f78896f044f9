import type { HookUse } from "../hooks.ts";
import { Hooks } from "../hooks.ts";
import type { Indexer } from "../store/indexer.ts";
import { INDEXERS } from "../store/indexer.ts";
import type { SomeHandlers } from "./call.ts";
import type { Job } from "./job.ts";
import { MESSAGES, type Message } from "./messages.ts";
import type { TimerHandlers } from "./timers.ts";
import { TIMER_HANDLERS } from "./timers.ts";

/** A part of the engine's behaviour. To remove a feature, delete its folder and its line in `features.ts`. */
export interface Feature {
  operations?: SomeHandlers;
  /** Indexers keep tables up to date with the history. */
  indexers?: Indexer[];
  /** What to record when each kind of timer comes due. */
  timers?: TimerHandlers;
  /** Background work, including work that a crashed process may have left unfinished. */
  jobs?: Job[];
  /** What other repos, or the directory, may ask of a repo. */
  messages?: Message<never, unknown>[];
  /** Callbacks that this feature adds to the hooks of core, or of a feature that it imports. */
  hooks?: HookUse[];
}

export function hooksOf(features: readonly Feature[]): Hooks {
  return new Hooks(
    features.flatMap(({ indexers = [], timers, messages = [], hooks = [] }) => [
      ...indexers.map((indexer) => INDEXERS.add(indexer)),
      ...(timers ? [TIMER_HANDLERS.add(timers)] : []),
      ...messages.map((message) => MESSAGES.add(message)),
      ...hooks,
    ]),
  );
}
