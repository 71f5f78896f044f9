import { assert } from "../assert.ts";
import type { Change } from "../ports/storage.ts";
import type { Alarm, Duties, Ports } from "../ports.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { RepoRef } from "../store/store.ts";
import type { Item } from "./agenda.ts";
import { Agenda } from "./agenda.ts";
import type { Engine } from "./engine.ts";
import type { Job } from "./job.ts";
import { matchesTopic } from "./job.ts";
import { wasOvertakenByPurge } from "./purged.ts";
import { whyReadOnly } from "./read-only.ts";

/** A process that dies announces nothing, so the storage is searched this often for work that has been left. */
const SEARCH_EVERY_MS = 10_000;
/** Work that is due later than this is left for a later search to find. */
const LOOK_AHEAD_MS = 2 * SEARCH_EVERY_MS;
/** A process that is alone searches this often while it has undone work, which may be waiting on another repo. */
const ALONE_SEARCH_EVERY_MS = 5 * 60_000;
/** One job's commits can make another due. This bounds how long a caller waits for that to end in a busy repo. */
const MOST_ROUNDS = 4;

/** What a caller waits for, in place of all that is due. */
export interface Scope {
  repoId: string;
  /**
   * A command that is about to start wants only the `first` jobs, and what follows from those. Landing what is queued
   * would get ahead of a STOP or a veto.
   */
  urgency: "first" | "soon";
}

/**
 * Starts every job. Hosts differ only in when they call `runDue`: a server and the simulation when the alarm says so, and
 * a local command before and after its operation.
 */
export class Scheduler {
  readonly #engine: Engine;
  readonly #jobs: readonly Job[];
  readonly #alarm: Alarm;
  readonly #duties: Duties;
  readonly #agenda: Agenda;
  /** For each job that has a `beforeExit`, the repos in which this process owes that. */
  readonly #owed = new Map<Job, Set<string>>();
  readonly #underWay = new Set<Promise<unknown>>();
  #started: Promise<void> | undefined;
  #nextSearchMs = 0;
  #hasSearched = false;

