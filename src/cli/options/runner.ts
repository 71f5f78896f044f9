import { type Command, Option } from "commander";
import { PRESETS } from "../../worker/agent/presets.ts";
import type { Runner } from "../../worker/agent/runner.ts";
import { PROVIDERS } from "../../worker/model/providers.ts";
import type { ModelRunnerOptions } from "../../worker/model/runner.ts";
import { wrongUsage } from "../failure.ts";
import { addModelOptions, checkModelOptions, loadModel, type ModelOptions } from "./model.ts";

const PRESET_NAMES = [...PRESETS.keys()].join(", ");

export interface RunnerOptions extends ModelOptions {
  agent?: string;
  acp?: string;
}

export interface ChosenRunner {
  runner: Runner;
  /** The agent's name, if it is known never to say what a run costs. */
  silentOnCost?: string;
  /** The settings from `--model` and its related flags. */
  settings?: ModelRunnerOptions;
}

/** One way to drive an agent, and the flag that picks it. */
interface RunnerFlag {
  name: Exclude<keyof RunnerOptions, keyof ModelOptions> | "model";
  argument: string;
  description: string;
  /** Imports the runner on demand, so that other commands start faster. */
  load(value: string, options: RunnerOptions): Promise<ChosenRunner>;
}

const FLAGS: RunnerFlag[] = [
  {
    name: "agent",
    argument: "command",
    description: `a preset (${PRESET_NAMES}), or a shell command, which runs in the working folder: give a script's absolute path`,
    async load(agent) {
      const { commandRunner } = await import("../../worker/agent/command-runner.ts");
      const preset = PRESETS.get(agent);
      return {
        runner: commandRunner({ agent, path: process.env.PATH }),
        silentOnCost: preset && !preset.saysCost ? agent : undefined,
      };
    },
  },
  {
    name: "acp",
    argument: "command",
    description: "a shell command that starts an Agent Client Protocol agent",
    load: async (command) => ({ runner: (await import("../../worker/acp/runner.ts")).acpRunner(command) }),
  },
  {
    name: "model",
    argument: "provider/name",
    description: `a model for zz's own tool loop, from ${[...PROVIDERS.keys()].join(", ")}`,
    async load(id, options) {
      const settings = await loadModel(id, options);
      const { modelRunner } = await import("../../worker/model/runner.ts");
      const { price, provider } = settings.model;
      return {
        runner: modelRunner(settings),
        settings,
        silentOnCost: price || provider.saysCost ? undefined : `Without --price, ${id}`,
      };
    },
  },
];

/** The runner for a coordinator, which never claims an Ask. */
const NO_AGENT: Runner = { run: () => Promise.reject(new Error("This worker has no agent.")) };

export function addRunnerOptions(command: Command): Command {
  for (const { name, argument, description } of FLAGS) {
    const others = FLAGS.map((flag) => flag.name).filter((other) => other !== name);
    command.addOption(new Option(`--${name} <${argument}>`, description).conflicts(others));
  }
  return addModelOptions(command);
}

export async function chooseRunner(options: RunnerOptions, isNeeded: boolean): Promise<ChosenRunner> {
  checkModelOptions(options);
  for (const { name, load } of FLAGS) {
    const value = options[name];
    if (value?.trim()) return load(value, options);
  }
  if (!isNeeded) return { runner: NO_AGENT };
  throw wrongUsage(
    "zz work needs an agent to run.",
    `Try \`zz work --agent CMD\`, with a shell command or one of ${PRESET_NAMES}.`,
  );
}
