import type { Match } from "../../engine/ports/questions.ts";
import {
  type CommonQuestions,
  type First,
  type StateInLane,
  type TableQuestions,
  TOP_RANK,
} from "../../engine/ports/questions.ts";
import type { Value } from "../../engine/schema/table.ts";
import type { TableName } from "../../engine/schema/tables.ts";
import { timerKey } from "../../engine/schema/working-tables.ts";
import { ROOT_LANE } from "../../protocol/names.ts";
import { mayBeIdle } from "../../protocol/nouns/ask.ts";
import { ROLES } from "../../protocol/nouns/role.ts";
import { places } from "./database.ts";

/** A placeholder for the repo's id among a statement's values. */
export const REPO_ID = Symbol("the repo's id");

/** The SQL that follows `SELECT … FROM table WHERE repo_id = ?`, and then the values of its parameters. */
export type Selection = [rest: string, ...values: (Value | typeof REPO_ID)[]];

type Selections<Questions> = {
  [Name in keyof Questions]: Questions[Name] extends unknown[] ? (...args: Questions[Name]) => Selection : never;
};

// Conditions such as `answered = 0` are written as literals, not parameters, so that partial indexes can be used.
// A column is written as `kind || ''` or `seq + 0` to keep the database from choosing an index of it that reads more.

const BEST_FIRST = "ORDER BY priority DESC, seq";

/** Selects a Lane and all those below it. Its parameters are the repo's id, the Lane's id, and the repo's id again. */
const FAMILY = `WITH RECURSIVE family (id) AS (
  SELECT key FROM lanes WHERE repo_id = ? AND key = ?
  UNION ALL
  SELECT lanes.key FROM family CROSS JOIN lanes WHERE lanes.repo_id = ? AND lanes.origin = family.id
)`;

/** Like `FAMILY`, without the Lanes that are held. */
const FAMILY_NOT_HELD = `WITH RECURSIVE family (id) AS (
  SELECT key FROM lanes WHERE repo_id = ? AND key = ? AND frozen = 0
  UNION ALL
  SELECT lanes.key FROM family CROSS JOIN lanes WHERE lanes.repo_id = ? AND lanes.origin = family.id AND lanes.frozen = 0
)`;

// No single range of an index starts at a rank, since priorities fall while `seq` rises. So each search has two parts.
const REST_OF_PRIORITY = "AND priority = ? AND seq > ?";
const LOWER_PRIORITIES = "AND priority < ?";

/** A task has no deadline, so its `due` timer is its `not_before`. */
const DELAYING_TASKS = `AND key LIKE '${timerKey("due", "")}%' AND EXISTS (
  SELECT 1 FROM asks WHERE asks.repo_id = timers.repo_id AND asks.key = substr(timers.key, ${timerKey("due", "").length + 1})
  AND asks.kind = 'work' AND asks.state = 'blocked'
) ORDER BY due_ms LIMIT ?`;

const FIRINGS_IN_FORCE = `AND NOT EXISTS (
  SELECT 1 FROM changesets WHERE changesets.repo_id = firings.repo_id AND changesets.key = firings.subject
  AND changesets.state NOT IN ('in_review', 'approved')
) ORDER BY seq DESC LIMIT ?`;

/** Columns that partial indexes test. Their values are 0 or 1. */
const FLAGS = ["listed", "answered"];

function bySeq(first: First): string {
  return first === "oldest" ? "ORDER BY seq" : "ORDER BY seq DESC";
}

function upTo(limit: number | undefined, rest: string, ...values: Value[]): Selection {
  return limit === undefined ? [rest, ...values] : [`${rest} LIMIT ?`, ...values, limit];
}

/** The indexes by Lane exclude the root Lane, so the query must exclude it too in order to use them. */
function inLaneWithState(lane: string, states: readonly string[], limit: number | undefined): Selection {
  return upTo(limit, `AND lane <> '${ROOT_LANE}' AND lane = ? AND state IN (${places(states)})`, lane, ...states);
}

/**
 * Tests a column in a query that also tests the state. Such a query is best served by the index by state, or by the one by Lane and state,
 * which leaves out the root Lane. The root Lane and the kind `work` hold most rows, so their own indexes are kept out.
 */
function filterBesideState(column: string, value: Value): string {
  if (column === "lane" && value !== ROOT_LANE) return `AND lane <> '${ROOT_LANE}' AND lane = ?`;
  return column === "lane" || (column === "kind" && value === "work") ? `AND ${column} || '' = ?` : `AND ${column} = ?`;
}