  constructor(engine: Engine, jobs: readonly Job[], { alarm, duties }: Pick<Ports, "alarm" | "duties">) {
    this.#engine = engine;
    this.#jobs = jobs;
    this.#alarm = alarm;
    this.#duties = duties;
    this.#agenda = new Agenda(jobs);
    for (const job of jobs) if (job.beforeExit) this.#owed.set(job, new Set());
    engine.store.changes.subscribe(null, (change) => this.#hear(change));
  }

  /** From now on, hears other processes' commits and sets the alarm. Anything that waits calls this first. */
  start(): Promise<void> {
    this.#started ??= this.#engine.store.changes.ready().then(() => void this.#setAlarm());
    return this.#started;
  }

  /**
   * Does what is due, one job after another, and returns the next time to wake. A job's failure goes to `onError`. The
   * alarm is set before each job starts, so a host that obeys it runs the rest beside a slow one.
   */
  async runDue(nowMs: number, scope?: Scope): Promise<number> {
    const work = scope ? this.#runInRepo(nowMs, scope) : this.#runEverywhere(nowMs);
    this.#underWay.add(work);
    await work.finally(() => this.#underWay.delete(work));
    return this.#setAlarm();
  }

  /** Waits for all that promptly follows from a repo's commits so far, such as landing what they approved. */
  async catchUp(repo: RepoRef): Promise<void> {
    await this.runDue(this.#engine.clock(), { repoId: repo.id, urgency: "soon" });
  }

  /** Starts on whatever another server has left undone in a repo or, with none named, in any. */
  takeOver(repoId?: string): void {
    for (const job of this.#jobs) if (repoId && job.atStart) this.#agenda.setTime(job, repoId, 0);
    this.#hear(undefined);
  }

  /** Does each job's `beforeExit`, wherever this process owes it. */
  async beforeExit(): Promise<void> {
    for (const [job, repoIds] of this.#owed) {
      for (const repoId of repoIds) {
        if (this.#duties.finishes(job, repoId))
          await this.#inRepo(repoId, async (repo) => job.beforeExit?.run(this.#engine, repo));
      }
    }
  }

  get isBusy(): boolean {
    return this.#underWay.size > 0;
  }

  /** Resolves once no job is running. */
  async idle(): Promise<void> {
    while (this.#underWay.size > 0) await Promise.allSettled(this.#underWay);
  }

  /** Work that is due after this is left for a later search. A process that is alone may never make one. */
  #horizonMs(nowMs: number): number {
    return this.#duties.isAlone ? Number.MAX_SAFE_INTEGER : nowMs + LOOK_AHEAD_MS;
  }

  #searchBy(atMs: number): void {
    this.#nextSearchMs = Math.min(this.#nextSearchMs, atMs);
  }

  #hear(change: Change | undefined): void {
    if (change) this.#noteTopics(change);
    this.#searchBy(change ? this.#engine.clock() + SEARCH_EVERY_MS : 0);
    this.#setAlarm();
  }

  #noteTopics({ repoId, topics, isForeign }: Change): void {
    const all = [...topics];
    for (const job of this.#jobs) {
      const heard = all.filter((topic) => matchesTopic(job.topics, topic));
      if (heard.length > 0 && (!isForeign || this.#duties.looksFor(job, repoId)))
        this.#agenda.hear(job, repoId, this.#engine.clock(), heard);
      if (!isForeign && all.some((topic) => matchesTopic(job.beforeExit?.topics, topic)))
        this.#owed.get(job)?.add(repoId);
    }
  }

  #next(): { item?: Item; atMs: number } {
    return this.#agenda.next(({ job, repoId }) => this.#duties.runs(job, repoId));
  }

  #setAlarm(): number {
    const atMs = Math.min(this.#next().atMs, this.#nextSearchMs);
    if (this.#started && !this.#engine.closing.aborted) this.#alarm.set(atMs);
    return atMs;
  }

  async #runEverywhere(nowMs: number): Promise<void> {
    if (this.#nextSearchMs <= nowMs) {
      this.#nextSearchMs = this.#duties.isAlone ? Infinity : nowMs + SEARCH_EVERY_MS;
      await this.#search(
        nowMs,
        this.#jobs.filter((job) => this.#duties.looksFor(job)),
      );
    }
    while (!this.#engine.closing.aborted) {
      const { item, atMs } = this.#next();
      if (!item || atMs > nowMs) return;
      await this.#run(item, () => this.#duties.has?.(item.job, item.repoId) ?? true);
    }
  }

  async #runInRepo(nowMs: number, { repoId, urgency }: Scope): Promise<void> {
    const prompt = this.#jobs.filter((job) => job.urgency !== "later");
    let jobs = urgency === "soon" ? prompt : prompt.filter((job) => job.urgency === "first");
    await this.#search(nowMs, jobs, repoId);
    for (let round = 0, isBusy = true; isBusy && round < MOST_ROUNDS; round++, jobs = prompt) {
      isBusy = false;
      for (const job of jobs) {
        const running = this.#agenda.get(job, repoId)?.running;
        // A run that began before this call may have missed its commits, and then the job is due again.
        await running;
        const item = this.#agenda.get(job, repoId);
        const isDue = item !== undefined && this.#agenda.isWanted(item, nowMs);
        if (item?.running) await item.running;
        else if (isDue && !this.#engine.closing.aborted) await this.#run(item);
        isBusy ||= isDue || running !== undefined;
      }
    }
  }

  /** Puts on the agenda the work that the storage shows to be undone. */
  async #search(nowMs: number, jobs: readonly Job[], repoId?: string): Promise<void> {
    const atStart = repoId || this.#hasSearched || this.#duties.has ? [] : jobs.filter((job) => job.atStart);
    const kinds = jobs.flatMap((job) => job.undone ?? []);
    try {
      const [undone, repos] = await this.#engine.store.storage.read(
        async (db) =>
          [
            await db.repos.undoneWork(kinds, repoId ? nowMs : this.#horizonMs(nowMs), repoId),
            atStart.length > 0 ? await db.repos.all() : [],
          ] as const,
      );
      this.#hasSearched ||= !repoId;
      if (undone.some(({ dueMs }) => dueMs === 0)) this.#searchBy(nowMs + ALONE_SEARCH_EVERY_MS);
      for (const job of atStart) for (const { id } of repos) this.#agenda.setTime(job, id, 0);
      for (const work of undone) {
        for (const job of jobs.filter(({ undone }) => undone === work.kind)) {
          if (work.dueMs === 0) this.#agenda.hear(job, work.repoId, nowMs);
          else this.#agenda.setTime(job, work.repoId, work.dueMs);
        }
      }
    } catch (error) {
      this.#searchBy(nowMs + SEARCH_EVERY_MS);
      if (!this.#engine.closing.aborted) this.#engine.onError(error);
    }
  }

  #run(item: Item, isOwn?: () => boolean | Promise<boolean>): Promise<void> {
    assert(!item.running, "a job runs once at a time in a repo");
    const { job, repoId } = item;
    const { clock } = this.#engine;
    const [topics, startMs] = [this.#agenda.start(item), clock()];
    const work = async (repo: RepoRow): Promise<void> => {
      const atMs = await job.run(this.#engine, repo, topics);
      if (typeof atMs === "number" && atMs <= this.#horizonMs(clock())) this.#agenda.setTime(job, repoId, atMs);
    };
    item.running = this.#inRepo(repoId, work, isOwn).then((succeeded) => {
      if (succeeded) item.failures = 0;
      else this.#agenda.fail(item, topics, clock());
      this.#agenda.end(item, startMs, clock());
      this.#setAlarm();
    });
    this.#setAlarm();
    return item.running;
  }

  /**
   * Skips a repo that is gone, that another server has, or that takes no writes. Returns false if the work failed. The
   * failure is reported, unless a purge caused it.
   */
  async #inRepo(
    repoId: string,
    work: (repo: RepoRow) => Promise<unknown>,
    isOwn?: () => boolean | Promise<boolean>,
  ): Promise<boolean> {
    const { store, closing, onError } = this.#engine;
    const find = (): Promise<RepoRow | undefined> => store.storage.read((db) => db.repos.withId(repoId));
    let repo: RepoRow | undefined;
    try {
      repo = isOwn && !(await isOwn()) ? undefined : await find();
      if (repo && !(await whyReadOnly(this.#engine, repo))) await work(repo);
      return true;
    } catch (error) {
      // A repo that is deleted under a job can make it fail in any way.
      if (closing.aborted || !(await find().catch(() => true))) return true;
      if (!repo || !(await wasOvertakenByPurge(this.#engine, repo, error))) onError(error);
      return false;
    }
  }
}
