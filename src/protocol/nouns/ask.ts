import * as z from "zod";
import { accountOf } from "../names.ts";
import { ChangesetState, FastPath } from "./changeset.ts";
import { Hold, type LaneRecord, whyFrozen } from "./lane.ts";

export const Action = z.enum(["grant", "complete", "deny"]);
export type Action = z.infer<typeof Action>;

/** Who may answer an Ask. An `addressed` Ask is never claimed, and is answered only through the board's operations. */
export type Scope = "open" | "maintainer" | "coordinator" | "addressed";

interface KindTraits {
  /** Who may claim and answer it. */
  scope: Scope;
  actions: readonly Action[];
  /** The operation that posts it. */
  postedBy: string;
}

export const ASK_KINDS = {
  work: { scope: "open", actions: ["complete", "deny"], postedBy: "ask_post" },
  resolve_conflict: { scope: "open", actions: ["complete", "deny"], postedBy: "the merge queue" },
  changeset_review: { scope: "maintainer", actions: ["grant", "deny"], postedBy: "changeset_submit" },
  submit_changeset: { scope: "coordinator", actions: ["complete", "deny"], postedBy: "changeset_submit" },
  rung_update_request: { scope: "coordinator", actions: ["complete", "deny"], postedBy: "ask_post" },
  merge_request: { scope: "coordinator", actions: ["complete", "deny"], postedBy: "ask_post" },
  review_request: { scope: "coordinator", actions: ["grant", "deny"], postedBy: "ask_post" },
  change_request: { scope: "coordinator", actions: ["grant", "deny"], postedBy: "ask_post" },
  coordinator_request: { scope: "coordinator", actions: ["grant", "deny"], postedBy: "ask_post" },
  ingest_repo: { scope: "open", actions: ["complete", "deny"], postedBy: "ask_post" },
  analyze_changeset: { scope: "open", actions: ["complete", "deny"], postedBy: "ask_post" },
  add_filechange: { scope: "open", actions: ["complete", "deny"], postedBy: "ask_post" },
  summarize_changeset: { scope: "open", actions: ["complete", "deny"], postedBy: "ask_post" },
  board_item: { scope: "addressed", actions: ["complete", "deny"], postedBy: "board_post" },
  question: { scope: "addressed", actions: ["complete"], postedBy: "question_post" },
  claim_request: { scope: "coordinator", actions: ["grant"], postedBy: "ask_claim" },
  claim_release: { scope: "coordinator", actions: ["grant"], postedBy: "ask_release" },
} as const satisfies Record<string, KindTraits>;

export type AskKind = keyof typeof ASK_KINDS;
export const AskKind = z.enum(Object.keys(ASK_KINDS) as [AskKind, ...AskKind[]]);

export const AskState = z.enum(["blocked", "ready", "claimed", "held", "granted", "completed", "denied"]);
export type AskState = z.infer<typeof AskState>;

export const Payload = z.record(z.string(), z.unknown());
export type Payload = z.infer<typeof Payload>;

export const Claim = z.object({
  id: z.string(),
  holder: z.string(),
  at: z.string(),
  ttl_seconds: z.number().nullable(),
  expires_at: z.string().nullable().describe("Null with no lease, and while it is held"),
  hold: Hold.optional(),
  on: z
    .object({
      changeset: z.string(),
      head: z.string().describe("The commit to start from, and to give as the base"),
      loose: z.literal(true).optional().describe("zz chose it, since both change one file"),
    })
    .optional()
    .describe("A change that has yet to land, and that the work is to be built on"),
  recalled: z
    .literal(true)
    .optional()
    .describe("The task has changed. The holder should keep its draft, and release it"),
});
export type Claim = z.infer<typeof Claim>;

export const Answer = z.object({ id: z.string(), from: z.string(), action: Action, payload: Payload, at: z.string() });
export type Answer = z.infer<typeof Answer>;

export const Ask = z.object({
  id: z.string(),
  seq: z.number(),
  lane: z.string(),
  kind: AskKind,
  from: z.string(),
  payload: Payload,
  depends_on: z.array(z.string()),
  priority: z.number(),
  deadline: z.string().optional(),
  task: z.string().optional().describe("For work and conflicts: the id of the task's first Ask"),
  target: z.string().optional().describe("For a task, a review and a submit_changeset: the branch to land on"),
  at: z.string(),
  state: AskState,
  waiting_for: z
    .array(z.object({ ask: z.string().optional(), reason: z.string() }))
    .describe("Why it is blocked or held"),
  fast_path: FastPath.optional(),
  changeset_state: ChangesetState.optional().describe("For an Ask that was answered with a change: where that stands"),
  claim: Claim.nullable(),
  answer: Answer.nullable(),
});
export type Ask = z.infer<typeof Ask>;

export interface Expected {
  /** Files that it will surely change. */
  files: string[];
  /** Folders and globs, somewhere in which it will change something. */
  patterns: string[];
}