function page(first: First, seq: number, columns: Record<string, Value>, limit: number): Selection {
  const tests: string[] = [];
  const values: Value[] = [];
  for (const [column, value] of Object.entries(columns)) {
    const isFlag = FLAGS.includes(column);
    const hasBetterIndex = "state" in columns || (column === "kind" && "lane" in columns);
    const test = hasBetterIndex ? filterBesideState(column, value) : `AND ${column} = ?`;
    tests.push(isFlag ? `AND ${column} = ${Number(value)}` : test);
    if (!isFlag) values.push(value);
  }
  return [
    `${tests.join(" ")} AND seq ${first === "oldest" ? ">" : "<"} ? ${bySeq(first)} LIMIT ?`,
    ...values,
    seq,
    limit,
  ];
}

/** Cloudflare's SQLite takes no longer pattern. */
const LIKE_PATTERN_BYTES = 50;

function wordTest(word: string): Selection {
  const pattern = `%${word.replace(/[!%_]/g, "!$&")}%`;
  if (Buffer.byteLength(pattern) > LIKE_PATTERN_BYTES) return ["AND replace(words, ?, '') <> words", word];
  const test = "words LIKE ? ESCAPE '!'";
  return /^(?:ask|cs)-[0-9a-f]+$/.test(word)
    ? [`AND (${test} OR key LIKE ?)`, pattern, `${word}%`]
    : [`AND ${test}`, pattern];
}

function matching(first: First, seq: number, { columns, words, worker, blocked }: Match, limit: number): Selection {
  const tests = words.map(wordTest);
  if (worker) tests.push(["AND (worker = ? OR (worker > ? AND worker < ?))", worker, `${worker}[`, `${worker}\\`]);
  if (blocked)
    tests.push(["AND ask IN (SELECT key FROM asks WHERE repo_id = ? AND listed = 1 AND state = 'blocked')", REPO_ID]);
  const given = Object.entries(columns).filter((each): each is [string, Value] => each[1] !== undefined);
  tests.push(page(first, seq, Object.fromEntries(given), limit));
  return [tests.map(([test]) => test).join(" "), ...tests.flatMap(([, ...values]) => values)];
}

type Query = [statement: string, ...values: (Value | typeof REPO_ID)[]];

/** Selects the rows whose keys any of the queries gives, and then sorts them and takes the first `limit`. Each query gives one more, so that a page can tell whether more follow. */
function firstOfAll(queries: Query[], order: string, limit: number): Selection {
  const parts = queries.map(([statement], index) => `SELECT key FROM (${statement} ${order} LIMIT ?) AS part${index}`);
  return [
    `AND key IN (${parts.join(" UNION ALL ")}) ${unindexed(order)} LIMIT ?`,
    ...queries.flatMap(([, ...values]) => [...values, limit + 1]),
    limit,
  ];
}

/** Stops the database from walking a whole index in order, when it could sort a few rows that it finds by key. */
function unindexed(order: string): string {
  return order.replace("seq", "seq + 0");
}

/** Returns a test for each column whose value is given, and those values. */
function equalTo(columns: Record<string, string | undefined>): [tests: string, ...values: string[]] {
  const given = Object.entries(columns).filter((each): each is [string, string] => each[1] !== undefined);
  return [given.map(([column]) => `AND ${column} = ?`).join(" "), ...given.map(([, value]) => value)];
}

function bestReady(...[which]: TableQuestions["asks"]["bestReady"]): Selection {
  const { kind, lane, poster, after, limit, exceptAreas = [] } = which;
  const [equalities, ...equalValues] = equalTo({ kind, lane, poster });
  const tests = exceptAreas.length > 0 ? `${equalities} AND area NOT IN (${places(exceptAreas)})` : equalities;
  const values = [...equalValues, ...exceptAreas];
  if (after.seq === 0 && after.priority === TOP_RANK.priority)
    return [`AND state = 'ready' ${tests} ${BEST_FIRST} LIMIT ?`, ...values, limit];
  const ready = `SELECT key FROM asks WHERE repo_id = ? AND state = 'ready' ${tests}`;
  return firstOfAll(
    [
      [`${ready} ${REST_OF_PRIORITY}`, REPO_ID, ...values, after.priority, after.seq],
      [`${ready} ${LOWER_PRIORITIES}`, REPO_ID, ...values, after.priority],
    ],
    BEST_FIRST,
    limit,
  );
}

