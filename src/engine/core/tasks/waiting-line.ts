import { ROOT_LANE } from "../../../protocol/names.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { perEngine } from "../../runtime/engine.ts";
import { RepoSleeper } from "../../runtime/waiting.ts";
import { sleep } from "../../sleep.ts";
import type { Choice, Wanted } from "./choosing.ts";
import { SETTLE_MS } from "./work-in-flight.ts";

/** The line listens for its waiters, so that a commit notifies only the first. */
const NO_TOPICS: readonly string[] = [];
const ANY_ENTRY = ["entries"];

class Place extends RepoSleeper {
  ahead: Place | undefined;
  behind: Place | undefined;
}

/** A linked list, so that joining, leaving and waking the next take the same time in a line of any length. */
class Line {
  readonly #topics: string[];
  #first: Place | undefined;
  #last: Place | undefined;
  /** The `seq` at which a waiter last found that none of these Asks was ready for anyone. */
  emptyAtSeq: number | undefined;
  /** Whether some task waits for other work. Almost any entry may end that, so the line then listens for them all. */
  #isWithheld = false;
  #isRetrySet = false;
  readonly #onAnyEntry = { notify: (): void => (this.#isWithheld ? this.notify() : undefined) };

  constructor({ kinds }: Wanted) {
    this.#topics = [...kinds.map((kind) => `ready:${kind}`), "rules"];
  }

  get isEmpty(): boolean {
    return !this.#first;
  }

  notify(): void {
    this.#first?.notify();
  }

  /** Takes note of what a waiter has just found. */
  learn({ taken, others, withheld, seq }: ClaimAttempt<unknown>): void {
    this.emptyAtSeq = taken || others || withheld ? undefined : seq;
    // An entry may have been written after that look and before the line began to listen.
    if (withheld && !this.#isWithheld) this.notify();
    if (withheld || !(taken || others)) this.#isWithheld = !!withheld;
    if (!withheld?.isBrief || this.#isRetrySet) return;
    this.#isRetrySet = true;
    void sleep(SETTLE_MS).then(() => {
      this.#isRetrySet = false;
      this.notify();
    });
  }

  join(place: Place): void {
    place.ahead = this.#last;
    if (this.#last) this.#last.behind = place;
    else {
      this.#first = place;
      place.waiters.listen(this.#topics, this);
      place.waiters.listen(ANY_ENTRY, this.#onAnyEntry);
    }
    this.#last = place;
  }

  leave({ ahead, behind, waiters }: Place): void {
    if (ahead) ahead.behind = behind;
    else this.#first = behind;
    if (behind) behind.ahead = ahead;
    else this.#last = ahead;
    if (!this.isEmpty) return;
    waiters.stopListening(this.#topics, this);
    waiters.stopListening(ANY_ENTRY, this.#onAnyEntry);
  }
}

export interface ClaimAttempt<T> {
  taken?: T;
  /** Whether the attempt saw a ready Ask that it did not take. */
  others: boolean;
  withheld?: Choice["withheld"];
  seq?: number;
}

const linesOf = perEngine(() => new Map<string, Line>());

/**
 * Waits in a queue of callers that want the same Asks. A commit wakes only the first waiter, and each waiter wakes the
 * next only if it saw a ready Ask that it did not take. So one new task wakes one waiter, even among a thousand, and no
 * waiter sleeps while there is an Ask that it could take.
 */
export async function waitInLine<T>(
  call: RepoCall,
  wanted: Wanted,
  seconds: number,
  attempt: () => Promise<ClaimAttempt<T>>,
): Promise<T | undefined> {
  await call.engine.scheduler.start();
  const lines = linesOf(call.engine);
  const key = [call.repo.id, wanted.lane, ...[...wanted.kinds].sort()].join(" ");
  const line = lines.get(key) ?? new Line(wanted);
  lines.set(key, line);
  const place = new Place(call, seconds, { topics: NO_TOPICS, lane: wanted.lane ?? ROOT_LANE });
  line.join(place);
  let isLooking = false;
  try {
    // A new waiter skips the query if the last one was empty and nothing has been written since. A waiter on one Lane
    // always queries, because it may be offered a blocker's task from any Lane.
    const isKnownEmpty = line.emptyAtSeq === call.repo.seq && wanted.lane === undefined;
    for (let mustLook = !isKnownEmpty; mustLook || (await place.sleep()); mustLook = false) {
      isLooking = true;
      const found = await attempt();
      const { taken, others } = found;
      isLooking = false;
      line.learn(found);
      if (others) place.behind?.notify();
      if (taken) return taken;
    }
    return undefined;
  } finally {
    // A waiter that leaves without acting on a notification passes it on.
    if (isLooking || place.isNotified) place.behind?.notify();
    line.leave(place);
    place.end();
    if (line.isEmpty) lines.delete(key);
  }
}
