import { homedir } from "node:os";
import { basename, isAbsolute } from "node:path";
import type { AgentNeeds } from "../../../sandbox/agent-needs.ts";
import { programPaths } from "../../../sandbox/programs.ts";
import type { Environment } from "../environment.ts";
import { claudeNeeds } from "./claude.ts";
import { codexNeeds } from "./codex.ts";
import { geminiNeeds } from "./gemini.ts";
import { openCodeNeeds } from "./opencode.ts";
import { piNeeds } from "./pi.ts";
import type { SomeNeeds, UserSettings } from "./user-settings.ts";

/**
 * What each known agent needs in the sandbox. Its login is writable, since a refreshed token must be saved. Its
 * settings are read-only, since they name commands that it also runs outside the sandbox. The rest of its folder is
 * hidden, since it holds other conversations. The repo's own settings are never read here, so a change can't choose a
 * host or a key.
 */
const TOOLS = new Map<string, (user: UserSettings) => SomeNeeds[]>([
  ["claude", claudeNeeds],
  ["codex", codexNeeds],
  ["gemini", geminiNeeds],
  ["opencode", openCodeNeeds],
  ["pi", piNeeds],
]);

/** Splits a command at spaces outside quotes, and drops the quotes. It expands nothing. */
function wordsOf(command: string): string[] {
  const words = command.match(/(?:[^\s'"]|'[^']*'|"[^"]*")+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
}

/** What a command needs in the sandbox, going by its first word: `codex-acp` needs what `codex` does. */
export function needsOf(command: string, env: Environment): AgentNeeds {
  const home = env.HOME || homedir();
  const given = wordsOf(command).map((word) => word.replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, () => home));
  // Variables may be set before the program, with `env` or without.
  const [program = "", ...words] = given.slice(given.findIndex((word) => !/^(?:\w+=|env$|exec$)/.test(word)));
  const [tool = ""] = basename(program).split("-");
  const parts = [
    { readable: programPaths([program, ...words], env.PATH ?? "") },
    ...(TOOLS.get(tool)?.({ env, home, words }) ?? []),
  ];
  const all = (kind: Exclude<keyof AgentNeeds, "files">): string[] => [
    ...new Set(parts.flatMap((part: SomeNeeds) => part[kind] ?? []).filter(Boolean)),
  ];
  return {
    readable: all("readable").filter(isAbsolute),
    writable: all("writable").filter(isAbsolute),
    files: Object.assign({}, ...parts.map((part: SomeNeeds) => part.files)),
    variables: all("variables"),
    hosts: all("hosts"),
  };
}