/** Costs two index lookups per Lane, however many Asks the Lane holds. */
function bestReadyOfEachLane(
  ...[{ kind, family, after, limit }]: TableQuestions["asks"]["bestReadyOfEachLane"]
): Selection {
  const first = (range: string): string =>
    `(SELECT key FROM asks WHERE repo_id = ? AND state = 'ready' AND lane = family.id AND kind = ? ${range} ${BEST_FIRST} LIMIT 1)`;
  return [
    `AND key IN (${mayBeIdle(kind) ? FAMILY_NOT_HELD : FAMILY} SELECT COALESCE(${first(REST_OF_PRIORITY)}, ${first(LOWER_PRIORITIES)}) FROM family)
    ${unindexed(BEST_FIRST)} LIMIT ?`,
    ...([REPO_ID, family, REPO_ID] as const),
    ...([REPO_ID, kind, after.priority, after.seq] as const),
    ...([REPO_ID, kind, after.priority] as const),
    limit,
  ];
}

function pageInState(...[seq, { state, lane, kind }, limit]: TableQuestions["asks"]["pageInState"]): Selection {
  const filters = Object.entries({ lane, kind }).filter((each): each is [string, string] => each[1] !== undefined);
  const tests = filters.map(([column, value]) => filterBesideState(column, value)).join(" ");
  const values = filters.map(([, value]) => value);
  const stored = (storedState: StateInLane, test = ""): Query => [
    `SELECT key FROM asks WHERE repo_id = ? AND listed = 1 AND state = '${storedState}' ${tests} AND seq > ? ${test}`,
    REPO_ID,
    ...values,
    seq,
    ...(test ? ([REPO_ID] as const) : []),
  ];
  const isHeld = "(active = 0 AND lane || '' IN (SELECT key FROM lanes WHERE repo_id = ? AND frozen = 1))";
  const queries =
    state === "held"
      ? [stored("held"), stored("ready", `AND ${isHeld}`), stored("blocked", `AND ${isHeld}`)]
      : [stored(state, `AND NOT ${isHeld}`)];
  return firstOfAll(queries, bySeq("oldest"), limit);
}

const COMMON: Selections<CommonQuestions> = {
  all: () => ["ORDER BY key"],
  some: (limit) => ["ORDER BY key LIMIT ?", limit],
  afterKey: (key, limit) => ["AND key > ? ORDER BY key LIMIT ?", key, limit],
  keysBetween: (from, to, limit) => upTo(limit, "AND key >= ? AND key < ? ORDER BY key", from, to),
  oldestFirst: (limit) => upTo(limit, bySeq("oldest")),
  newestFirst: (limit) => upTo(limit, bySeq("newest")),
  page,
};

