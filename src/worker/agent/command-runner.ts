import { missing } from "../../protocol/refusal.ts";
import { findProgram } from "../../sandbox/programs.ts";
import { runCommand } from "../../sandbox/run-command.ts";
import { statusOf } from "./exit-status.ts";
import { needsOf } from "./needs/needs.ts";
import { runPreset } from "./preset-run.ts";
import { PRESETS } from "./presets.ts";
import { AGENT_UNUSABLE, type Run, type RunEnd, type Runner } from "./runner.ts";

async function runShellCommand(command: string, run: Run): Promise<RunEnd> {
  const { folder: cwd, brief: input, env, wrapper, signal, onOutput } = run;
  return statusOf(command, await runCommand({ command, cwd, env, wrapper, input, signal, onOutput }));
}

/** Runs `agent`, a preset's name or a shell command, with the brief on its standard input. */
export function commandRunner({ agent, path = "" }: { agent: string; path?: string }): Runner {
  const preset = PRESETS.get(agent);
  if (preset && !findProgram(agent, path)) {
    throw missing(
      AGENT_UNUSABLE,
      `The agent ${agent} is not installed: it is not on PATH.`,
      "Install it, or name another with `zz work --agent CMD`.",
    );
  }
  return {
    needs: needsOf(agent, { ...process.env, PATH: path }),
    run: (run) => (preset ? runPreset(agent, preset, run) : runShellCommand(agent, run)),
  };
}
