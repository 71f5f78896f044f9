import type { AskKind } from "../protocol/nouns/ask.ts";
import type { Entry } from "../protocol/nouns/entry.ts";
import type { WorkerRole } from "./roles.ts";

/** How one claim ended. */
export type Outcome =
  | { type: "submitted"; changeset: string; failed_check?: string }
  /** `requests` are the Asks that carry its rungs. */
  | { type: "summarised"; requests: string[] }
  | { type: "decomposed"; parts: string[] }
  | { type: "asked"; question: string }
  | { type: "approved"; reason?: string }
  | { type: "denied"; reason: string }
  /** The agent's fault. On a task, this spends an attempt. */
  | { type: "failed"; reason: string }
  /** Its change added a secret, and was not submitted. This spends no attempt. */
  | { type: "sent_back"; reason: string }
  /** The provider's fault. `resets_at` is when it says that its limit ends. */
  | { type: "outage"; reason: string; resets_at?: string }
  /** The task was edited or cancelled during the run. */
  | { type: "recalled"; reason: string }
  /** A HOLD came during the run, and the worker has `--until-idle`, so it did not wait. */
  | { type: "held"; reason: string }
  /** Someone else has the claim now, or nobody does. */
  | { type: "lost"; reason: string }
  /** The worker was stopping. */
  | { type: "released" }
  /** zz's fault, or the network's. */
  | { type: "error"; reason: string };

/** Events during a run, before its outcome. */
export type Progress =
  | { type: "fixing"; check: string; reason: string }
  | { type: "awaiting_resume"; reason: string }
  | { type: "draft_kept"; changeset: string }
  | { type: "warning"; reason: string };

export type PauseCause = "outage" | "budget" | "setup";

export interface About {
  ask: string;
  kind: AskKind;
  agent: string;
}

export type WorkEvent =
  | { type: "ready"; repo: string; role: WorkerRole; agent: string }
  | { type: "idle" }
  /** The worker is ending because nothing is ready, though some tasks have a later start time. */
  | { type: "delayed"; tasks: number; until: string }
  /** Always the last event, even when the worker ends in an error. */
  | ({ type: "done" } & WorkSummary)
  | { type: "retrying"; reason: string }
  | { type: "warning"; reason: string }
  /** With no `seconds`, the worker has stopped taking work for good. */
  | { type: "paused"; cause: PauseCause; reason: string; seconds?: number }
  | { type: "checking"; commit: string; changesets: number; check: string }
  | { type: "queue"; entry: Entry }
  | (About & Progress)
  | (About & { type: "started"; task: string; folder: string })
  | (About & Outcome);

export interface Spend {
  /** The sum of the costs that are known. Null if none is. */
  cost_usd: number | null;
  /** How many runs of the agent had a cost that is unknown. */
  unknown_costs: number;
}

export type WorkSummary = Record<Outcome["type"] | "landed", number> & Spend;
