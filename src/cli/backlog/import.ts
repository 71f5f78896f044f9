import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { FIELDS, type Field, meaningOf } from "../../backlog/fields.ts";
import { readBacklogFolder } from "../../backlog/folder.ts";
import { type Backlog, type ReadOptions, readBacklog } from "../../backlog/read.ts";
import { plainName } from "../../backlog/status.ts";
import { groupBy } from "../../protocol/groups.ts";
import type { Imported } from "../../protocol/operations/backlog.ts";
import { missing, quote } from "../../protocol/refusal.ts";
import { some } from "../../protocol/text.ts";
import { counted, dim, headline, type Text, table, yellow } from "../../terminal/text.ts";
import { readBytes } from "../../text-files/read.ts";
import type { Context } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { warnOfKeys } from "../key-warning.ts";
import { checkoutSlug } from "../target.ts";
import type { BacklogOptions } from "./options.ts";

/** How many of a list are printed, except in a dry run. `--json` has them all. */
const MOST_SHOWN = 20;

function report({ dry_run, added, known, missing: dangling }: Imported, backlog: Backlog): Text[] {
  const most = dry_run ? Number.POSITIVE_INFINITY : MOST_SHOWN;
  const shown = (lines: Text[]): Text[] =>
    lines.length > most ? [...lines.slice(0, most), dim(`and ${lines.length - most} more; --json lists all`)] : lines;
  const rows = added.map(({ id, key, description, priority, after, not_before }) => {
    const notes = [priority && `priority ${priority}`, after.length && `after ${some(after)}`, not_before];
    return [...(id ? [id] : []), key, headline(description), dim(notes.filter(Boolean).join("; "))];
  });
  const places = (items: { file?: string; id?: string; line?: number }[]): string =>
    some(
      [...new Set(items.map(({ file, id, line }) => (file ? basename(file) : (id ?? `line ${line}`))))],
      items[0]?.file ? 3 : MOST_SHOWN,
    );
  const reasons = new Map(backlog.skipped.map(({ key, reason }) => [key, reason]));
  const whyMissing = (key: string): string => reasons.get(key) ?? "no task has that key";
  const warning = (text: string): Text => [yellow("warning: "), text];
  return [
    `${dry_run ? "Would post" : "Posted"} ${counted(added.length, "task")}, read as ${backlog.format}.`,
    ...shown(table(rows)),
    ...(known.length > 0 ? [`Skipped ${counted(known.length, "task")} that the repo already has.`] : []),
    ...[...groupBy(backlog.skipped, ({ reason }) => reason)].map(
      ([reason, items]) => `Skipped ${places(items)}: ${reason}.`,
    ),
    ...shown(
      [...groupBy(backlog.warnings, ({ text }) => text)].map(([text, items]) =>
        warning(items[0]?.line ? `${places(items)}: ${text}.` : text),
      ),
    ),
    ...shown(
      known
        .filter(({ changed }) => changed)
        .map(({ key, id }) => warning(`${key} is ${id}, whose text differs. Use zz ask edit, or give it a new key.`)),
    ),
    ...shown(
      dangling.map(({ key, after }) => warning(`${key} does not wait for ${quote(after)}: ${whyMissing(after)}.`)),
    ),
    ...(backlog.unused.length > 0 ? [dim(`Not read: ${some(backlog.unused, MOST_SHOWN)}.`)] : []),
  ];
}

function parseColumn(text: string): [Field, string] {
  const [, given = "", name] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  const field = FIELDS.find((each) => plainName(each) === plainName(given)) ?? meaningOf(given)?.field;
  if (field && name) return [field, name];
  throw wrongUsage(
    `${quote(text)} is not FIELD=NAME.`,
    `As in --column title=Résumé. The fields are ${FIELDS.join(", ")}.`,
  );
}

async function readAny(file: string, options: ReadOptions): Promise<Backlog> {
  try {
    if (file !== "-" && (await stat(file)).isDirectory()) return await readBacklogFolder(file, options);
    return readBacklog(await readBytes(file), file, options);
  } catch (error) {
    const { errno, code, path = file } = error as NodeJS.ErrnoException;
    if (errno === undefined) throw error;
    throw missing("unreadable_file", `Can't read ${quote(path)}: ${code}.`, "Check the path, then try again.");
  }
}

/** Returns the root of the current checkout, if that is a checkout of the repo that the command is about. */
async function ownCheckoutRoot(context: Context): Promise<string | undefined> {
  const slug = checkoutSlug(await context.settings());
  return slug && slug === (await context.repo()) ? (await context.checkout()).root : undefined;
}

export async function importBacklog(context: Context, file: string, options: BacklogOptions): Promise<void> {
  const { column = [], tag: tags, dryRun: dry_run } = options;
  const columns = column.map(parseColumn);
  const backlog = await readAny(file, { ...options, columns, tags, checkoutRoot: await ownCheckoutRoot(context) });
  const { format, origin, tasks, skipped, warnings, unused } = backlog;
  const misplaced =
    (tags && format !== "task-master" && "--tag") ||
    (column[0] && format !== "csv" && format !== "jsonl" && "--column");
  if (misplaced)
    throw wrongUsage(`${misplaced} does not apply to ${quote(file)}, which is read as ${format}.`, "Leave it out.");
  const { client, repo } = await context.inRepo();
  const imported = await client.call("ask_import", {
    repo,
    lane: context.lane,
    target: options.target,
    ...origin,
    tasks,
    dry_run,
  });
  context.output.result({ ...imported, format, skipped, warnings, unused }, () => report(imported, backlog));
  await warnOfKeys(context.output, imported.added);
}
