import type { Limits } from "../protocol/limits.ts";
import type { CheckMachine, CheckRun, RunLease } from "../protocol/nouns/checks.ts";
import type { Remote } from "../protocol/rules/mirror-address.ts";
import type { CodeReader } from "./ports/code.ts";
import type { Network } from "./ports/code-host.ts";
import type { Repositories } from "./ports/git.ts";
import type { Session, Storage } from "./ports/storage.ts";
import type { RepoRow } from "./schema/repo-row.ts";
import type { StoredRemote } from "./schema/working-tables.ts";

/** Time and randomness, passed in so that a seed can replay a run. */
export interface Sources {
  clock(): number;
  newId(prefix: string): string;
}

/** An event for the operator's log, which no reply to a request would show. */
export type EngineEvent =
  | { event: "landed"; repo: string; target: string; commit: string; changesets: string[] }
  | { event: "mirror failed"; repo: string; code: string };

/** The host's timer, which calls the scheduler's `runDue`. */
export interface Alarm {
  /**
   * Asks for a call at this time, or at once if it has passed. It does not cancel a pending call at an earlier time.
   */
  set(atMs: number): void;
}

/**
 * How soon a job must run.
 *
 * A `first` job must finish before a command reads the repo. A `soon` job follows from a command, and a local command
 * waits for it. A `later` job is slow, and no command waits for it.
 */
export type Urgency = "first" | "soon" | "later";

export interface JobName {
  name: string;
  urgency: Urgency;
}

/** Says which background jobs this process takes on. A server takes on all of them. */
export interface Duties {
  /** Set if no other process commits to this one's repos. It then has no reason to wake while nothing is due. */
  isAlone?: true;
  /** Whether this process searches the storage for the job's work that other processes have left undone. */
  looksFor(job: JobName, repoId?: string): boolean;
  /**
   * Present where servers share out the repos. Whether the job is this one's to do in a repo, which it may take if none
   * has it. It is told of a repo that it gains by `Scheduler.takeOver`.
   */
  has?(job: JobName, repoId: string): Promise<boolean>;
  /** Whether this process runs the job when its alarm goes off. */
  runs(job: JobName, repoId: string): boolean;
  /** Whether this process, before it exits, finishes the job's work that its own commits have caused. */
  finishes(job: JobName, repoId: string): boolean;
}

/** Runs repos' checks on the host's own machine. */
export interface CheckRunner {
  machine: CheckMachine;
  /** Whether this host may run the repo's checks. They are untrusted code, so it needs explicit permission. */
  mayRun(db: Session, repo: RepoRow): Promise<boolean>;
  /** Whether this host runs the repo's checks in the background. `mayRun` must also allow it. */
  runsUnasked(repoId: string): boolean;
  /** Checks a leased commit, and reports through the lease. */
  run(repo: RepoRow, run: CheckRun, lease: RunLease): Promise<unknown>;
}

export interface Secrets {
  /** Returns the SHA-256 of some text. It must be fast enough for a large request. */
  digest(text: string): Buffer;
  /** Encrypts text with a key of 32 bytes. */
  seal(key: Buffer, text: string): string;
  unseal(key: Buffer, text: string): string;
  /** Encrypts a remote's credentials with a key that is in neither the storage nor a backup. */
  sealRemote(remote: Remote): Promise<StoredRemote>;
  unsealRemote(stored: StoredRemote): Promise<Remote>;
  /** Encrypts text in the same way. It can be read only with the same `purpose`, such as the address that it is for. */
  sealFor(purpose: string, text: string): Promise<string>;
  /** Undefined if the key is lost, as after a restore. */
  unsealFor(purpose: string, sealed: string): Promise<string | undefined>;
  /** A copy of some JSON in which well-known kinds of key are masked. */
  withoutKeys<T>(value: T): Promise<T>;
}

/** Identifies a process. Two `pid`s can be compared only if they have the same `space`. */
export interface ProcessId {
  space: string;
  pid: number;
}

export interface Processes {
  own(): ProcessId;
  /** Returns true only if the process is known to be dead. */
  hasDied(process: ProcessId): boolean;
}

export interface OtherEngine {
  /** Runs heavy work or a message there, by its name. A refusal arrives as a `Refusal`. */
  run(name: string, input: unknown): Promise<unknown>;
}

/** Another engine on the same storage and repos, which does not share a thread with this one. */
export interface SecondEngine extends OtherEngine {
  /** Keeps that engine from resting until `result` settles, because a request is waiting for its work. */
  hurry<T>(result: Promise<T>): Promise<T>;
}

/** All that a host provides. The engine reaches nothing outside itself in any other way. */
export interface Ports extends Sources {
  storage: Storage;
  repositories: Repositories;
  /** Returns the code reader. The parsers are large, so they are loaded on first use. */
  code(): Promise<CodeReader>;
  checks: CheckRunner;
  network: Network;
  secondEngine?: SecondEngine;
  /**
   * Present where each repo has an engine of its own. Returns that engine, unless it is this one. Of such a repo, this
   * engine can read git, its row, its grants and its cascades' Lanes as they were opened. All else takes a message.
   */
  otherEngineOf?(repoId: string): OtherEngine | undefined;
  /** Heavy work awaits this between its steps, with nothing locked. It takes longer while the host is busy. */
  rest(): Promise<void>;
  secrets: Secrets;
  processes: Processes;
  alarm: Alarm;
  duties: Duties;
  limits: Limits;
  /** Whether this process stays up, and keeps every repo's jobs going. */
  isServer: boolean;
  /** Aborted when the host is closing. */
  closing: AbortSignal;
  /** Wraps each operation on a repo, once its caller is admitted. A host with no alarm runs the due jobs here. */
  aroundOperation?<T>(repo: RepoRow, writes: boolean, operation: () => Promise<T>): Promise<T>;
  logEvent(event: EngineEvent): void;
  /** Reports a failure that has no caller to be thrown to. */
  onError(error: unknown): void;
}
