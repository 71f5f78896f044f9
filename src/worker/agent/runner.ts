import type { CheckFailure } from "../../protocol/nouns/checks.ts";
import type { AgentNeeds } from "../../sandbox/agent-needs.ts";

/** The code of the `Refusal` that stops a worker whose agent can't be started. */
export const AGENT_UNUSABLE = "agent_unusable";

/** One run of an agent on one Ask. */
export interface Run {
  /** The working folder, where the agent leaves its change. */
  folder: string;
  brief: string;
  /** The agent's whole environment. `ZZ_BRIEF` and `ZZ_RESULT` in it name files outside the folder. */
  env: Record<string, string | undefined>;
  /** The sandbox's prefix for every command that the runner starts. Pass it to `runCommand`. */
  wrapper?: string[];
  /** The folder holds a change that the agent is to judge, so the agent must load no settings from it. */
  reviewing?: boolean;
  /** Aborted when the agent must end: its time is up, the claim is lost, or the worker is stopping. */
  signal: AbortSignal;
  /** Runs the Policy's checks in the folder. Absent if there are none. */
  check?: (signal: AbortSignal) => Promise<CheckFailure | null>;
  /**
   * Pass `stream` if there are several. Each is masked separately, since one stream may interrupt a secret in another.
   */
  onOutput: (text: string, stream?: string) => void;
  /** Called with a message to show the user at once, such as why nothing is happening. */
  onWarning?: (reason: string) => void;
}

export type RunStatus =
  | { status: "finished" }
  /** The agent's fault. `reason` goes into the repo's history, so it holds none of the output. */
  | { status: "failed"; reason: string }
  /** The provider's fault, which waiting may cure. `reason` holds none of the output either. */
  | { status: "outage"; reason: string; resetsAt?: Date }
  /** No task could succeed with this runner, so the worker stops. */
  | { status: "unusable"; reason: string; hint: string };

/** `costUsd` and `model` are left out if the runner does not know them. */
export type RunEnd = RunStatus & { costUsd?: number; model?: string };

/** A way to drive an agent. */
export interface Runner {
  /** What its agent needs in the sandbox. */
  needs?: AgentNeeds;
  /** The model of all its runs, if zz chooses it. */
  model?: string;
  run(run: Run): Promise<RunEnd>;
}
