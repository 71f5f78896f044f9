import type { Hooks } from "../hooks.ts";
import type { Git } from "../ports/git.ts";
import type { Ports } from "../ports.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { Store } from "../store/store.ts";
import type { Scheduler } from "./scheduler.ts";

/** What every part of the engine works with: the host's ports, and what is built on them. */
export interface Engine extends Omit<Ports, "storage" | "alarm" | "duties"> {
  store: Store;
  hooks: Hooks;
  scheduler: Scheduler;
  git(repo: RepoRow): Git;
}

/** Returns a getter for in-memory state that is created once per engine. The state must be safe to lose. */
export function perEngine<T>(make: (engine: Engine) => T): (engine: Engine) => T {
  const made = new WeakMap<Engine, T>();
  return (engine) => {
    if (!made.has(engine)) made.set(engine, make(engine));
    return made.get(engine) as T;
  };
}
