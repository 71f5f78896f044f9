import { assert } from "../assert.ts";
import { Hook } from "../hooks.ts";
import type { Engine } from "./engine.ts";

/**
 * Work that needs much of a processor, such as writing the Ladder. A host may run it in a second engine, so that it
 * holds up no request. Its input and its result must therefore be plain data.
 */
export interface HeavyWork<Input, Result> {
  name: string;
  run(engine: Engine, input: Input): Promise<Result>;
}

/** A feature lists its heavy work here, so that the second engine can find it by name. */
export const HEAVY_WORK = new Hook<HeavyWork<never, unknown>>();

/** Runs the work in the host's second engine, or here if there is none. */
export function runAside<Input, Result>(engine: Engine, work: HeavyWork<Input, Result>, input: Input): Promise<Result> {
  // The second engine closes together with this one, so the last checkpoints are written here.
  if (!engine.secondEngine || engine.closing.aborted) return work.run(engine, input);
  return engine.secondEngine.run(work.name, input) as Promise<Result>;
}

/** Waits for heavy work on behalf of a request, so the work does not rest meanwhile. */
export function hurry<T>({ secondEngine }: Engine, result: Promise<T>): Promise<T> {
  return secondEngine?.hurry(result) ?? result;
}

export function runHeavyWork(engine: Engine, name: string, input: unknown): Promise<unknown> {
  const work = engine.hooks.of(HEAVY_WORK).find((each) => each.name === name);
  assert(work, `some feature does the work ${name}`);
  return work.run(engine, input as never);
}
