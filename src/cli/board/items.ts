import { Command, InvalidArgumentError, Option } from "commander";
import { type Item, ItemKind, Letter, readersLeft } from "../../protocol/nouns/board.ts";
import { REFERENCE_FORMS } from "../../protocol/nouns/reference.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { readersText } from "../../protocol/words/board.ts";
import { bold, dim } from "../../terminal/text.ts";
import { parseInteger } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { withExtraLine } from "../failure.ts";
import { asSeat, asSeatOrNone, filesOf, type SeatOptions, textOrInput, withSeat, withSeatOrNone } from "./acting.ts";
import { type WaitOptions, waitForUpdates, withTimeout } from "./reading.ts";
import { newsLines } from "./views.ts";

const ITEM = "the item, such as A-3";

type Readers = Pick<Item, "to" | "all">;

interface PostOptions extends WaitOptions {
  to: Readers;
  all?: true;
  kind?: Item["kind"];
  expects?: string;
  wait: boolean;
}

interface RemoveOptions extends SeatOptions {
  ifVersion?: number;
  note?: string;
}

/** `B, C` or `B AND C`. A repeated option adds to the readers before it. */
export function parseReaders(value: string, earlier?: Readers): Readers {
  const each = value.trim().split(/\s+AND\s+/i);
  const letters = Letter.array().safeParse(each.length > 1 ? each : value.trim().split(/\s*,\s*/)).data;
  if (!letters)
    throw new InvalidArgumentError("It must be seats' letters: 'B, C' for any one of them, or 'B AND C' for each.");
  return { to: [...(earlier?.to ?? []), ...letters], all: each.length > 1 || earlier?.all === true };
}

async function post(context: Context, given: string, options: PostOptions): Promise<void> {
  const { output } = context;
  const { to: readers, expects, kind = expects ? "artifact" : "judgement" } = options;
  const content = { to: readers.to, all: options.all ?? readers.all, kind, expects, text: await textOrInput(given) };
  const item = await asSeat(context, options, (client, acting) => client.call("board_post", { ...acting, ...content }));
  output.print([["Posted ", bold(item.id), ` to ${readersText(item)}.`]]);
  if (!options.wait) return output.result({ item, news: null }, () => []);
  const { width } = await filesOf(context);
  try {
    const news = await waitForUpdates(context, item.from, options.timeout);
    output.result({ item, news }, () => newsLines(news, item.from, width));
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "last_seat_standing"))
      throw withExtraLine(error, `${item.id} is posted, so don't post it again.`);
    const { code, message, hint } = error;
    output.result({ item, news: null, not_waiting: { code, message, hint } }, () => [
      `Not waiting. ${message}`,
      dim(hint),
    ]);
  }
}

function showRemoval({ output }: Context, item: Item, did: string): void {
  const rest = item.open ? `It stays for ${readersLeft(item).join(" AND ")}.` : "It is off the board.";
  output.result(item, () => [[`${did} `, bold(item.id), `. ${rest}`]]);
}

async function handle(
  context: Context,
  item: string,
  reference: string | undefined,
  options: RemoveOptions,
): Promise<void> {
  const input = { item, reference, note: options.note, version: options.ifVersion };
  const handled = await asSeat(context, { ...options, about: { ask: item.toUpperCase() } }, (client, acting) =>
    client.call("board_handle", { ...acting, ...input }),
  );
  showRemoval(context, handled, "Handled");
}

async function compress(context: Context, item: string, reference: string, options: RemoveOptions): Promise<void> {
  const compressed = await asSeat(context, { ...options, about: { ask: item.toUpperCase() } }, (client, acting) =>
    client.call("board_compress", { ...acting, item, reference, version: options.ifVersion }),
  );
  showRemoval(context, compressed, "Compressed");
}

async function decline(context: Context, item: string, reason: string, options: RemoveOptions): Promise<void> {
  const declined = await asSeatOrNone(context, { ...options, about: { ask: item.toUpperCase() } }, (client, acting) =>
    client.call("board_decline", { ...acting, item, reason, version: options.ifVersion }),
  );
  showRemoval(context, declined, "Declined");
}

async function raise(context: Context, text: string, options: SeatOptions & { ask?: string }): Promise<void> {
  const blocker = await asSeat(context, options, (client, acting) =>
    client.call("blocker_raise", { ...acting, text, ask: options.ask }),
  );
  context.output.result(blocker, () => [
    ["Raised ", bold(blocker.id), "."],
    dim(`Once it is dealt with: zz board blocker clear ${blocker.id} --seat ${blocker.seat}`),
  ]);
}

async function clear(context: Context, id: string, options: SeatOptions & { reason?: string }): Promise<void> {
  const blocker = await asSeatOrNone(context, options, (client, acting) =>
    client.call("blocker_clear", { ...acting, blocker: id, reason: options.reason }),
  );
  context.output.result(blocker, () => [["Cleared ", bold(blocker.id), "."]]);
}

function removalCommand(name: string): Command {
  return new Command(name)
    .argument("<item>", ITEM)
    .option("--if-version <n>", "refuse if the item has changed since this version of the board", parseInteger);
}

export function itemCommands(): Command[] {
  return [
    withTimeout(withSeat(new Command("post")))
      .description("Send an item to other seats, then wait")
      .argument("<text>", "what you ask of them; - is standard input")
      .requiredOption("--to <readers>", "'B, C' for any one of them, or 'B AND C' for each", parseReaders)
      .option("--all", "each reader must handle it, as with AND")
      .addOption(
        new Option("--kind <kind>", "a thing or an opinion (default: artifact with --expects, else judgement)").choices(
          ItemKind.options,
        ),
      )
      .option("--expects <reference>", `the thing that you ask for: ${REFERENCE_FORMS}`)
      .option("--no-wait", "only post")
      .action(withContext(post)),
    withSeat(removalCommand("handle"))
      .description("Handle an item as its reader, which removes it")
      .argument("[reference]", "what you made, such as file:PATH (default: what the item expects)")
      .option("--note <text>", "your reply to its author")
      .action(withContext(handle)),
    withSeat(removalCommand("compress"))
      .description("Drop an item for room, as its reader")
      .argument("<reference>", "where its content went, such as ask:ID")
      .action(withContext(compress)),
    withSeatOrNone(removalCommand("decline"))
      .description("Decline an item, as its reader or a coordinator")
      .argument("<reason>", "why")
      .action(withContext(decline)),
  ];
}

export function blockerCommand(): Command {
  const blocker = new Command("blocker").description("Put one problem ahead of every task");
  withSeat(blocker.command("raise"))
    .description("Raise a blocker. Until it is cleared, the seated claim no task but the one that it names")
    .argument("<text>", "what is wrong")
    .option("--ask <id>", "the task that would clear it")
    .action(withContext(raise));
  withSeatOrNone(blocker.command("clear"))
    .description("Clear a blocker, as the seat that raised it or a coordinator")
    .argument("<id>", "the blocker's id, or any unique start of it")
    .option("--reason <text>", "how it was dealt with")
    .action(withContext(clear));
  return blocker;
}
