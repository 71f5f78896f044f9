import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { AGENT_MARK } from "../../protocol/agent-mark.ts";

export function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return resolve(path);
  }
}

/** Whether this process was started by an agent that this home's `zz work` is running. */
export function isInsideAgentRun(home: string): boolean {
  const mark = process.env[AGENT_MARK];
  return !!mark && realPath(mark) === realPath(home);
}
