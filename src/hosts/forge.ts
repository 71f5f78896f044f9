import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { Bucket } from "../adapters/bucket/bucket.ts";
import type { OpenBucket } from "../adapters/bucket/open.ts";
import type { Repository } from "../adapters/git/repository.ts";
import { secretsOf } from "../adapters/home/credentials.ts";
import { openHomeDatabase } from "../adapters/home/database.ts";
import { checkFreeSpace, checkHealth, queueDepth } from "../adapters/home/health.ts";
import { installLauncher, installPushLimit, openHome } from "../adapters/home/home.ts";
import { processesHere } from "../adapters/home/processes.ts";
import { recover } from "../adapters/home/recovery.ts";
import type { HomeRepositories } from "../adapters/home/repositories.ts";
import { openNetwork } from "../adapters/network/network.ts";
import type { Database } from "../adapters/sql/database.ts";
import { selectRepos } from "../adapters/sql/repos.ts";
import { SqlStorage } from "../adapters/sql/storage.ts";
import { actAs, authenticate, localActor } from "../directory/actors.ts";
import { type AdminRequest, ensureAdmin } from "../directory/admin.ts";
import { directoryFeature } from "../directory/index.ts";
import { sessionsOf } from "../directory/sessions.ts";
import { checkpointEveryRepo } from "../engine/features/checkpoints/jobs.ts";
import { type GitAccess, type GitRequest, openGit } from "../engine/features/pushes/admit.ts";
import { openEngine } from "../engine/open.ts";
import type { CodeReader } from "../engine/ports/code.ts";
import type { Alarm, EngineEvent, Ports } from "../engine/ports.ts";
import type { Actor } from "../engine/runtime/call.ts";
import { runHeavyWork } from "../engine/runtime/heavy-work.ts";
import { whyReadOnly } from "../engine/runtime/read-only.ts";
import type { RepoRow } from "../engine/schema/repo-row.ts";
import type { MachineSource } from "../folders/machine.ts";
import { doctorFeature } from "../maintenance/doctor/feature.ts";
import { HOME_CHECKS } from "../maintenance/doctor/home-checks.ts";
import { purgeHandlers } from "../maintenance/purge/handlers.ts";
import { DEFAULT_LIMITS, type Limits } from "../protocol/limits.ts";
import { explainStorage } from "../protocol/storage.ts";
import { timerAlarm } from "./alarm.ts";
import type { Backend } from "./backend.ts";
import type { ChecksMode } from "./checks.ts";
import { checkRunner } from "./checks.ts";
import { fleetDuties, localDuties, SERVER_DUTIES } from "./duties.ts";
import { Fleet } from "./fleet.ts";
import { COPY_LOG, copyingLogAside } from "./log-copying.ts";
import { Load, type Pacing, writingThrough } from "./pacing.ts";
import { randomId } from "./random-id.ts";
import { checkMayUseBucket, openRepositories, type SharedCache } from "./repositories.ts";
import { secondThread } from "./second-thread.ts";

export type { Actor } from "../engine/runtime/call.ts";

export interface ForgeOptions {
  home: string;
  /** A PostgreSQL URL, which the home remembers. Without one, the home uses what it used last, or SQLite. */
  database?: string;
  /** An `s3://` URL, which the database remembers. Without one, the repos are where it says, or else in the home. */
  storage?: string;
  /** True for a server, whose timers and merge queue run in the background. */
  daemon: boolean;
  /** The command that runs zz, for the hook that a local `git push` meets. */
  launcher?: string[];
  /** The path of zz's script. If it is given, the Ladder, search and checkpoints run on a second thread. */
  threadScript?: string;
  /** For the forge on that second thread. */
  pacing?: Pacing;
  sharedCache?: SharedCache;
  checks?: ChecksMode;
  /** In a server: the repos and accounts whose checks it runs, besides the admin's. */
  checksFor?: string[];
  /** How checks are run. By default that is as the environment and the home's saved allowances say. */
  machine?: MachineSource;
  /** How many runs of one repo's checks this machine may have at once. By default, one. */
  parallelChecks?: number;
  limits?: Limits;
  clock?: () => number;
  newId?: (prefix: string) => string;
  /** Told of failures that have no caller, such as the background queue's. */
  onError?: (error: unknown) => void;
  /** Lets a simulation make the database and git fail, and decide for itself when to call `runDue`. */
  intercept?: {
    database?(real: Database): Database;
    repository?(real: Repository): Repository;
    bucket?(real: Bucket): Bucket;
    alarm?: Alarm;
  };
}

