import { quote } from "../../protocol/refusal.ts";
import type { CommandResult } from "../../sandbox/run-command.ts";
import type { RunStatus } from "./runner.ts";

/** EX_TEMPFAIL, of sysexits.h. */
const TRY_LATER = 75;

/** What a shell's exit codes say about a command that never started. */
const NEVER_STARTED = new Map([
  [126, { problem: "is not executable", hint: () => "If it is a script, let it run with: chmod +x FILE" }],
  [
    127,
    {
      problem: "was not found",
      hint: (flag: string) =>
        `Install it, or give \`zz work ${flag}\` its absolute path: it runs in a working folder, not here. A sandbox may need \`--sandbox-read PATH\`.`,
    },
  ],
]);

/** What the end of a process says about a run. `flag` is the one that named the agent. */
export function statusOf(
  agent: string,
  { exitCode, signal, stopped, tail }: CommandResult,
  flag = "--agent",
): RunStatus {
  if (exitCode === 0) return { status: "finished" };
  if (exitCode === null) return { status: "failed", reason: `The agent was ended by ${signal}.` };
  const reason = `The agent exited with code ${exitCode}`;
  if (exitCode === TRY_LATER && !stopped)
    return { status: "outage", reason: `${reason}, which means to try again later.` };
  const cause = NEVER_STARTED.get(exitCode);
  if (!cause) return { status: "failed", reason: `${reason}.` };
  const lastLine = tail.trimEnd().split("\n").at(-1);
  return {
    status: "unusable",
    reason: `The agent ${quote(agent)}, or a command in it, ${cause.problem}${lastLine ? `: ${quote(lastLine)}` : ""}.`,
    hint: cause.hint(flag),
  };
}