/** An Ask as the index stores it. The lease's expiry is stored separately, since it is not part of the history. */
export interface AskRecord extends Omit<Ask, "state" | "waiting_for" | "fast_path" | "changeset_state" | "claim"> {
  claim: Omit<Claim, "expires_at"> | null;
  /** The dependencies that have no result yet. A task is identified by the id of its first Ask. */
  unmet: string[];
  /** Those of `unmet` that were denied, and so will not be met unless someone steps in. */
  stuck: string[];
  /** Its `not_before` has yet to come. */
  early?: boolean;
  /** The task that is resolving a conflict on one of the same paths. */
  behind?: string;
  /** The one of its dependencies that it is built on, and so needs only to be submitted. */
  on?: string;
  /** For a `submit_changeset`: the Changeset below it in a stack, until that has landed. */
  below?: string;
  /** For a task that has paths or a conflict: what it is expected to change. */
  expects?: Expected;
  /** For a task: equal for those that collide with the same work, so that a search can step over them all. */
  area?: string;
  /** Its task needs attention, so it is not offered. */
  parked?: boolean;
  /** Why it is held, apart from any HOLD on its claim. It is not stored for an idle Ask; see `withLaneHold`. */
  frozen?: string;
  /** The account that posted its task, if that is not the account of `from`. */
  poster?: string;
  /** The Asks that wait for it, and whose ids come after this one, have yet to learn of its last change. */
  dependents_after?: string;
  /** While it is ready, the `seq` of the last entry that changed it. */
  ready_seq?: number;
  /** Who holds a merge grant for its Changeset, and since which entry. */
  reserved?: { for: string; seq: number };
  /** The coordinator who told the queue to land it. */
  cleared_by?: string;
  /** The merge queue has passed its Changeset on to a pull request. */
  published?: true;
  /** Its Changeset is on the Lane's branch, and waits for the Lane Changeset to land. */
  gathered?: true;
  /** How many runs of an onboarding Ask have failed. Other work counts this on its task. */
  failures?: number;
}

const STATE_AFTER = { grant: "granted", complete: "completed", deny: "denied" } as const;

export function isHeld(ask: AskRecord): boolean {
  return ask.frozen !== undefined || ask.claim?.hold !== undefined;
}

export function mayBeIdle(kind: AskKind): boolean {
  return ASK_KINDS[kind].scope === "open";
}

/**
 * Whether an Ask only waits for a worker: it has no claim, deadline or Changeset. A backlog consists of these, so a HOLD
 * or a STOP leaves their rows alone, and they are held whenever their Lane is.
 */
export function isIdle(ask: AskRecord): boolean {
  return mayBeIdle(ask.kind) && !ask.answer && !ask.claim && !ask.deadline && !changesetOf(ask);
}

/** Returns a stored Ask as it stands in its Lane. Apply it before testing whether an Ask that may be idle is held. */
export function withLaneHold(ask: AskRecord, lane: LaneRecord): AskRecord {
  return lane.frozen && isIdle(ask) ? { ...ask, frozen: whyFrozen(lane) } : ask;
}

export function askState(ask: AskRecord): AskState {
  if (ask.answer) return STATE_AFTER[ask.answer.action];
  if (isHeld(ask)) return "held";
  if (ask.claim) return "claimed";
  const { unmet, early, behind, below, parked, reserved, gathered, published } = ask;
  const waits = unmet.length > 0 || early || behind || below || parked || reserved || gathered || published;
  return waits ? "blocked" : "ready";
}

/** Whether an Ask only records a claim. Lists leave these out unless asked for them. */
export function isBookkeeping(kind: AskKind): boolean {
  return kind === "claim_request" || kind === "claim_release";
}

/** The Changeset that a review, a `submit_changeset` or a conflict is about, or the draft that a follow-up carries. */
export function changesetOf(ask: Pick<AskRecord, "kind" | "payload">): string | undefined {
  const id = ask.kind === "work" ? ask.payload.draft : ask.payload.changeset;
  return typeof id === "string" ? id : undefined;
}

/** The task that an Ask is part of, or whose Changeset it is about. */
export function taskIdOf(ask: AskRecord): string | undefined {
  return ask.task ?? (typeof ask.payload.task === "string" ? ask.payload.task : undefined);
}

/** The account that posted an Ask's task, or the Ask itself if it has none. */
export function posterOf(ask: AskRecord): string {
  return ask.poster ?? accountOf(ask.from);
}

export function isTaskKind(kind: AskKind): boolean {
  return kind === "work" || kind === "resolve_conflict";
}

export function isRungRequest(kind: AskKind): boolean {
  return kind === "rung_update_request" || kind === "merge_request";
}

/** What a contributor can ask of a Lane's coordinators. */
export const LANE_REQUEST_KINDS: readonly AskKind[] = ["review_request", "change_request", "coordinator_request"];

export function isLaneRequest(kind: AskKind): boolean {
  return LANE_REQUEST_KINDS.includes(kind);
}

/** The steps of writing a history's summaries into the Ladder. */
export const ONBOARDING_KINDS: readonly AskKind[] = [
  "ingest_repo",
  "analyze_changeset",
  "add_filechange",
  "summarize_changeset",
];

export function isOnboarding(kind: AskKind): boolean {
  return ONBOARDING_KINDS.includes(kind);
}
