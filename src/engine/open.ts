import { FEATURES } from "./features.ts";
import { invoke } from "./invoke.ts";
import type { Ports } from "./ports.ts";
import type { Caller, SomeHandlers } from "./runtime/call.ts";
import { coalescedJobsDone } from "./runtime/coalesced-job.ts";
import type { Engine } from "./runtime/engine.ts";
import type { Feature } from "./runtime/feature.ts";
import { hooksOf } from "./runtime/feature.ts";
import { Scheduler } from "./runtime/scheduler.ts";
import { fireTimers, timersJob } from "./runtime/timers.ts";
import { Store } from "./store/store.ts";

export interface OpenEngine {
  engine: Engine;
  invoke(operation: string, input: unknown, caller: Caller): Promise<unknown>;
  /** Resolves once no work is in progress. The host must abort `closing` first. */
  idle(): Promise<void>;
}

/** Builds an engine on a host's ports. The host may bring features of its own. */
export function openEngine(
  { storage, alarm, duties, ...ports }: Ports,
  hostFeatures: readonly Feature[] = [],
): OpenEngine {
  const features = [...FEATURES, ...hostFeatures];
  const hooks = hooksOf(features);
  const handlers: SomeHandlers = Object.assign({}, ...features.map(({ operations }) => operations));
  const { clock, newId, limits, repositories } = ports;
  const store = new Store({ storage, hooks, clock, newId, fireTimers: (tx) => fireTimers(tx, limits) });
  const engine: Engine = {
    ...ports,
    store,
    hooks,
    git: (repo) => repositories.of(repo),
    get scheduler(): Scheduler {
      return scheduler;
    },
  };
  const jobs = [timersJob, ...features.flatMap(({ jobs = [] }) => jobs)];
  const scheduler: Scheduler = new Scheduler(engine, jobs, { alarm, duties });
  return {
    engine,
    invoke: (operation, input, caller) => invoke(engine, handlers, operation, input, caller),
    async idle() {
      await scheduler.idle();
      await coalescedJobsDone(engine);
    },
  };
}
