import type { Brief } from "../../protocol/operations/asks.ts";
import type { Environment } from "../../sandbox/environment.ts";

export type { Environment };

/** Linux refuses to start a process with a variable over 128 KiB. */
const MAX_TASK_BYTES = 100_000;
const CUT_SHORT = "\n[Cut short. The whole task is in the file $ZZ_BRIEF.]";

function asVariable(text: string): string {
  const bytes = Buffer.from(text.replaceAll("\0", "\uFFFD"));
  if (bytes.length <= MAX_TASK_BYTES) return bytes.toString();
  // A streaming decoder holds back a character that was cut in two.
  return new TextDecoder().decode(bytes.subarray(0, MAX_TASK_BYTES), { stream: true }) + CUT_SHORT;
}

interface AgentSetting {
  brief: Pick<Brief, "task" | "kind">;
  briefFile: string;
  resultFile: string;
}

/** Returns the variables that an agent gets, in addition to those that every command in a working folder gets. */
export function agentVariables({ brief, briefFile, resultFile }: AgentSetting): Environment {
  return {
    // A run has no seat, even if whoever started the worker has.
    ZZ_SEAT: "",
    ZZ_BRIEF: briefFile,
    ZZ_RESULT: resultFile,
    ZZ_TASK: asVariable(brief.task),
    ZZ_ASK_KIND: brief.kind,
  };
}
