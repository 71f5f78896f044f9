import { Command } from "commander";
import { clearWorkFolders } from "../../folders/clearing.ts";
import type { PlaceKind, Purge, Remnant } from "../../protocol/operations/purge.ts";
import { some } from "../../protocol/text.ts";
import { counted, dim, green, type Text, table, yellow } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";

interface PurgeOptions {
  changeset?: string;
  file?: string;
  reason?: string;
  dryRun?: boolean;
  yes?: boolean;
}

const PLACES: Record<PlaceKind, string> = {
  entry: "Entries",
  run_log: "Run logs",
  working_state: "Working state",
  ref: "Refs",
  shard: "Shards",
  git_object: "Git objects",
  large_file: "LFS objects",
};

const REMNANTS: Record<Remnant["kind"], (name: string, where: string) => string> = {
  landed: (name, where) => `It has landed, in ${where} of ${name}. The default branch is never rewritten.`,
  upstream: (name, where) => `It is in ${where} of ${name}, which came from the mirrored remote.`,
  shared: (name) => `Some of its files are also in ${name}. Purge that too, or the text itself.`,
  working_folder: (name) => `A run is using the working folders in ${name}. Purge again once it has ended.`,
  old_database: (name) => `The home still has the copy that a move left. Delete ${name}.`,
};

function described({ dry_run, found, ended, remains, after_cut_off }: Purge): Text[] {
  const rows = found.map(({ kind, count, names }) => {
    const shown = names.slice(0, kind === "git_object" || kind === "large_file" ? 1 : 3);
    const more = count > shown.length ? ` and ${count - shown.length} more` : "";
    return [`  ${PLACES[kind]}`, String(count), shown.join(", ") + more];
  });
  const none = remains.length > 0 ? "It is nowhere that zz can erase." : "It is nowhere in the repo.";
  return [
    found.length === 0 ? none : dry_run ? "It would be erased from:" : green("Erased from:"),
    ...table(rows),
    ...(ended.length > 0
      ? [`${dry_run ? "Would end" : "Ended"} ${counted(ended.length, "Changeset")}: ${ended.join(", ")}`]
      : []),
    ...remains.map(({ kind, name, paths }) => [
      yellow("remains: "),
      REMNANTS[kind](name, some(paths) || "the message"),
    ]),
    ...(after_cut_off
      ? [yellow("An earlier purge was cut off. If it was of something else, run that again too.")]
      : []),
  ];
}

/** The text is never taken as an argument, because `ps` and the shell's history would expose it. */
async function askForText({ output }: Context, file: string | undefined): Promise<string> {
  if (file !== undefined || !process.stdin.isTTY) return readText(file ?? "-");
  if (!output.interactive) throw wrongUsage("No text is given.", "Pipe it in, or name a file that has it with --file.");
  const { isCancel, password } = await import("@clack/prompts");
  const answer = await password({ message: "The text to erase (for several lines, use --file)" });
  if (isCancel(answer)) throw wrongUsage("No text is given.", "Nothing was changed.");
  return answer ?? "";
}

async function purge(context: Context, options: PurgeOptions): Promise<void> {
  const { changeset, file, dryRun = false, yes, reason = dryRun ? "A dry run" : undefined } = options;
  const { output } = context;
  if (changeset !== undefined && file !== undefined)
    throw wrongUsage("A purge is of one text, or of one Changeset.", "Give --file or --changeset, and not both.");
  if (reason === undefined) throw wrongUsage("No reason is given.", "Say why, for the history, with --reason TEXT.");
  if (!dryRun && !yes && !output.interactive)
    throw wrongUsage("A purge can't be undone.", "See what it would do with --dry-run, and then add --yes.");
  const { client, repo } = await context.inRepo();
  const input = {
    repo,
    reason,
    changeset,
    text: changeset === undefined ? await askForText(context, file) : undefined,
  };
  const run = (dry_run: boolean): Promise<Purge> =>
    output.progress(dry_run ? "Searching" : "Purging", () => client.call("purge", { ...input, dry_run }));

  if (!dryRun && !yes) {
    output.print(described(await run(true)));
    if (!(await output.confirm("Erase it for good?"))) return output.print(["Nothing was changed."]);
  }
  const result = await run(dryRun);
  // The server has cleared its own machine, which in local mode is this one.
  if (!dryRun && (await context.target()).mode === "server") {
    const busy = await clearWorkFolders(context.home, process.env, await client.call("repo_get", { repo }));
    if (busy && !result.remains.some(({ name }) => name === busy))
      result.remains.push({ kind: "working_folder", name: busy, paths: [] });
  }
  output.result(result, () => [
    ...described(result),
    dryRun
      ? dim("This was a dry run: nothing changed.")
      : "Clones, backups and other machines' working folders keep what they have. If it was a key, replace it.",
  ]);
  if (!dryRun && result.remains.length > 0) process.exitCode = 1;
}

export function purgeCommand(): Command {
  return new Command("purge")
    .description("Erase a text, or a Changeset that has not landed, from all that zz keeps of a repo")
    .option("--file <path>", "read the text from a file; by default it is asked for, or read from standard input")
    .option("--changeset <id>", "erase this Changeset, and not a text")
    .option("--reason <text>", "why, for the history")
    .option("--dry-run", "say where it is, and change nothing")
    .option("-y, --yes", "don't ask first")
    .action(withContext(purge));
}
