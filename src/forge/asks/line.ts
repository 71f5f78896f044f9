import type { RepoCall } from "../call.ts";
import { perCore } from "../core.ts";
import { concerns, Sleeper } from "../waiting.ts";
import type { Wanted } from "./choosing.ts";

interface Line {
  sleepers: Sleeper[];
  /** The `seq` at which someone last found that none of these Asks was ready, for anyone. */
  dryAt?: number;
  unsubscribe(): void;
}

export interface Look<T> {
  taken?: T;
  /** Whether some Ask was ready and was left. */
  others: boolean;
  seq?: number;
}

const linesOf = perCore(() => new Map<string, Line>());

/**
 * Waits among those who want the same Asks. A commit wakes only the first, and each wakes the next only if it saw an
 * Ask that it left. So one new task wakes one of a thousand waiters, and none sleeps beside an Ask that it could take.
 */
export async function waitInLine<T>(
  call: RepoCall,
  wanted: Wanted,
  seconds: number,
  attempt: () => Promise<Look<T>>,
): Promise<T | undefined> {
  await call.core.stayAwake();
  const lines = linesOf(call.core);
  const key = [call.repo.id, wanted.lane, ...[...wanted.kinds].sort()].join(" ");
  const line = lines.get(key) ?? openLine(call, wanted);
  lines.set(key, line);
  const { sleepers } = line;
  const me = new Sleeper(call, seconds);
  sleepers.push(me);
  const passOn = (): void => sleepers[sleepers.indexOf(me) + 1]?.ring();
  try {
    // An idle swarm keeps asking again, and need not look where nothing has changed. A blocker's task may be in any Lane.
    const isDry = line.dryAt === call.repo.seq && wanted.lane === undefined;
    for (let mustLook = !isDry; mustLook || (await me.sleep()); mustLook = false) {
      const { taken, others, seq } = await attempt();
      line.dryAt = taken || others ? undefined : seq;
      if (others) passOn();
      if (taken) return taken;
    }
    return undefined;
  } catch (error) {
    passOn();
    throw error;
  } finally {
    if (me.rung) passOn();
    me.end();
    sleepers.splice(sleepers.indexOf(me), 1);
    if (sleepers.length === 0) {
      line.unsubscribe();
      lines.delete(key);
    }
  }
}

function openLine({ core, repo }: RepoCall, { kinds }: Wanted): Line {
  const sleepers: Sleeper[] = [];
  const topics = kinds.map((kind) => `ready:${kind}`);
  return {
    sleepers,
    unsubscribe: core.store.changes.subscribe(repo.id, (change) => concerns(change, topics) && sleepers[0]?.ring()),
  };
}
