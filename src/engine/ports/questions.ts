import type { AskKind } from "../../protocol/nouns/ask.ts";
import type { Role } from "../../protocol/nouns/role.ts";
import type { Value } from "../schema/table.ts";
import type { TableName } from "../schema/tables.ts";

// The named queries that the engine may run on each table, with their arguments. For example:
// `state.asks.find("claimedBy", agent, 20)`. Rows come oldest first, unless a name or comment says otherwise.

/** Which end of the history comes first. */
export type First = "oldest" | "newest";

/** An Ask's place in the order in which Asks are offered: by priority, and then oldest first. */
export interface Rank {
  priority: number;
  seq: number;
}

/** Ranks above every Ask. */
export const TOP_RANK: Rank = { priority: Number.MAX_SAFE_INTEGER, seq: 0 };

export type StateInLane = "ready" | "blocked" | "held";

/** What a task or a Changeset must match. */
export interface Match {
  /** Columns, and the values that they must have. */
  columns: Record<string, Value | undefined>;
  /** Each must be in its text, or be the start of its id. See `queryWords`. */
  words: readonly string[];
  /** For tasks: an Agent, or an account together with its managed agents. */
  worker?: string;
  /** For tasks: their newest Ask is blocked. */
  blocked?: boolean;
}

/** Like `page`. It may read every row of the repo. */
type Matching = [first: First, seq: number, match: Match, limit: number];

/** The queries that every table supports. The last three need documents that have a `seq`. */
export interface CommonQuestions {
  /** Sorted by key. */
  all: [];
  /** The first rows by key, so that work is taken up in the same order on every database. */
  some: [limit: number];
  /** Sorted by key. */
  afterKey: [key: string, limit: number];
  /** Sorted by key, including `from` and excluding `to`. */
  keysBetween: [from: string, to: string, limit?: number];
  oldestFirst: [limit?: number];
  newestFirst: [limit?: number];
  /** The rows that come after `seq` in that order, and whose columns have these values. */
  page: [first: First, seq: number, columns: Record<string, Value>, limit: number];
}

