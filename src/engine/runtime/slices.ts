import { yieldToEventLoop } from "../sleep.ts";
import { type Engine, perEngine } from "./engine.ts";

const lineOf = perEngine(() => ({ last: Promise.resolve() }));

/**
 * Waits until the next slice of some long work may run. Only one slice runs in each turn of the event loop, so other
 * requests wait no longer when many such works are under way.
 */
export function nextSlice(engine: Engine): Promise<void> {
  const line = lineOf(engine);
  line.last = line.last.then(yieldToEventLoop);
  return line.last;
}
