import * as z from "zod";
import type { Action, AskKind, Payload } from "./ask.ts";
import type { Findings, Handling, SeatFields, Venue } from "./board.ts";
import type { NewCascade, Progress } from "./cascade.ts";
import type { Decision, FastPath, MergeGrant, Proposal } from "./changeset.ts";
import type { NewInsight } from "./insight.ts";
import type { LaneRecord } from "./lane.ts";
import type { PolicyChange } from "./policy.ts";
import type { MergedAs, PullRequest, Upstream } from "./pull-request.ts";
import type { Role } from "./role.ts";
import type { Setback } from "./task.ts";
import type { Firing, Tripwire } from "./tripwire.ts";
import type { Report } from "./trust.ts";
import type { BallotValue, NewVote } from "./vote.ts";

/** Whom or what a STOP, DROP or ROLL is about. */
export type Target = { agent: string } | { lane: string };

/** A landing, as recorded in its commit's trailers. */
export interface LaterCommit {
  commit: string;
  changeset: string;
  task?: string;
  /** Absent means the default branch. */
  target?: string;
}

export interface RolledCommit {
  commit: string;
  author: string;
  topics: string[];
  revert: string;
  part?: string;
  /** Its earlier revert ended without landing. */
  again?: true;
  /** The commit landed on one target, and this revert is for another that has it too. */
  inherited_by?: string;
}

