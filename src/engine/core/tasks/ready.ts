import { ROOT_LANE } from "../../../protocol/names.ts";
import type { AskKind, AskRecord } from "../../../protocol/nouns/ask.ts";
import type { Rank } from "../../ports/questions.ts";
import type { RepoState } from "../../store/repo-state.ts";

const SCAN_PAGE = 64;
const AREAS_IN_A_QUESTION = 32;
/** After this many Asks in a row from unwanted Lanes, it is likely to be quicker to look in each Lane. */
const MISSES_BEFORE_EACH_LANE = 8;

type Asks = AsyncGenerator<AskRecord, void>;

/** Sorts Asks best first. */
export function byRank(one: Rank, other: Rank): number {
  return other.priority - one.priority || one.seq - other.seq;
}

/** Which ready Asks to read. */
export interface ReadyAsks {
  kind: AskKind;
  after: Rank;
  /** Only this account's. */
  poster?: string;
  /** A Lane outside whose family nothing is wanted. */
  family?: string;
  wantsLane(lane: string): Promise<boolean>;
  /** Areas whose Asks are not wanted. It may grow during the search, and a few such Asks may still be given. */
  exceptAreas?: ReadonlySet<string>;
}

/** Reads a list a page at a time. The first few Asks are nearly always enough, so the first page is small. */
async function* scan(
  state: RepoState,
  { exceptAreas: areas = new Set(), ...which }: Pick<ReadyAsks, "kind" | "poster" | "exceptAreas"> & { lane?: string },
  from: Rank,
): Asks {
  for (let after = from, limit = 2; ; limit = Math.min(limit * 4, SCAN_PAGE)) {
    const exceptAreas = [...areas].slice(0, AREAS_IN_A_QUESTION);
    const page = await state.asks.find("bestReady", { ...which, after, limit, exceptAreas });
    yield* page;
    if (page.length < limit) return;
    after = page.at(-1) as AskRecord;
  }
}

/** Merges the sorted lists of the Lanes in a family. Of a Lane that is not wanted, it gives only the first Ask. */
async function* readyByLane(state: RepoState, which: ReadyAsks): Asks {
  const { kind, after: from, family = ROOT_LANE, wantsLane, exceptAreas } = which;
  for (let after = from, limit = 2; ; limit = Math.min(limit * 8, SCAN_PAGE * 4)) {
    const firsts = await state.asks.find("bestReadyOfEachLane", { kind, family, after, limit });
    // A full page may have left out Lanes, whose Asks rank below its last. Ask again on reaching that one.
    const last = firsts[limit - 1];
    const nexts: { ask: AskRecord; rest?: Asks }[] = firsts.map((ask) => ({ ask }));
    for (let next = nexts.shift(); next; next = nexts.shift()) {
      const { ask, rest = scan(state, { kind, lane: ask.lane, exceptAreas }, ask) } = next;
      yield ask;
      if (ask === last) break;
      const { value } = (await wantsLane(ask.lane)) ? await rest.next() : { value: undefined };
      if (!value) continue;
      nexts.push({ ask: value, rest });
      nexts.sort((one, other) => byRank(one.ask, other.ask));
    }
    if (!last) return;
    after = last;
  }
}

/**
 * Gives every ready Ask of the wanted Lanes, best first. It also gives a few of other Lanes, so that the caller can count
 * all that it reads, but it doesn't read through a large Lane that is not wanted.
 */
export async function* readyAsks(state: RepoState, which: ReadyAsks): Asks {
  const { kind, poster, wantsLane, exceptAreas } = which;
  let misses = 0;
  for await (const ask of scan(state, { kind, poster, exceptAreas }, which.after)) {
    yield ask;
    misses = (await wantsLane(ask.lane)) ? 0 : misses + 1;
    // No index lists one poster's Asks by Lane.
    if (misses === MISSES_BEFORE_EACH_LANE && !poster) return yield* readyByLane(state, { ...which, after: ask });
  }
}