export interface Forge extends Backend {
  /** Which database is in use, without its password. */
  database: string;
  /** Set where the repos are in a bucket. */
  bucket?: OpenBucket;
  /** Set for a server of such a bucket. It does no job until it has joined. */
  fleet?: Fleet;
  repositories: HomeRepositories;
  /** Local mode has no sign-in: whoever can open the home is who they say they are. */
  localActor(name: string): Promise<Actor>;
  ensureAdmin(request: AdminRequest): Promise<{ username: string; token?: string }>;
  openGit(request: GitRequest): Promise<GitAccess>;
  /** The slug of the repo in a folder below `repos`. */
  slugAt(folder: string): Promise<string | undefined>;
  queueDepth(): Promise<number>;
  /** Gives the function that stops it. */
  watch(listener: (event: EngineEvent) => void): () => void;
  /** Does the jobs that are due, and returns the next time to wake. The alarm calls this. */
  runDue(nowMs: number): Promise<number>;
  /** In local mode: sees what this process made landable through its checks, and into the Ladder. */
  finish(): Promise<void>;
  /** Runs what another forge's engine has sent to its second thread. */
  runHeavyWork(name: string, input: unknown): Promise<unknown>;
  /** Tells all work to end, and closes the home once it has. `underWay` is work that the engine doesn't know of. */
  close(underWay?: Promise<unknown>): Promise<void>;
}

