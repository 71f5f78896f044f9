import { accountOf } from "../../protocol/names.ts";
import {
  type AskRecord,
  askState,
  changesetOf,
  isBookkeeping,
  isIdle,
  isTaskKind,
  posterOf,
} from "../../protocol/nouns/ask.ts";
import type {
  Blocker,
  BoardChange,
  ItemRecord,
  QuestionSet,
  RunFindings,
  SeatRecord,
  Venue,
} from "../../protocol/nouns/board.ts";
import { type CascadeRecord, isSettled } from "../../protocol/nouns/cascade.ts";
import { type Changeset, type Decision, isLive } from "../../protocol/nouns/changeset.ts";
import type { Entry } from "../../protocol/nouns/entry.ts";
import type { Insight } from "../../protocol/nouns/insight.ts";
import type { LaneRecord } from "../../protocol/nouns/lane.ts";
import type { PullRequest } from "../../protocol/nouns/pull-request.ts";
import type { RevertRecord } from "../../protocol/nouns/revert.ts";
import { type Grant, ROLES, roleEverywhere } from "../../protocol/nouns/role.ts";
import type { AllowedSecret } from "../../protocol/nouns/secret.ts";
import type { TaskRecord } from "../../protocol/nouns/task.ts";
import { isFinished } from "../../protocol/nouns/task.ts";
import type { Firing } from "../../protocol/nouns/tripwire.ts";
import type { Report, TrustEvent, TrustRecord } from "../../protocol/nouns/trust.ts";
import type { Vote } from "../../protocol/nouns/vote.ts";
import type { HotFiles } from "../../protocol/rules/hot-files.ts";
import { stageOf } from "../../protocol/rules/progress.ts";
import { searchable } from "../../protocol/search-words.ts";
import { sha1 } from "../digest.ts";
import type { Table } from "./table.ts";
import { table } from "./table.ts";
import { WORKING } from "./working-tables.ts";

/** Two Insights have the same digest if they say the same thing in the same Lane. */
export function insightDigest({ lane, kind, text, paths }: Pick<Insight, "lane" | "kind" | "text" | "paths">): string {
  return sha1(JSON.stringify([lane, kind, text, paths]));
}

export type DecisionRecord = Decision & { seq: number };

/** What happened in one minute, hour or day. A period with no activity has no row. */
export interface Activity {
  key: string;
  start_ms: number;
  landed: number;
  microdollars: number;
}

/** How many idle tasks of a Lane are ready, or would be if the Lane were not held. The root Lane has no row. */
export interface LaneBacklog {
  lane: string;
  ready: number;
}

export function trustEventKey({ agent, kind, about }: Pick<TrustEvent, "agent" | "kind" | "about">): string {
  return `${agent} ${kind} ${about}`;
}

/** The cause is truncated, because it may include a folder's name that is too long for a database index. */
export function firingKey({ tripwire, cause }: Pick<Firing, "tripwire" | "cause">): string {
  return `${tripwire} ${cause.slice(0, 500)}`;
}

/** Counts the ready Asks of each kind, the held reviews, and the approved Changesets that are held. */
function tallyOfAsk(ask: AskRecord): string | undefined {
  const state = askState(ask);
  if (state === "ready") return `ready:${ask.kind}`;
  const isCounted = ask.kind === "changeset_review" || (ask.kind === "submit_changeset" && ask.unmet.length === 0);
  return state === "held" && isCounted ? `held:${ask.kind}` : undefined;
}

/**
 * Whether it is the `submit_changeset` of an approved change that is not just waiting its turn in a stack, or for its pull
 * request.
 */
function waitsToLand({ kind, answer, unmet, gathered, below, published, frozen }: AskRecord): boolean {
  return (
    kind === "submit_changeset" && !answer && unmet.length === 0 && !gathered && (!(below || published) || !!frozen)
  );
}

/** A table that is read Lane by Lane, in history order. */
function byLane<Doc extends { seq: number; lane: string }>(
  name: string,
  key: (doc: Doc) => string,
  columns: Table<Doc>["columns"] = {},
): Table<Doc> {
  return { name, key, columns: { seq: ({ seq }) => seq, lane: ({ lane }) => lane, ...columns } };
}

