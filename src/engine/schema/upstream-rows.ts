import type { HostKind } from "../../protocol/nouns/pull-request.ts";
import type { Webhook, WebhookMessage } from "../../protocol/nouns/webhook.ts";

// What zz keeps about other people's services. It may hold credentials, so none of it enters the history.

/** One revision, as zz put it on a pull request's branch. */
export interface Version {
  changeset: string;
  commit: string;
  /** The commit of the target, or of the pull request below, that it was made on. */
  base: string;
  /** A commit on `base` with zz's change alone. Whatever else the branch has is people's work. */
  own: string;
  /** What the branch had before, in case that is merged just as this is pushed. */
  replaced?: { tip: string; changeset: string };
}

/** How far zz has got with one pull request. Each step is noted before it is taken, so that a kill repeats none. */
export interface PullProgress {
  /** The branch that it is to be merged into. */
  base?: string;
  pushed?: Version;
  /** A version whose push may or may not have arrived. */
  pushing?: Version;
  /** Someone else has pushed to its branch, so zz never rewrites that. */
  isShared?: true;
  /** The tip whose files an agent was last given to start from. */
  shown?: string;
  /** The reviews that have been passed on to an agent. */
  heard?: number[];
  /** zz made it a draft, and so may make it ready again. */
  isDrafted?: true;
  /** The commit for which zz asks for auto-merge. */
  autoMerge?: { commit: string; isOn: boolean };
  /** A digest of zz's part of its text. */
  described?: string;
  note?: Note;
}

/** zz's newest comment on a pull request or an issue. The comment holds `marker`, by which it is found after a kill. */
export interface Note {
  digest: string;
  marker: string;
  isPosted: boolean;
}

export interface HostRecord {
  kind: HostKind;
  /** Where its credentials come from. Those that were given are encrypted with the home's key. */
  sign_in: { from: "environment" | "gh" } | { sealed: string };
  /** The label of the issues that become tasks. */
  label?: string;
  /** The one process that is talking to the host. */
  lease?: { id: string; space: string; pid: number; until_ms: number };
  /** The host has asked for no requests before this time. */
  paused_ms?: number;
  /** By the pull request's id. */
  pulls: Record<string, PullProgress>;
  /** Branches that zz pushed, to delete once nothing needs them, unless they have moved from `commit`. */
  spent: { branch: string; commit: string }[];
}

/** An issue that has the label, or whose task is unfinished. */
export interface FollowedIssue {
  number: number;
  /** A digest of the issue as zz last dealt with it. */
  seen?: string;
  /** Its task, until that is finished. */
  task?: string;
  /** A digest of the text that was last accepted. */
  accepted?: string;
  note?: Note;
}

export interface WebhookRecord extends Omit<Webhook, "pending"> {
  /** Its address and its secret, encrypted with the home's key. */
  sealed: string;
  /** The newest entry that it has been through. */
  read_to: number;
  /** The keys of the current needs that it has been told of. */
  told: string[];
  /** Oldest first. */
  pending: WebhookMessage[];
  /** How often the first of those has failed. */
  tries: number;
  due_ms: number;
}
