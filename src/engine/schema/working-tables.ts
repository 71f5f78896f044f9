import type { Draft } from "../../protocol/nouns/entry.ts";
import type { Shard } from "../../protocol/nouns/repo.ts";
import type { Mirror } from "../../protocol/operations/mirror.ts";
import type { Order } from "../../protocol/rules/incidents.ts";
import type { RedHead } from "../../protocol/rules/red-head.ts";
import type { Assignment, Trial } from "../../protocol/rules/trial.ts";
import { sha256 } from "../digest.ts";
import { table } from "./table.ts";
import type { FollowedIssue, HostRecord, WebhookRecord } from "./upstream-rows.ts";

export type TimerKind =
  | "lease"
  | "seat"
  | "due"
  | "dependents"
  | "vote"
  | "runner"
  | "red_head"
  | "retired_targets"
  | "shard"
  | "account"
  | "deleted_agent"
  | "old_grants";

/**
 * Entries set and clear the kinds `lease`, `seat`, `due`, `dependents` and `vote`, though a renewal moves a `lease` or a `seat`
 * without an entry. The other kinds are working state.
 */
export interface Timer {
  kind: TimerKind;
  subject: string;
  due_ms: number;
  /** The time remaining. Set only while a HOLD has paused the timer. */
  left_ms?: number;
}

export function timerKey(kind: TimerKind, subject: string): string {
  return `${kind} ${subject}`;
}

/** A record that a ref is about to move. Any process that finds that the ref has moved appends `entries`. */
export interface Intent {
  id: string;
  ref: string;
  from: string | null;
  to: string;
  changesets: string[];
  entries: Draft[];
}

/** A run of the checks that is under way. */
export interface CheckLease extends Assignment {
  id: string;
  runner: string;
  /** Where it runs, if the runner said. */
  machine?: string;
  /** For outside CI: when the commit was offered to it. */
  offered_ms?: number;
  /** Its result is no longer needed. It keeps its place on the machine until its runner has stopped it. */
  isDropped?: true;
}

/** One target's merge queue: its progress in checking changes. If it is lost, some checks merely run again. */
export interface Queue {
  ref: string;
  version: number;
  trial?: Trial;
  red?: RedHead;
  /** Oldest first. */
  leases: CheckLease[];
  /** Set when a runner has just reported, and is expected to ask for the next run. */
  attended?: true;
  /** Higher than that of every other queue if it had the last run, so that the targets take turns. */
  turn?: number;
}

export interface ShardRecord extends Omit<Shard, "clone_url" | "default_branch" | "target"> {
  /** Absent means the default branch. */
  target?: string;
  /** Relative to the folder of repos. */
  folder: string;
  claim: string;
  /** The ref in the root repo that keeps a nested shard's base alive. */
  pin: string | null;
  /** The fingerprints of the secrets that it is known to have been sent. */
  secrets?: string[];
}

/** One agent run under one claim. */
export interface Run {
  ask: string;
  claim: string;
  agent: string;
  folder: string | null;
  bytes: number;
  last_output_at: string;
}

export interface RunOutput {
  /** The task, or the Ask if it is not part of one. */
  subject: string;
  position: number;
  ask: string;
  claim: string;
  agent: string;
  at: string;
  text: string;
  end_bytes: number;
}

/** A repo has one mirror at most. */
export const MIRROR_KEY = "mirror";

export interface StoredRemote {
  url: string;
  /** Its credentials, encrypted with the home's key. */
  sealed?: string;
}

/** What a mirror knows of one branch that it keeps in step. */
export interface MirroredBranch {
  /** The newest upstream commit that zz has acted on. An upstream without it has been rewritten. */
  seen: string | null;
  /** The newest commit that zz offered for a pull request. */
  published: string | null;
  /** The newest commit whose changes upstream is known to have, possibly as a squashed commit. */
  absorbed: string | null;
  conflict: { task: string; upstream: string; absorbed: string[]; paths: string[] } | null;
}

/** A repo's mirror, and its default branch. It may hold credentials, so none of it enters the history. */
export interface MirrorRecord
  extends MirroredBranch,
    Pick<Mirror, "branch" | "every_seconds" | "by" | "synced_at" | "failure"> {
  /** A new id for each remote, so that a sync still running against the previous remote records nothing. */
  id: string;
  remote: StoredRemote;
  /** Its LFS server, if its owner has named one. */
  lfs?: StoredRemote;
  due_ms: number;
  targets?: (MirroredBranch & { name: string })[];
  /** Set if zz also uses the API of the remote's host. */
  host?: HostRecord;
}

/** How far some part of the Ladder has processed the default branch. If it is lost, the work is simply redone. */
export interface LadderCursor {
  name: string;
  /** The newest commit that has been fully processed. */
  at: string | null;
  /** The target commit of a step in progress. `done` and `total` count its paths. */
  towards?: string;
  done?: number;
  total?: number;
}

/** What one source file at the head uses. The keys of the graph's tables are digests. */
export interface GraphNode {
  key: string;
  path: string;
  uses: { symbol: string; paths: string[]; symbols: string[] }[];
  unanalysed: string | null;
  /** Index keys for what the node depends on. A change to a file marks the nodes with matching clues as stale. */
  clues: string[];
}

