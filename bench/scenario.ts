export interface Result {
  measured: string;
  against?: string;
  ratio?: string;
  target: string;
  met: boolean;
}

export interface Scenario {
  name: string;
  work: string;
  /** Runs only when it is named. */
  optIn?: boolean;
  /** `dir` is empty, and is removed afterwards. Throws if the work was done wrongly. */
  run(dir: string): Promise<Result>;
}

/** How many of `count` things `work` does in a second. */
export async function rateOf(count: number, work: () => unknown): Promise<number> {
  const startMs = performance.now();
  await work();
  return count / ((performance.now() - startMs) / 1_000);
}

/** The result for a rate that must be at least `times` another. */
export function compared(rate: number, other: { name: string; rate: number; times: number }): Result {
  const perSecond = (value: number): string => `${Math.round(value).toLocaleString("en")}/s`;
  return {
    measured: perSecond(rate),
    against: `${perSecond(other.rate)} ${other.name}`,
    ratio: `${(rate / other.rate).toFixed(2)} x`,
    target: `${other.times} x`,
    met: rate >= other.times * other.rate,
  };
}

/** The result for a time that must be at most `times` another. */
export function within(ms: number, other: { name: string; ms: number; times: number }): Result {
  return {
    measured: `${ms.toFixed(0)} ms`,
    against: `${other.ms.toFixed(0)} ms ${other.name}`,
    ratio: `${(ms / other.ms).toFixed(2)} x`,
    target: `within ${other.times} x`,
    met: ms <= other.times * other.ms,
  };
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] as number;
}

/**
 * Returns each function's median time. The functions run in turn, so that other load on the machine affects them
 * equally.
 */
export async function medianMsOfEach(rounds: number, works: (() => unknown)[]): Promise<number[]> {
  const times = works.map((): number[] => []);
  for (let round = 0; round < rounds; round++)
    for (const [at, work] of works.entries()) times[at]?.push(1_000 / (await rateOf(1, work)));
  return times.map(median);
}

/** Works through the items in order, `width` at a time. */
export async function inParallel<T>(items: T[], width: number, work: (item: T) => Promise<unknown>): Promise<void> {
  const shared = items.values();
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (const item of shared) await work(item);
    }),
  );
}
