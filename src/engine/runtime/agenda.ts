import type { Job } from "./job.ts";

const FIRST_RETRY_MS = 5_000;
const LONGEST_RETRY_MS = 300_000;

/** One job in one repo. */
export interface Item {
  readonly job: Job;
  readonly repoId: string;
  /** The topics that have made it due since it last started. */
  topics: Set<string>;
  /** When the first and the last of those were heard. */
  heard?: { firstMs: number; lastMs: number };
  /** A time that the job, the storage or a failure has set. */
  atMs: number;
  /** After a failure, no alarm starts it before this. Otherwise a job whose failure makes a commit would spin. */
  notBeforeMs: number;
  failures: number;
  running?: Promise<void>;
}

/** Which jobs are due where, and when. It is only memory: the storage shows all the work that must not be lost. */
export class Agenda {
  readonly #items = new Map<Job, Map<string, Item>>();
  /** For a job that runs in one repo at a time: when it may next start. */
  readonly #restsUntilMs = new Map<Job, number>();

  readonly #soonJobs: readonly Job[];

  constructor(jobs: readonly Job[]) {
    this.#soonJobs = jobs.filter(({ urgency }) => urgency === "soon");
    for (const job of jobs) this.#items.set(job, new Map());
  }

  get(job: Job, repoId: string): Item | undefined {
    return this.#items.get(job)?.get(repoId);
  }

  #need(job: Job, repoId: string): Item {
    const item = this.get(job, repoId) ?? {
      job,
      repoId,
      topics: new Set(),
      atMs: Infinity,
      notBeforeMs: 0,
      failures: 0,
    };
    this.#items.get(job)?.set(repoId, item);
    return item;
  }

  /** Makes a job due as soon as its `gather` allows. */
  hear(job: Job, repoId: string, nowMs: number, topics: Iterable<string> = []): void {
    const item = this.#need(job, repoId);
    item.heard = { firstMs: item.heard?.firstMs ?? nowMs, lastMs: nowMs };
    for (const topic of topics) item.topics.add(topic);
  }

  setTime(job: Job, repoId: string, atMs: number): void {
    const item = this.#need(job, repoId);
    item.atMs = Math.min(item.atMs, atMs);
  }

  #dueAt({ job, repoId, heard, atMs }: Item): number {
    if (!heard) return atMs;
    if (!job.gather) return 0;
    // A slow batch of landings is not a pause between them, so it is quiet only while no `soon` job is running.
    const isBusy = this.#soonJobs.some((other) => this.get(other, repoId)?.running);
    return Math.min(atMs, isBusy ? Infinity : heard.lastMs + job.gather.quietMs, heard.firstMs + job.gather.longestMs);
  }

  /** For a caller who is waiting, and so lets nothing gather. */
  isWanted({ heard, atMs }: Item, nowMs: number): boolean {
    return heard !== undefined || atMs <= nowMs;
  }

  /** Of the items that an alarm may start, the one that comes first, and when. Ties go to the earlier job. */
  next(mayRun: (item: Item) => boolean): { item?: Item; atMs: number } {
    let next: { item?: Item; atMs: number } = { atMs: Infinity };
    for (const [job, items] of this.#items) {
      const restMs = this.#restsUntilMs.get(job) ?? 0;
      for (const item of items.values()) {
        const atMs = Math.max(this.#dueAt(item), item.notBeforeMs, restMs);
        if (atMs < next.atMs && !item.running && mayRun(item)) next = { item, atMs };
      }
    }
    return next;
  }

  /** Returns the topics that made it due. From here on, a commit makes it due again. */
  start(item: Item): ReadonlySet<string> {
    const { topics } = item;
    Object.assign(item, { topics: new Set(), heard: undefined, atMs: Infinity });
    if (item.job.restMs) this.#restsUntilMs.set(item.job, Infinity);
    return topics;
  }

  /** It will be tried again, with the same topics, after a pause that doubles each time. */
  fail(item: Item, topics: ReadonlySet<string>, nowMs: number): void {
    for (const topic of topics) item.topics.add(topic);
    item.notBeforeMs = nowMs + FIRST_RETRY_MS;
    this.setTime(item.job, item.repoId, nowMs + Math.min(FIRST_RETRY_MS * 2 ** item.failures++, LONGEST_RETRY_MS));
  }

  end(item: Item, startMs: number, nowMs: number): void {
    const { job, repoId } = item;
    item.running = undefined;
    if (job.restMs) this.#restsUntilMs.set(job, nowMs + job.restMs(nowMs - startMs));
    if (this.#dueAt(item) === Infinity) this.#items.get(job)?.delete(repoId);
  }
}