/** Indexes of the history. Replay rebuilds each of these, and `links` and `tallies`. */
export const INDEXES = {
  grants: table<Grant>({
    name: "grants",
    key: (grant) => grant.principal,
    columns: { account: (grant) => accountOf(grant.principal), level: (grant) => ROLES.indexOf(roleEverywhere(grant)) },
  }),
  lanes: table<LaneRecord>({
    name: "lanes",
    key: (lane) => lane.id,
    columns: {
      seq: (lane) => lane.seq,
      origin: (lane) => lane.origin,
      paused: ({ hold, stop }) => (hold || stop ? 1 : 0),
      frozen: ({ frozen }) => (frozen ? 1 : 0),
    },
  }),
  laneBacklogs: table<LaneBacklog>({ name: "lane_backlogs", key: ({ lane }) => lane, columns: {} }),
  asks: table<AskRecord>({
    name: "asks",
    key: (ask) => ask.id,
    columns: {
      seq: (ask) => ask.seq,
      lane: (ask) => ask.lane,
      kind: (ask) => ask.kind,
      state: askState,
      priority: (ask) => ask.priority,
      holder: (ask) => ask.claim?.holder ?? null,
      listed: (ask) => Number(!isBookkeeping(ask.kind)),
      answered: (ask) => Number(ask.answer !== null),
      gathers: (ask) => Number(ask.payload.gathers === true),
      cleared: (ask) => Number(ask.cleared_by !== undefined),
      active: (ask) => Number(ask.answer === null && !isIdle(ask) && !isBookkeeping(ask.kind)),
      follows_up: (ask) => Number(isTaskKind(ask.kind) && changesetOf(ask) !== undefined),
      poster: posterOf,
      ready_seq: (ask) => ask.ready_seq ?? null,
      queue: (ask) => (ask.kind === "submit_changeset" ? (ask.target as string) : null),
      area: (ask) => ask.area ?? "",
    },
    tallies: [
      tallyOfAsk,
      (ask) => (waitsToLand(ask) ? "waiting" : undefined),
      (ask) => (waitsToLand(ask) ? `waiting:${ask.target}` : undefined),
    ],
  }),
  tasks: table<TaskRecord>({
    name: "tasks",
    key: (task) => task.id,
    columns: {
      seq: (task) => task.seq,
      lane: (task) => task.lane,
      state: (task) => task.state,
      drafted: (task) => Number(task.draft !== null),
      completed: ({ state, delivered, cancelled }) => Number(state === "closed" && delivered && !cancelled),
      target: (task) => task.target,
      ask: (task) => task.ask,
      worker: (task) => task.worker ?? "",
      gathered: (task) => Number(!!task.gathered),
      stage: stageOf,
      words: (task) => searchable(task.description),
      unparked: (task) =>
        Number(
          !isFinished(task) && task.parked === null && !task.parts && (task.state !== "in_flight" || !!task.holder),
        ),
    },
    tallies: [
      (task) => `task:${task.state}`,
      (task) => (task.gathered && task.state === "in_flight" ? "task:gathered" : undefined),
    ],
  }),
  changesets: table<Changeset>({
    name: "changesets",
    key: (changeset) => changeset.id,
    columns: {
      seq: (changeset) => changeset.seq,
      lane: (changeset) => changeset.lane,
      state: (changeset) => changeset.state,
      /** Whose work it is, while it is live. A Lane Changeset may be anyone's. */
      live_of: (changeset) => (isLive(changeset) ? (changeset.parts ? "" : accountOf(changeset.author)) : null),
      target: (changeset) => changeset.target,
      head: (changeset) => changeset.head,
      words: (changeset) => searchable(changeset.message),
    },
    tallies: [(changeset) => `changeset:${changeset.state}`],
  }),
  /** The files of each target that have conflicted lately. */
  hotFiles: table<HotFiles>({ name: "hot_files", key: ({ target }) => target, columns: {} }),
  /** Each runner's latest pause of each cause. */
  notices: table<Entry<"PAUSE">>({
    name: "notices",
    key: ({ from, cause }) => `${from} ${cause}`,
    columns: { at_ms: ({ at }) => Date.parse(at) },
  }),
  insights: table<Insight>({
    name: "insights",
    key: (insight) => insight.id,
    columns: {
      seq: (insight) => insight.seq,
      lane: (insight) => insight.lane,
      kind: (insight) => insight.kind,
      retired: (insight) => Number(insight.retired !== null),
      digest: insightDigest,
    },
  }),
  allowedSecrets: table<AllowedSecret>({ name: "allowed_secrets", key: ({ fingerprint }) => fingerprint, columns: {} }),
  decisions: table<DecisionRecord>({
    name: "decisions",
    key: ({ commit }) => commit,
    columns: {
      seq: ({ seq }) => seq,
      author: ({ author }) => author,
      whole: ({ parts }) => Number(parts !== undefined),
    },
  }),
  reverts: table<RevertRecord>({
    name: "reverts",
    key: ({ id }) => id,
    columns: { seq: ({ seq }) => seq, incident: ({ order, landed_seq }) => (landed_seq === null && order?.id) || null },
  }),
  pullRequests: table<PullRequest>({
    name: "pull_requests",
    key: ({ id }) => id,
    columns: { seq: ({ seq }) => seq, state: ({ state }) => state, urgent: ({ urgent }) => Number(!!urgent) },
  }),
  activity: table<Activity>({ name: "activity", key: ({ key }) => key, columns: {} }),
  trust: table<TrustRecord>({
    name: "trust",
    key: ({ agent }) => agent,
    columns: { good: ({ good }) => good, bad: ({ bad }) => bad },
  }),
  trustEvents: table<TrustEvent>({
    name: "trust_events",
    key: trustEventKey,
    columns: { agent: ({ agent }) => agent, seq: ({ seq }) => seq },
  }),
  reports: table<Report>({
    name: "reports",
    key: ({ id }) => id,
    columns: { seq: ({ seq }) => seq, state: ({ state }) => state, account: ({ from }) => accountOf(from) },
  }),
  votes: table<Vote>({
    name: "votes",
    key: ({ id }) => id,
    columns: { seq: ({ seq }) => seq, state: ({ resolved }) => resolved ?? "open" },
  }),
  cascades: table<CascadeRecord>({
    name: "cascades",
    key: ({ id }) => id,
    columns: { seq: ({ seq }) => seq, unsettled: ({ targets }) => Number(!targets.every(isSettled)) },
  }),
  firings: table<Firing>({
    name: "firings",
    key: firingKey,
    columns: { seq: ({ seq }) => seq, tripwire: ({ tripwire }) => tripwire, subject: ({ subject }) => subject },
  }),
  seats: byLane<SeatRecord>("seats", ({ letter }) => letter, {
    agent: ({ agent }) => agent,
    active: ({ ended }) => Number(ended === null),
  }),
  /** The next three tables hold only open items. */
  boardItems: byLane<ItemRecord>("board_items", ({ id }) => id),
  blockers: byLane<Blocker>("blockers", ({ id }) => id),
  questions: byLane<QuestionSet>("questions", ({ id }) => id),
  venues: byLane<Venue>("venues", ({ id }) => id, { state: ({ state }) => state }),
  boardChanges: byLane<BoardChange>("board_changes", ({ seq }) => String(seq), { seat: ({ seat }) => seat ?? "" }),
  findings: byLane<RunFindings>("findings", ({ seq }) => String(seq), { task: ({ task }) => task }),
};

export const TABLES = { ...INDEXES, ...WORKING };

/**
 * `waits`: from an Ask or task to those that depend on it. `contests`, `resolves`: from a path to tasks with a conflict there.
 * `describes`: from a rung's path to the onboarding Asks for it.
 * `imported`: from a key in a backlog to the tasks that were imported under it.
 * `may_push`: from an account to the Changesets for which it, or a managed agent of its, holds a merge grant.
 * `reverts_next`: from a revert to the Changesets that may land only after it.
 * `built_on`: from a task to the Asks that are offered once it is submitted.
 * `backports`: from a commit to the Changesets that repeat it on other targets.
 * `merged_with`: from a commit of a pull request to the Changeset that landed by merging that.
 * `hinted`: from a path to the entry that suggested `merge=union` for it.
 */
export type LinkKind =
  | "waits"
  | "contests"
  | "resolves"
  | "describes"
  | "imported"
  | "may_push"
  | "reverts_next"
  | "built_on"
  | "backports"
  | "merged_with"
  | "hinted";

export type TableName = keyof typeof TABLES;

/** The type of a table's documents. */
export type DocOf<Name extends TableName> = (typeof TABLES)[Name] extends Table<infer Doc> ? Doc : never;