/** How far a seat has read, and whether it is waiting. */
export interface Presence {
  letter: string;
  seen: number;
  /** `space` and `pid` name the process that waits. */
  wait?: { id: string; since: number; space: string; pid: number; until_ms: number };
}

/** A repo has one row of guesses, so that a claim reads it from memory. */
export const GUESSES_KEY = "guesses";

/** The files that the Ladder expects to change, for the next few tasks that have no paths and for those under way. */
export interface Guesses {
  byTask: Record<string, string[]>;
}

/** Working state, which lives outside the history. */
export const WORKING = {
  timers: table<Timer>({
    name: "timers",
    key: (timer) => timerKey(timer.kind, timer.subject),
    columns: { due_ms: (timer) => timer.due_ms },
  }),
  intents: table<Intent>({ name: "intents", key: (intent) => intent.ref, columns: {} }),
  shards: table<ShardRecord>({
    name: "shards",
    key: (shard) => shard.slug.toLowerCase(),
    columns: { folder: (shard) => shard.folder, task: (shard) => shard.task },
  }),
  /** Deleted shards whose folders have yet to be removed. */
  bin: table<ShardRecord>({ name: "bin", key: (shard) => shard.folder, columns: {} }),
  queues: table<Queue>({
    name: "queues",
    key: (queue) => queue.ref,
    // A row from an older zz has no `leases`.
    columns: { unleased: ({ trial, leases = [] }) => Number(!!trial && leases.every(({ isDropped }) => isDropped)) },
  }),
  watches: table<{ agent: string }>({ name: "watches", key: ({ agent }) => agent, columns: {} }),
  mirrors: table<MirrorRecord>({
    name: "mirrors",
    key: () => MIRROR_KEY,
    columns: { due_ms: (mirror) => mirror.due_ms },
  }),
  issues: table<FollowedIssue>({ name: "issues", key: ({ number }) => String(number), columns: {} }),
  webhooks: table<WebhookRecord>({
    name: "webhooks",
    key: ({ id }) => id,
    columns: {
      // A webhook with something to send waits for its time. Any other waits for the history to grow.
      due_ms: ({ pending, due_ms }) => (pending.length > 0 ? due_ms : Number.MAX_SAFE_INTEGER),
      read_to: ({ pending, read_to }) => (pending.length > 0 ? Number.MAX_SAFE_INTEGER : read_to),
    },
  }),
  cursors: table<LadderCursor>({ name: "ladder_cursors", key: ({ name }) => name, columns: {} }),
  /** Completed requests that are not in the notes yet. */
  rungWrites: table<{ ask: string; seq: number }>({
    name: "rung_writes",
    key: ({ ask }) => ask,
    columns: { seq: ({ seq }) => seq },
  }),
  graphNodes: table<GraphNode>({ name: "graph_nodes", key: ({ key }) => key, columns: {} }),
  /** Keyed by a clue and then a node's key. */
  graphClues: table<{ key: string; path: string }>({ name: "graph_clues", key: ({ key }) => key, columns: {} }),
  graphStale: table<{ key: string; path: string }>({ name: "graph_stale", key: ({ key }) => key, columns: {} }),
  /** Lanes under `end_of_lane` that may have something to gather, take out or propose. */
  lanesDue: table<{ lane: string }>({ name: "lanes_due", key: ({ lane }) => lane, columns: {} }),
  /** Stacked Changesets that may have to be moved, since the one below them has ended. */
  stacksDue: table<{ changeset: string }>({ name: "stacks_due", key: ({ changeset }) => changeset, columns: {} }),
  guesses: table<Guesses>({ name: "guesses", key: () => GUESSES_KEY, columns: {} }),
  /**
   * Dependents that a cascade has yet to reach, and that its starter can't read. They are kept out of the history,
   * which would reveal that they exist.
   */
  cascadeOffers: table<{ key: string; cascade: string; target: string }>({
    name: "cascade_offers",
    key: ({ key }) => key,
    columns: {},
  }),
  /** Runbooks whose ROLL is still to do. */
  runbooks: table<Order & { id: string; since?: string }>({ name: "runbooks", key: ({ id }) => id, columns: {} }),
  /** For each `message_share` tripwire, who wrote the latest Asks and Answers. */
  windows: table<{ tripwire: string; authors: string[] }>({
    name: "windows",
    key: ({ tripwire }) => tripwire,
    columns: {},
  }),
  presences: table<Presence>({ name: "presences", key: ({ letter }) => letter, columns: {} }),
  runs: table<Run>({ name: "runs", key: (run) => run.claim, columns: {} }),
  output: table<RunOutput>({
    name: "run_output",
    key: (chunk) => `${chunk.subject} ${chunk.position}`,
    columns: {
      subject: (chunk) => chunk.subject,
      position: (chunk) => chunk.position,
      claim: (chunk) => chunk.claim,
      end_bytes: (chunk) => chunk.end_bytes,
    },
  }),
};

/** The symbol name used for code outside any declaration. */
export const NO_SYMBOL = "";

/** Hashes text into a key for the graph's tables, since a path can be too long for a database key. */
export function graphKey(text: string): string {
  return sha256(text).slice(0, 20);
}
