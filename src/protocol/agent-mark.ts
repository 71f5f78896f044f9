import { forbidden, type Refusal } from "./refusal.ts";

/**
 * `zz work` sets this variable to its home for the agents that it runs, and zz then refuses their writes. This prevents
 * accidents, and is not a security boundary.
 */
export const AGENT_MARK = "ZZ_AGENT_OF";

export function agentWriteRefusal(): Refusal {
  return forbidden(
    "inside_agent_run",
    "An agent that `zz work` is running can't write to zz.",
    "Leave the change in the working folder and exit 0: zz submits it.",
  );
}
