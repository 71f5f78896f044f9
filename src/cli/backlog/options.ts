import { type Command, Option } from "commander";
import { FORMATS, type Format } from "../../backlog/formats.ts";
import type { Context } from "../context.ts";
import { wrongUsage } from "../failure.ts";

export interface BacklogOptions {
  file?: string;
  format?: Format;
  column?: string[];
  done?: string[];
  tag?: string[];
  inOrder?: true;
  dryRun?: true;
  target?: string;
}

export function withBacklog(command: Command): Command {
  const file = new Option("--file <file>", "post every task in a backlog's file or folder, or in standard input for -");
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  return command
    .addOption(file.conflicts(["decompose", "draft", "agent", "out", "priority", "after", "on", "notBefore"]))
    .addOption(new Option("--format <format>", "the file's format (default: from its content)").choices(FORMATS))
    .option("--column <field=name>", "which column has a field, as in title=Résumé (repeatable)", collect)
    .option("--done <status>", "a status of the backlog's own that means finished (repeatable)", collect)
    .option("--tag <tag>", "read only this tag of Task Master's (repeatable)", collect)
    .option("--in-order", "make each task wait for the one before it; neighbours marked [P] go together")
    .option("--dry-run", "say what --file would post, and post nothing");
}

/** Wraps the action for one task, so that `--file` takes its place. */
export function orBacklog<Options>(
  askOne: (context: Context, text: string, options: Options) => Promise<void>,
): (context: Context, text: string | undefined, options: Options & BacklogOptions) => Promise<void> {
  return async (context, text, options) => {
    const { file, format, column, done, tag, inOrder, dryRun } = options;
    if (file !== undefined) {
      if (text !== undefined) throw wrongUsage("Give a task's text or --file, not both.", "Leave one of them out.");
      return (await import("./import.ts")).importBacklog(context, file, options);
    }
    const [stray] =
      Object.entries({ format, column, done, tag, "in-order": inOrder, "dry-run": dryRun }).find(
        ([, given]) => given,
      ) ?? [];
    if (stray) throw wrongUsage(`--${stray} goes with --file.`, "Try: zz repo ask --file TODO.md");
    if (text === undefined)
      throw wrongUsage(
        "The task's text is missing.",
        'Try: zz repo ask "Add slugify()", or zz repo ask --file TODO.md',
      );
    return askOne(context, text, options);
  };
}