/** Wires an engine to a home's disk and database, for a server or a local command. */
export async function openForge(options: ForgeOptions): Promise<Forge> {
  const {
    daemon,
    launcher,
    checks = "never",
    limits = DEFAULT_LIMITS,
    clock = Date.now,
    newId = randomId,
    onError = () => {},
    intercept,
    pacing,
  } = options;
  const home = openHome(options.home);
  if (launcher) installLauncher(home, launcher);
  if (launcher) installPushLimit(home, limits.push_bytes);
  if (options.storage !== undefined) checkMayUseBucket(home, options.storage, options.database);
  const opened = await openHomeDatabase(home, options.database);
  const { repositories, bucket } = await openRepositories({
    home,
    database: opened,
    url: options.storage,
    cacheBytes: limits.cache_bytes,
    isServer: daemon,
    sharedCache: options.sharedCache,
    intercept: intercept?.bucket,
    interceptRepository: intercept?.repository,
    onError,
  }).catch((error) => opened.close().then(() => Promise.reject(error)));
  const fleet = daemon && bucket ? new Fleet(opened, bucket.key, (repoId) => scheduler.takeOver(repoId)) : undefined;
  const load = new Load();
  const thread = options.threadScript
    ? secondThread(options.threadScript, { home: home.path, limits }, load, onError, bucket)
    : undefined;
  let database = writingThrough(pacing ?? load, intercept?.database?.(opened) ?? opened);
  // Asking a thread that has closed would start another.
  if (thread) database = copyingLogAside(database, async () => closing.aborted || thread.run(COPY_LOG, null), onError);

  const closer = new AbortController();
  const closing = closer.signal;
  setMaxListeners(0, closing);
  const used = new Set<string>();
  const hasUsed = (repoId: string): boolean => used.has(repoId);
  const watchers = new Set<(event: EngineEvent) => void>();
  let code: Promise<CodeReader> | undefined;

  /** A local command has no alarm running, so it does what is due before its operation, and what follows after it. */
  async function aroundOperation<T>(repo: RepoRow, writes: boolean, operation: () => Promise<T>): Promise<T> {
    used.add(repo.id);
    if (checks === "always") await scheduler.start();
    await scheduler.runDue(clock(), { repoId: repo.id, urgency: "first" });
    const result = await operation();
    if (writes) await scheduler.catchUp(repo);
    return result;
  }

  const ports: Ports = {
    storage: new SqlStorage(database),
    repositories,
    code: () => (code ??= import("../adapters/code/reader.ts").then(({ openCodeReader }) => openCodeReader(closing))),
    checks: checkRunner({
      mode: checks,
      serverRunsFor: daemon ? (options.checksFor ?? []) : undefined,
      machine: options.machine,
      parallel: options.parallelChecks,
      repositories,
      hasUsed,
      closing,
    }),
    network: openNetwork(closing, clock),
    secondEngine: thread,
    rest: () => pacing?.rest() ?? setImmediate(),
    secrets: secretsOf(repositories.home),
    processes: processesHere,
    alarm: intercept?.alarm ?? timerAlarm(clock, closing, () => void scheduler.runDue(clock())),
    duties: fleet
      ? fleetDuties(fleet, checks === "always")
      : daemon
        ? SERVER_DUTIES
        : localDuties(checks === "always", hasUsed),
    isServer: daemon,
    aroundOperation: daemon ? undefined : aroundOperation,
    limits,
    clock,
    newId,
    closing,
    logEvent(event) {
      for (const watcher of watchers) watcher(event);
    },
    onError,
  };
  const { engine, invoke, idle } = openEngine(ports, [
    directoryFeature,
    doctorFeature(HOME_CHECKS),
    { operations: purgeHandlers },
  ]);
  const { scheduler } = engine;
  // A server with a bucket starts with nothing to repair, and fetches a repo only when it needs it.
  if (daemon && !bucket) {
    await recover(home, ports);
    for (const repo of await ports.storage.read((db) => db.repos.all())) {
      const refusal = await whyReadOnly(engine, repo).catch((error: unknown) => error);
      if (refusal) onError(refusal);
    }
  }
  if (daemon) await scheduler.start();

  return {
    limits,
    database: opened.description,
    bucket,
    fleet,
    repositories,
    authenticate: (token) => authenticate(engine, token),
    actAs: (actor, name) => actAs(engine, actor, name),
    localActor: (name) => localActor(engine, name),
    ensureAdmin: (request) => ensureAdmin(engine, request),
    sessions: sessionsOf(engine),
    invoke: (operation, input, caller) =>
      invoke(operation, input, caller).catch((error) => Promise.reject(explainStorage(error))),
    async openGit(request) {
      const access = await openGit(engine, request);
      if (request.push) await checkFreeSpace(repositories.home.repos);
      const { decide, repo } = access;
      if (daemon || !decide) return access;
      // What the queue knew of the old head no longer holds after a push.
      return { ...access, decide: (...args) => decide(...args).finally(() => scheduler.catchUp(repo)) };
    },
    slugAt: async (folder) => (await database.read((sql) => selectRepos(sql, "WHERE folder = ?", folder)))[0]?.slug,
    checkHealth: async () => void (await Promise.all([checkHealth(home, database, clock()), bucket?.checkHealth()])),
    queueDepth: () => queueDepth(database),
    watch(listener) {
      watchers.add(listener);
      return () => watchers.delete(listener);
    },
    runDue: (nowMs) => scheduler.runDue(nowMs),
    finish: () => scheduler.beforeExit(),
    runHeavyWork: async (name, input) => (name === COPY_LOG ? opened.log?.copy() : runHeavyWork(engine, name, input)),
    async close(underWay) {
      const isFirst = !closing.aborted;
      closer.abort();
      await Promise.all([underWay, thread?.close()]);
      await idle();
      if (isFirst && daemon) await checkpointEveryRepo(engine, (id) => fleet?.owns(id) ?? true).catch(() => {});
      await repositories.close();
      await bucket?.close();
      await database.close();
    },
  };
}
