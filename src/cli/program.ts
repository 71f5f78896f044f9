import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { escapeControls } from "../terminal/text.ts";
import { commands } from "./commands/index.ts";
import { addUsageChecks } from "./usage.ts";

const GLOBAL_OPTIONS = [
  ["-R, --repo <repo>", "a slug, or the name of one of your own repos (default: this checkout's)"],
  ["--lane <lane>", "the Lane to act in (default: _repo; lists cover every Lane)"],
  ["--as <name>", "act as your managed agent of that name, made on first use"],
  ["--local", "use local mode, whatever server is set"],
  ["--json", "print the result as JSON, and nothing else"],
  ["--no-sandbox", "run agents and checks with all of your rights, as ZZ_SANDBOX=off does"],
] as const;

const FIRST_STEPS = `
First steps, in a git checkout:
  zz init
  zz repo ask "Add slugify() with tests"
  zz work --agent codex --until-idle
  zz review
  zz sync`;

function globalOptions(): Option[] {
  // Commander would give a flag that starts with --no- a default at every level, and the root's would win.
  return GLOBAL_OPTIONS.map(([flags, description]) => Object.assign(new Option(flags, description), { negate: false }));
}

/**
 * Adds the global options to every subcommand. If only the root had them, commander would also find them inside other
 * options' values, such as the `-R` in `--deny "-Race in the test"`.
 */
function configure(command: Command): void {
  for (const option of globalOptions()) {
    option.hideHelp(command.parent !== null);
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option);
  }
  const path: string[] = [];
  for (let level: Command | null = command; level; level = level.parent) path.unshift(level.name());
  command
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({ showGlobalOptions: true, visibleGlobalOptions: () => (command.parent ? globalOptions() : []) })
    .configureOutput({ outputError: (text, write) => write(escapeControls(text)) });
  addUsageChecks(command, path.join(" "));
  command.commands.forEach(configure);
}

/** Returns the command that a command line names, or undefined if every command must be loaded. */
function commandToLoad(words: readonly string[]): string | undefined {
  const [word = "", ...rest] = words;
  const option = globalOptions().find(({ long, short }) => word === long || word === short);
  if (option) return commandToLoad(option.required ? rest.slice(1) : rest);
  const isKnown = Object.values(commands)
    .flatMap(Object.keys)
    .some((names) => names.split(" ").includes(word));
  return isKnown && word !== "completion" ? word : undefined;
}

/** Builds the program. Given a command line, it loads only the command that the line names. */
export async function createProgram(words: readonly string[] = []): Promise<Command> {
  const sole = commandToLoad(words);
  const program = new Command("zz")
    .description("A git host and coordination protocol for many coding agents and people on one codebase.")
    .version(manifest.version)
    .addHelpText("after", FIRST_STEPS);
  for (const [heading, group] of Object.entries(commands)) {
    program.commandsGroup(`${heading}:`);
    for (const [names, load] of Object.entries(group)) {
      if (sole && !names.split(" ").includes(sole)) continue;
      // Git runs the `git-*` commands; people don't.
      for (const command of [await load()].flat()) program.addCommand(command, { hidden: names.startsWith("git-") });
    }
  }
  // Declaring the help command explicitly puts it in the last group.
  program.helpCommand("help [command]");
  configure(program);
  return program;
}