const BY_TABLE: { [Name in keyof TableQuestions]: Selections<TableQuestions[Name]> } = {
  asks: {
    followUps: () => ["AND active = 1 AND follows_up = 1"],
    activeInLanes: (lanes) => [`AND active = 1 AND lane IN (${places(lanes)})`, ...lanes],
    oneUnansweredInLane: (lane) => ["AND answered = 0 AND lane = ? LIMIT 1", lane],
    unansweredTasks: () => ["AND answered = 0 AND kind IN ('work', 'resolve_conflict') ORDER BY seq"],
    unansweredLaneSubmissions: (lane) => [
      "AND active = 1 AND kind || '' = 'submit_changeset' AND gathers = 0 AND lane = ?",
      lane,
    ],
    oneIdleTaskInLanes: (lanes) => [
      `AND answered = 0 AND lane IN (${places(lanes)}) AND kind = 'work' AND active = 0 LIMIT 1`,
      ...lanes,
    ],
    oneInFlightInLane: (lane) => [
      "AND active = 1 AND lane = ? AND (holder IS NOT NULL OR kind || '' IN ('submit_changeset', 'resolve_conflict')) LIMIT 1",
      lane,
    ],
    readyOfKind: (kind) => ["AND state = 'ready' AND kind = ? ORDER BY seq", kind],
    newestReadyOfKind: (kind, limit) => ["AND state = 'ready' AND kind = ? ORDER BY seq DESC LIMIT ?", kind, limit],
    bestReady,
    bestReadyOfEachLane,
    readyChangedAfter: (kind, readySeq, seq, limit) => [
      "AND ready_seq IS NOT NULL AND kind = ? AND (ready_seq, seq) > (?, ?) ORDER BY ready_seq, seq LIMIT ?",
      kind,
      readySeq,
      seq,
      limit,
    ],
    pageInState,
    queued: (target, onlyCleared, limit) => [
      `AND state = 'ready' AND queue IS NOT NULL AND queue = ? AND gathers = 0 ${onlyCleared ? "AND cleared = 1" : ""} ${BEST_FIRST} LIMIT ?`,
      target,
      limit,
    ],
    oneQueuedAfter: (target) => [
      "AND state = 'ready' AND queue IS NOT NULL AND queue > ? ORDER BY queue LIMIT 1",
      target,
    ],
    waitingFor: (source, after, limit) => [
      `AND key IN (SELECT target FROM links WHERE repo_id = ? AND kind = 'waits' AND source = ? AND target > ? ORDER BY target LIMIT ?)
      ORDER BY key`,
      REPO_ID,
      source,
      after,
      limit,
    ],
    claimed: () => ["AND holder IS NOT NULL ORDER BY seq"],
    claimedBy: (agent, limit) => ["AND holder IS NOT NULL AND holder = ? LIMIT ?", agent, limit],
    claimedByNamesLike: (account) => ["AND holder IS NOT NULL AND holder >= ? AND holder < ?", account, `${account}\\`],
    activeClaims: (limit) => ["AND listed = 1 AND state = 'claimed' ORDER BY seq LIMIT ?", limit],
    newestClaims: (limit) => ["AND listed = 1 AND state = 'claimed' ORDER BY seq DESC LIMIT ?", limit],
    heldClaims: (limit) => ["AND listed = 1 AND state = 'held' AND holder IS NOT NULL ORDER BY seq LIMIT ?", limit],
  },
  tasks: {
    matching,
    needingAttention: (first, limit) => [`AND state = 'needs_attention' ${bySeq(first)} LIMIT ?`, limit],
    needingAttentionInLanes: (lanes) => [
      `AND state = 'needs_attention' AND lane || '' IN (${places(lanes)})`,
      ...lanes,
    ],
    oneNeedingAttentionInLane: (lane) => [
      `AND state = 'needs_attention' ${filterBesideState("lane", lane)} LIMIT 1`,
      lane,
    ],
    oneCompletedInLane: (lane) => ["AND completed = 1 AND lane = ? LIMIT 1", lane],
    oneUnparkedAfter: (target) => ["AND unparked = 1 AND target > ? ORDER BY target LIMIT 1", target],
    unparkedFor: (target, limit) => ["AND unparked = 1 AND target = ? ORDER BY seq LIMIT ?", target, limit],
    withDraft: () => ["AND drafted = 1 ORDER BY seq"],
    inLaneWithState: (lane, states, limit) => inLaneWithState(lane, states, limit),
  },
  changesets: {
    matching,
    live: () => ["AND state IN ('in_review', 'approved', 'gathered') ORDER BY seq"],
    liveBefore: (seq, limit) => ["AND state IN ('in_review', 'approved', 'gathered') AND seq < ? LIMIT ?", seq, limit],
    liveOfAccount: (account) => ["AND live_of IS NOT NULL AND live_of IN (?, '')", account],
    inReviewOrApproved: () => ["AND state IN ('in_review', 'approved') ORDER BY seq"],
    newestInState: (state, limit) => ["AND state = ? ORDER BY seq DESC LIMIT ?", state, limit],
    withHead: (commit) => ["AND head = ?", commit],
    liveInLane: (lane) => [`AND state IN ('in_review', 'approved') ${filterBesideState("lane", lane)}`, lane],
    inLaneWithState: (lane, states, limit) => inLaneWithState(lane, states, limit),
    newestFailed: (limit) => ["AND state = 'failed_checks' ORDER BY seq DESC LIMIT ?", limit],
    landedAfter: (seq, limit) => ["AND state IN ('merged', 'rolled') AND seq > ? ORDER BY seq LIMIT ?", seq, limit],
    withMergeGrant: () => [
      "AND key IN (SELECT target FROM links WHERE repo_id = ? AND kind = 'may_push') ORDER BY seq",
      REPO_ID,
    ],
  },
  lanes: {
    family: (lane) => [`AND key IN (${FAMILY} SELECT id FROM family)`, REPO_ID, lane, REPO_ID],
    paused: (first, limit) => [`AND paused = 1 ${bySeq(first)} LIMIT ?`, limit],
    withIdInAnyCase: (id) => ["AND LOWER(key) = ? LIMIT 1", id.toLowerCase()],
  },
  grants: {
    atLeast: (role) => ["AND level >= ? ORDER BY level DESC, key", ROLES.indexOf(role)],
    ofAccount: (account) => ["AND account = ? ORDER BY key", account],
    ofAccountHighestFirst: (account) => ["AND account = ? ORDER BY level DESC, key", account],
    lowestOfAccount: (account) => ["AND account = ? AND level = 0 ORDER BY key", account],
    ofManagedAgents: () => ["AND key <> account ORDER BY key"],
  },
  decisions: {
    from: (seq) => ["AND seq >= ? ORDER BY seq", seq],
    newestUpTo: (seq, limit) => ["AND seq <= ? ORDER BY seq DESC LIMIT ?", seq, limit],
  },
  reverts: {
    inOrder: () => ["ORDER BY seq, key"],
    ofIncident: (incident, limit) => ["AND incident = ? ORDER BY seq LIMIT ?", incident, limit],
  },
  timers: {
    dueBy: (nowMs, limit) => upTo(limit, "AND due_ms <= ? ORDER BY due_ms, key", nowMs),
    earliest: () => ["ORDER BY due_ms LIMIT 1"],
    leases: () => ["AND (key LIKE 'lease %' OR key LIKE 'seat %')"],
    delayingTasks: (limit) => [DELAYING_TASKS, limit],
  },
  output: {
    after: (subject, position, limit) =>
      upTo(limit, "AND subject = ? AND position > ? ORDER BY position", subject, position),
    newest: (subject) => ["AND subject = ? ORDER BY position DESC LIMIT 1", subject],
    endingBy: (claim, bytes) => ["AND claim = ? AND end_bytes <= ?", claim, bytes],
  },
  shards: {
    ofTask: (task) => ["AND task = ?", task],
  },
  notices: {
    newestSince: (atMs, limit) => ["AND at_ms > ? ORDER BY at_ms DESC LIMIT ?", atMs, limit],
  },
  insights: {
    newestLive: (limit) => upTo(limit, "AND retired = 0 ORDER BY seq DESC"),
    liveWithDigest: (digest) => ["AND digest = ? AND retired = 0 LIMIT 1", digest],
  },
  cascades: {
    unsettled: () => ["AND unsettled = 1 ORDER BY seq"],
  },
  votes: {
    open: (first, limit) => upTo(limit, `AND state = 'open' ${bySeq(first)}`),
  },
  reports: {
    open: (first, limit) => [`AND state = 'open' ${bySeq(first)} LIMIT ?`, limit],
    openFrom: (account) => ["AND state = 'open' AND account = ? ORDER BY seq", account],
  },
  trustEvents: {
    newestOfAgent: (agent, limit) => ["AND agent = ? ORDER BY seq DESC, key LIMIT ?", agent, limit],
  },
  firings: {
    ofTripwire: (tripwire) => ["AND tripwire = ?", tripwire],
    ofTripwireAbout: (tripwire, subject) => ["AND subject = ? AND tripwire = ?", subject, tripwire],
    about: (subjects) => [`AND subject IN (${places(subjects)})`, ...subjects],
    newestInForce: (limit) => [FIRINGS_IN_FORCE, limit],
  },
  seats: {
    active: () => ["AND active = 1 ORDER BY seq"],
    activeInLane: (lane) => ["AND active = 1 AND lane = ? ORDER BY seq", lane],
    activeOfAgent: (agent) => ["AND active = 1 AND agent = ? ORDER BY seq", agent],
  },
  boardItems: {
    inLane: (lane) => ["AND lane = ? ORDER BY seq", lane],
  },
  blockers: {
    inLane: (lane) => ["AND lane = ? ORDER BY seq", lane],
  },
  questions: {
    inLane: (lane) => ["AND lane = ? ORDER BY seq", lane],
  },
  venues: {
    openInLane: (lane) => ["AND state = 'open' AND lane = ? ORDER BY seq", lane],
    unarchivedInLane: (lane) => ["AND state <> 'archived' AND lane = ? ORDER BY seq", lane],
  },
  boardChanges: {
    newestInLane: (lane) => ["AND lane = ? ORDER BY seq DESC LIMIT 1", lane],
    byOthers: (lane, afterSeq, seat, limit) => [
      "AND lane = ? AND seq > ? AND seat <> ? ORDER BY seq DESC LIMIT ?",
      lane,
      afterSeq,
      seat,
      limit,
    ],
  },
};

type AnySelections = Partial<Record<string, (...args: never[]) => Selection>>;

/** The SQL for one of the engine's questions. */
export function selectionFor(table: TableName, question: string, args: readonly unknown[]): Selection {
  const own: AnySelections | undefined = BY_TABLE[table as keyof TableQuestions];
  const select = own?.[question] ?? (COMMON as AnySelections)[question];
  if (!select) throw new Error(`The table ${table} has no question ${question}.`);
  return select(...(args as never[]));
}