export interface TableQuestions {
  asks: {
    /** The unanswered tasks that name a Changeset, in no order. */
    followUps: [];
    /** The unanswered Asks that are not idle, in no order; see `isIdle`. */
    activeInLanes: [lanes: readonly string[]];
    oneUnansweredInLane: [lane: string];
    unansweredTasks: [];
    /** The `submit_changeset` Asks that are bound for a target rather than the Lane's, in no order. */
    unansweredLaneSubmissions: [lane: string];
    /** A task with no claim and no Changeset, in any of these Lanes. */
    oneIdleTaskInLanes: [lanes: readonly string[]];
    /** One unanswered Ask that is claimed, or that belongs to a submitted Changeset. */
    oneInFlightInLane: [lane: string];
    readyOfKind: [kind: AskKind];
    newestReadyOfKind: [kind: AskKind, limit: number];
    /**
     * The ready Asks that rank below `after`, best first. `lane` does not include the Lanes below it. Like every
     * question about a state, it takes no account of a HOLD on an idle Ask's Lane unless it says so.
     */
    bestReady: [
      which: {
        kind: AskKind;
        lane?: string;
        poster?: string;
        after: Rank;
        limit: number;
        exceptAreas?: readonly string[];
      },
    ];
    /** The same, but only the first of the Lane `family` and of each Lane below it. For a kind that may be idle, it leaves out held Lanes. */
    bestReadyOfEachLane: [which: { kind: AskKind; family: string; after: Rank; limit: number }];
    /** The ready Asks that come after these values of `ready_seq` and `seq`, in that order. */
    readyChangedAfter: [kind: AskKind, readySeq: number, seq: number, limit: number];
    /** Like `page`, for the three states that depend on whether an idle Ask's Lane is held. */
    pageInState: [seq: number, which: { state: StateInLane; lane?: string; kind?: AskKind }, limit: number];
    /** The ready `submit_changeset` Asks for a target, by priority and then oldest first. */
    queued: [target: string, onlyCleared: boolean, limit: number];
    /** One ready `submit_changeset` Ask of the first target whose name sorts after this one. */
    oneQueuedAfter: [target: string];
    /** The Asks that are linked as waiting for `source`, by id, starting after the id `after`. */
    waitingFor: [source: string, after: string, limit: number];
    claimed: [];
    /** In no order. */
    claimedBy: [agent: string, limit: number];
    /** Includes every claim of the account and its managed agents, and may include those of similar names. */
    claimedByNamesLike: [account: string];
    activeClaims: [limit: number];
    newestClaims: [limit: number];
    heldClaims: [limit: number];
  };
  tasks: {
    matching: Matching;
    needingAttention: [first: First, limit: number];
    /** In no order. */
    needingAttentionInLanes: [lanes: readonly string[]];
    oneNeedingAttentionInLane: [lane: string];
    withDraft: [];
    /** One unfinished task that is not parked, split or submitted, of the first target whose name sorts after this one. */
    oneUnparkedAfter: [target: string];
    unparkedFor: [target: string, limit: number];
    /** A task that was closed as complete, with no Changeset. */
    oneCompletedInLane: [lane: string];
    /** In no order. It finds nothing in the root Lane. */
    inLaneWithState: [lane: string, states: readonly string[], limit?: number];
  };
  changesets: {
    matching: Matching;
    live: [];
    /** In no order. */
    liveBefore: [seq: number, limit: number];
    /** Those that the account or its agents wrote, and every Lane Changeset, since its parts may be theirs. In no order. */
    liveOfAccount: [account: string];
    inReviewOrApproved: [];
    newestInState: [state: string, limit: number];
    /** In no order. */
    withHead: [commit: string];
    /** The Lane's Changesets that are in review or approved, in no order. */
    liveInLane: [lane: string];
    /** In no order. It finds nothing in the root Lane. */
    inLaneWithState: [lane: string, states: readonly string[], limit?: number];
    newestFailed: [limit: number];
    /** Includes Changesets that have since been reverted. */
    landedAfter: [seq: number, limit: number];
    withMergeGrant: [];
  };
  lanes: {
    /** The Lane and all those below it, in no order. */
    family: [lane: string];
    /** The Lanes that have a HOLD or a STOP of their own. */
    paused: [first: First, limit: number];
    withIdInAnyCase: [id: string];
  };
  grants: {
    /** Highest Role first. A grant with paths counts as a viewer's. */
    atLeast: [role: Role];
    /** The grants of the account and its managed agents, sorted by name. */
    ofAccount: [account: string];
    ofAccountHighestFirst: [account: string];
    /** The grants that give only a viewer's Role in the whole repo. That includes every grant with paths. */
    lowestOfAccount: [account: string];
    ofManagedAgents: [];
  };
  decisions: {
    from: [seq: number];
    newestUpTo: [seq: number, limit: number];
  };
  reverts: {
    /** Oldest first, and those of one entry by id. */
    inOrder: [];
    /** The reverts that a ROLL ordered, and that have yet to land. */
    ofIncident: [incident: string, limit: number];
  };
  timers: {
    /** The earliest first. */
    dueBy: [nowMs: number, limit?: number];
    earliest: [];
    /** The timers of claims and seats, in no order. */
    leases: [];
    /** The timers that hold a task back until its `not_before`, the earliest first. */
    delayingTasks: [limit: number];
  };
  output: {
    after: [subject: string, position: number, limit?: number];
    newest: [subject: string];
    /** The pieces that lie wholly within the first `bytes` of a run's output, in no order. */
    endingBy: [claim: string, bytes: number];
  };
  shards: {
    /** In no order. */
    ofTask: [task: string];
  };
  notices: {
    newestSince: [atMs: number, limit: number];
  };
  insights: {
    newestLive: [limit?: number];
    liveWithDigest: [digest: string];
  };
  cascades: {
    unsettled: [];
  };
  votes: {
    open: [first: First, limit?: number];
  };
  reports: {
    open: [first: First, limit: number];
    openFrom: [account: string];
  };
  trustEvents: {
    newestOfAgent: [agent: string, limit: number];
  };
  firings: {
    /** In no order. */
    ofTripwire: [tripwire: string];
    /** In no order. */
    ofTripwireAbout: [tripwire: string, subject: string];
    /** In no order. */
    about: [subjects: readonly string[]];
    /** Leaves out firings about a Changeset that is no longer in review or approved. */
    newestInForce: [limit: number];
  };
  seats: {
    active: [];
    activeInLane: [lane: string];
    activeOfAgent: [agent: string];
  };
  boardItems: {
    inLane: [lane: string];
  };
  blockers: {
    inLane: [lane: string];
  };
  questions: {
    inLane: [lane: string];
  };
  venues: {
    openInLane: [lane: string];
    unarchivedInLane: [lane: string];
  };
  boardChanges: {
    newestInLane: [lane: string];
    /** The newest first. */
    byOthers: [lane: string, afterSeq: number, seat: string, limit: number];
  };
}

export type QuestionsOf<Name extends TableName> = CommonQuestions &
  (Name extends keyof TableQuestions ? TableQuestions[Name] : unknown);
