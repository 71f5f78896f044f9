import type { MergeMethod } from "../../protocol/nouns/pull-request.ts";
import type { WebhookMessage } from "../../protocol/nouns/webhook.ts";
import type { SignIn } from "../../protocol/operations/mirror.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { CommitStatus } from "../../protocol/rules/commit-statuses.ts";
import type { HostAddress } from "../../protocol/rules/host-address.ts";
import type { Remote } from "../../protocol/rules/mirror-address.ts";
import { timeOf } from "../../protocol/text.ts";

// The API of the host that a mirror's remote is on. Every method may throw a `HostDown`, or another `Refusal` if the
// host refuses that one request. Lists are whole, however many pages they take.

/** No request to the host can succeed for now: it is unreachable, refuses the credentials, or asks for a pause. */
export class HostDown extends Refusal {
  /** The time before which the host wants no request. */
  readonly untilMs: number | undefined;

  constructor(code: string, message: string, hint: string, untilMs?: number) {
    super("conflict", code, message, hint);
    this.untilMs = untilMs;
  }
}

export function rateLimited(page: string, untilMs: number): HostDown {
  const message = `${page} wants no more requests until ${timeOf(untilMs)}.`;
  return new HostDown(
    "upstream_rate_limited",
    message,
    "zz goes on then. Look less often with: zz repo mirror --every 2m",
    untilMs,
  );
}

export interface HostPull {
  number: number;
  /** The host's other name for it, if it has one. */
  nodeId: string;
  url: string;
  title: string;
  body: string;
  author: string;
  branch: string;
  base: string;
  isOpen: boolean;
  isDraft: boolean;
  /** The host can't merge it. That may only mean that the host has yet to work it out. */
  isUnmergeable: boolean;
  /** `commit` is the newest one that the merge put on `base`. */
  merged?: { commit: string; by: string | undefined };
}

/** A review that has been submitted, and has not been dismissed. */
export interface HostReview {
  id: number;
  author: string;
  verdict: "approve" | "request_changes" | "comment";
  body: string;
  commit: string;
}

export interface LineComment {
  /** Not always the reviewer: Gitea lists anyone's reply under the review that began its thread. */
  author: string;
  path: string;
  line: number | undefined;
  text: string;
  isReply: boolean;
}

export interface HostStatus extends CommitStatus {
  /** Reads what the host has of its output, which may be only a line. It never follows a link that CI gave. */
  log(): Promise<string>;
}

export interface HostIssue {
  number: number;
  url: string;
  title: string;
  body: string;
  isOpen: boolean;
  labels: string[];
  updatedAt: string;
}

export function hasLabel(labels: readonly string[], label: string): boolean {
  return labels.some((name) => name.toLowerCase() === label.toLowerCase());
}

/** An issue's text, and who had a say in it. */
export interface IssueHistory extends Pick<HostIssue, "title" | "body"> {
  /** The newest time that it was given the label. */
  labelled?: { by: string; at: string };
  /** Everyone who may have changed the text since then. */
  editors: string[];
}

export interface CodeHost {
  /** Whom zz is signed in as. */
  account(): Promise<string>;
  /** What git signs in with over HTTP. */
  credentials(): Promise<NonNullable<Remote["credentials"]>>;
  /** Refuses unless zz may write to the repo, and can tell who else may. */
  checkAccess(): Promise<void>;
  mayWrite(account: string): Promise<boolean>;

  /** Undefined if the repo has no such pull request. */
  pull(number: number): Promise<HostPull | undefined>;
  /** Finds the pull request from a branch of the repo itself, whether it is open or not. */
  findPull(branch: string, base: string): Promise<HostPull | undefined>;
  /** The host refuses a second one from the same branch. */
  openPull(pull: Pick<HostPull, "branch" | "base" | "title" | "body" | "isDraft">): Promise<HostPull>;
  editPull(pull: HostPull, changes: { base?: string; body?: string; state?: "closed" }): Promise<void>;
  setDraft(pull: HostPull, isDraft: boolean): Promise<void>;
  /**
   * Has the host merge `commit` once its own rules allow. If they do already, that needs `mayMergeNow`. Returns false if it
   * is too early to ask.
   */
  startAutoMerge(pull: HostPull, how: { method: MergeMethod; commit: string; mayMergeNow: boolean }): Promise<boolean>;
  /** Cancels auto-merge, whoever turned it on, and takes the pull request out of the host's merge queue. */
  stopAutoMerge(pull: HostPull): Promise<void>;
  /** Oldest first. */
  reviews(pull: HostPull): Promise<HostReview[]>;
  lineComments(pull: HostPull, review: HostReview): Promise<LineComment[]>;

  /** The comments on an issue or a pull request. */
  comments(number: number): Promise<{ author: string; body: string }[]>;
  comment(number: number, body: string): Promise<void>;

  /** The newest status of each name. */
  statuses(commit: string): Promise<HostStatus[]>;
  /** The statuses that the branch's protection asks for. */
  requiredStatuses(branch: string): Promise<string[]>;

  /** The open issues that have the label, without pull requests. */
  labelledIssues(label: string): Promise<HostIssue[]>;
  /** Undefined if it has been deleted, or moved to another repo. */
  issue(number: number): Promise<HostIssue | undefined>;
  issueHistory(number: number, label: string): Promise<IssueHistory>;
  closeIssue(number: number): Promise<void>;
}

/** The services on the network that the engine calls. */
export interface Network {
  /** Whether this process's variables hold credentials for a host. */
  hasSignIn(): boolean;
  /** The result may be shared between calls, so that it can make conditional requests. */
  openHost(address: HostAddress, signIn: SignIn | { from: "environment" | "gh" }): Promise<CodeHost>;
  /** Signs and sends a webhook's message, and follows no redirect. Returns why it failed, if it did. */
  deliver(to: { url: string; secret: string }, message: WebhookMessage): Promise<string | undefined>;
}