/** The fields of each type of entry. Each records an outcome, so that replay runs no rule, clock or git. */
export interface EntryBodies {
  ASK: {
    id: string;
    kind: AskKind;
    payload: Payload;
    depends_on?: string[];
    priority?: number;
    deadline?: string;
    /** Set on a follow-up, conflict or re-offer. */
    task?: string;
    /** The task that this one is a part of. */
    parent?: string;
    /** On a task's first Ask. Absent means its Lane's target. */
    target?: string;
    /** The one of `depends_on` that it is built on. */
    on?: string;
  };
  ANSWER: { ask: string; action: Action; payload: Payload };
  /** One approval of a review. It frees the claim; the Answer follows once there are enough. */
  APPROVAL: {
    ask: string;
    reason?: string;
    model?: string;
    lazy?: true;
    /** zz has moved the change. The approval still counts from when it was given, as a tripwire needs to know. */
    carried?: { from: string; seq: number; at: string };
  };
  /** A coordinator tells the queue to land a `submit_changeset`. */
  MERGE: { ask: string };
  /** An Ask's `not_before` or `deadline` has come, or the end of the merge grant that reserved it. */
  /** With `dependents`, the next few of the many Asks that wait for `ask` learn how it stands. */
  DUE: { ask: string; dependents?: true };
  /** A task was sent back. `counted` is false where that spends no attempt. */
  SETBACK: { task: string; cause: Setback; text: string; counted: boolean; changeset?: string; claim?: string };
  /** A failed run turned out to be part of an outage, and its attempt is given back. */
  EXCUSE: { task: string; claim: string; unpark: boolean };
  /** zz stops offering a task until someone retries it. */
  PARK: { task: string; reason: string };
  RETRY: { task: string; note?: string };
  /** With `recall`, the holder must give its claim up. */
  EDIT: {
    task: string;
    description?: string;
    priority?: number;
    depends_on?: string[];
    not_before?: string | null;
    target?: string;
    recall?: true;
    /** The Changeset that was made for the text that this replaces. */
    outdates?: string;
  };
  CANCEL: { task: string; reason: string; unblock: boolean };
  /** A null `usd` means that the cost is unknown. */
  COST: { ask?: string; task?: string; usd: number | null; model?: string };
  /** A runner has stopped taking work: for `seconds`, or for good. */
  PAUSE: { cause: "outage" | "budget" | "setup"; reason: string; seconds?: number };
  /** A `draft` is kept for the task's next run, and is not reviewed. */
  CHANGESET: { changeset: Proposal; draft?: true };
  FAST_PATH: { changeset: string } & FastPath;
  /** A merge grant was issued or consumed. A null `grant` revokes. */
  MERGE_GRANT: { changeset: string; grant: MergeGrant | null };
  DECISION: { decision: Omit<Decision, "lane" | "author" | "by" | "at" | "target"> & { target?: string } };
  /** The Lane's branch has moved, and has gained `parts`. With `rebuilt`, `parts` replaces all that it had. */
  GATHER: { base: string | null; head: string; parts: { changeset: string; commit: string | null }[]; rebuilt?: true };
  /** From now on, changes land by pull requests on the mirror's host. With null, zz lands them itself again. */
  UPSTREAM: { upstream: Upstream | null };
  /** The queue would have landed the Changeset, and has passed it on to this pull request instead. */
  PUBLISH: { changeset: string; pull_request: string; checks: string[] };
  /** Plans a pull request for the Changeset, or says what has become of it. With `merged_as`, upstream has merged that revision. */
  PULL_REQUEST: {
    changeset: string;
    pull_request: string;
    changes: Partial<Pick<PullRequest, "state" | "number" | "url" | "branch" | "waits_for" | "published">>;
    merged_as?: MergedAs;
    /** The commits that the merge brought in, apart from its own. They have no Decisions. */
    commits?: string[];
  };
  /** The head itself fails the checks. */
  RED_HEAD: { commit: string; check: string; reason: string; target?: string };
  /** Changes keep conflicting in this file, though both sides only add lines. It is written once for a file. */
  UNION_HINT: { path: string; conflicts: number };
  INSIGHT: { id: string } & NewInsight;
  INSIGHT_RETIRE: { insight: string; reason?: string };
  /** A value that was taken for a secret may be added, or no longer may. */
  SECRET_ALLOW: { fingerprint: string; reason: string };
  SECRET_DISALLOW: { fingerprint: string };
  LANE: { opened: Omit<LaneRecord, "id" | "seq"> };
  LANE_UPDATE: { changes: Partial<Omit<LaneRecord, "id" | "seq" | "origin">> };
  /** Makes its Lane a cascade. */
  CASCADE: { cascade: NewCascade };
  /** What has changed in each dependent, by its id. */
  CASCADE_UPDATE: { targets: Record<string, Partial<Progress>>; rolled?: true };
  /** `reset` lists the tripwires whose record of firings is cleared. */
  SETTINGS: { description?: string; policy?: PolicyChange; tripwires?: Tripwire[]; reset?: string[] };
  /** Holds the claim on `ask`. Without `ask`, it holds the Lane. */
  HOLD: { ask?: string; firm: boolean; reason?: string };
  RESUME: { ask?: string; agent?: string; reason?: string };
  VETO: { ask: string; changeset?: string; reason: string };
  /** STOP, DROP and ROLL target `agent`. Without `agent`, they target the Lane. */
  STOP: { agent?: string; reason: string };
  DROP: { agent?: string; reason: string; claims: string[]; changesets: string[]; drafts: string[] };
  ROLL: {
    agent?: string;
    reason: string;
    /** The landings no longer count towards their authors' Trust. */
    forfeit?: true;
    commits: RolledCommit[];
  };
  /** The revert of a landed Changeset has landed. With `stays_undone`, that Changeset was itself a revert, which still counts. */
  REVERTED: { changeset: string; forfeit?: true; stays_undone?: true };
  REPORT: { report: Pick<Report, "id" | "kind" | "agent" | "changeset" | "commit" | "reason" | "weighs"> };
  JUDGEMENT: { report: string; upheld: boolean; reason?: string };
  TRIPWIRE: { firing: Omit<Firing, "seq" | "at"> };
  /** The cause is gone, so the tripwire can fire on it again. */
  TRIPWIRE_RESET: { tripwire: string; cause: string };
  VOTE: { vote: NewVote };
  BALLOT: { vote: string; value: BallotValue; reason?: string };
  VOTE_CLOSE: { vote: string; resolved: "passed" | "failed"; reason?: string };
  /** A `-1` on an Ask, which ends its deadline. */
  OBJECTION: { ask: string; reason?: string };
  /** A granted `review_request`: the Changeset now needs this many distinct approvers. */
  MORE_REVIEW: { changeset: string; approvals: number };
  SEAT: { seat: string; concern: string; owns: string[]; role_document: string; ttl_seconds: number };
  SEAT_UPDATE: { seat: string; changes: Partial<SeatFields & { role_document: string }> };
  SEAT_END: { seat: string; cause: "left" | "expired" | "ended"; reason?: string };
  /** One reader has handled an item that all its readers must handle. The Answer is written after the last one. */
  HANDLE: { ask: string; handling: Handling };
  BLOCKER: { id: string; seat: string; text: string; ask?: string };
  /** Here and in the venue entries, `seat` is null when a coordinator acted. */
  BLOCKER_CLEAR: { blocker: string; seat: string | null; reason?: string };
  QUESTION_PASS: { ask: string; seat: string; to: string };
  VENUE: { id: string; seat: string; subject: string; participants: string[] };
  VENUE_REMARK: { venue: string; seat: string | null; text: string };
  VENUE_UPDATE: {
    venue: string;
    seat: string | null;
    changes: Partial<Pick<Venue, "state" | "outcome" | "signed" | "checklist">>;
  };
  FINDINGS: { ask: string; task: string; found: Findings };
  /** Earlier entries have just been rewritten, to erase `changeset` or else a text. A purge may take several of these. */
  PURGE: { changeset?: string; reason: string };
  /** The purge is complete: nothing is left in git, search or the database's files. */
  PURGE_END: { changeset?: string; reason: string };
  /** The repo was made from a mirror of `was`. */
  RESTORED: { was?: string };
  /** Commits that landed after the checkpoint from which the history was restored. */
  RECONCILED: { commits: LaterCommit[] };
  /** The server's admin has disabled an account, or enabled it again. Meanwhile it and its agents have no Role. */
  ACCOUNT: { account: string; disabled: boolean };
  /** A null `role` revokes. */
  ROLE: { principal: string; role: Role | null; paths?: string[]; granted_by?: string };
}

export type EntryType = keyof EntryBodies;

/** An entry as a rule returns it. The store adds its `seq`, id and time. */
export type Draft<T extends EntryType = EntryType> = {
  [K in T]: { type: K; lane: string; from: string; automatic?: true } & EntryBodies[K];
}[T];

export type Entry<T extends EntryType = EntryType> = Draft<T> & { seq: number; id: string; at: string };

export const Entry = z.looseObject({
  seq: z.number().describe("Its place in the repo's history, from 1, with no gaps"),
  id: z.string(),
  type: z.string(),
  lane: z.string(),
  from: z.string(),
  automatic: z.literal(true).optional().describe("zz wrote it on someone's behalf"),
  at: z.string(),
}) as z.ZodType as z.ZodType<Entry>;
