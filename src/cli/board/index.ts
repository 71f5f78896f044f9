import type { Command } from "commander";
import { boardCommand } from "./board.ts";
import { ruleCommand } from "./rule.ts";

/** One line of `commands/index.ts` registers these. Nothing else in the CLI imports from this folder. */
export function boardCommands(): Command[] {
  return [boardCommand(), ruleCommand()];
}
