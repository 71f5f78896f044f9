import { basename } from "node:path";
import { Argument, Command, Option } from "commander";
import { wrongUsage } from "../failure.ts";
import { createOutput } from "../output.ts";

/**
 * Each script asks zz for the candidates, so it never goes out of date. If there are none, the shell completes file
 * names.
 */
const SCRIPTS: Record<string, string> = {
  bash: `_zz() {
  local IFS=$'\\n'
  COMPREPLY=($(zz completion --words -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _zz zz`,
  zsh: `#compdef zz
_zz() {
  local -a found
  found=(\${(f)"$(zz completion --words -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( \${#found} )); then compadd -- $found; else _files; fi
}
compdef _zz zz`,
  fish: `function __zz_complete
  set -l current (commandline -ct)
  zz completion --words -- (commandline -opc)[2..] "$current" 2>/dev/null
end
complete -c zz -a '(__zz_complete)'`,
};

/** Returns the possible completions of the last word. */
function candidates(program: Command, words: readonly string[]): string[] {
  const partial = words.at(-1) ?? "";
  let command = program;
  let awaited: Option | undefined;
  let position = 0;
  for (const word of words.slice(0, -1)) {
    const child = command.commands.find((candidate) => candidate.name() === word);
    if (awaited) awaited = undefined;
    else if (word.startsWith("-"))
      awaited = command.options.find(({ long, short, required }) => required && (long === word || short === word));
    else if (child) command = child;
    else position++;
  }
  const help = command.createHelp();
  const flags = [...help.visibleOptions(command), ...program.options].flatMap(({ long }) => long ?? []);
  const names = position === 0 ? help.visibleCommands(command).map((child) => child.name()) : [];
  const found = awaited
    ? awaited.argChoices
    : partial.startsWith("-")
      ? flags
      : [...names, ...(command.registeredArguments[position]?.argChoices ?? [])];
  return [...new Set(found)].filter((word) => word.startsWith(partial) && word !== "--version");
}

export function completionCommand(): Command {
  return new Command("completion")
    .summary("Print a shell's completion script")
    .description(
      "Print a shell's completion script. Put `source <(zz completion bash)` in ~/.bashrc, `source <(zz completion zsh)` " +
        "in ~/.zshrc after compinit, or `zz completion fish | source` in config.fish.",
    )
    .addArgument(new Argument("[shell...]", "bash, zsh or fish (default: $SHELL)"))
    .usage("[shell]")
    .addOption(new Option("--words", "complete the words that follow").hideHelp())
    .action((given: string[], { words }: { words?: boolean }, command: Command) => {
      const output = createOutput({ json: false });
      if (words) return output.print(candidates(command.parent as Command, given));
      const shell = given.join(" ") || basename(process.env.SHELL ?? "");
      if (!Object.hasOwn(SCRIPTS, shell))
        throw wrongUsage("Name a shell: bash, zsh or fish.", "For example: zz completion bash");
      output.print((SCRIPTS[shell] as string).split("\n"));
    });
}
