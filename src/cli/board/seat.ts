import { Command } from "commander";
import { missing } from "../../protocol/refusal.ts";
import { bold, dim } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import { parseDuration } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { noteMatches } from "../matches.ts";
import { parseLetter } from "../options/seat.ts";
import { asSeat, filesOf, refresh, requireSeat, type SeatOptions, updateFilesOrWarn, withSeat } from "./acting.ts";
import { roleGapLines, seatLines } from "./views.ts";

const OWNS = "globs that no other seat's Changeset may touch";

interface TakeOptions {
  owns?: string[];
  role?: string;
  ttl?: number;
}

interface SetOptions extends SeatOptions {
  concern?: string;
  owns?: string[] | false;
  status?: string;
  next?: string;
}

async function take(context: Context, concern: string, { owns, role, ttl }: TakeOptions): Promise<void> {
  const { client, repo } = await context.inRepo();
  const files = await filesOf(context);
  const role_document = role === undefined ? undefined : await readText(role);
  const input = { repo, lane: context.lane, concern, owns, role_document, ttl_seconds: ttl };
  const seat = await client.call("seat_take", input);
  await noteMatches(context, [{ patterns: owns, as: "guard" }]);
  let file: string | undefined;
  await updateFilesOrWarn(context, async () => {
    file = await files.writeRole(seat);
  });
  await refresh(context, seat.lane);
  context.output.result({ ...seat, role_file: file ?? null }, () => [
    ["You have seat ", bold(seat.letter), ` on the board of ${seat.lane}.`],
    ...roleGapLines(seat, file),
    dim(`Name it in each command with --seat ${seat.letter}, or: export ZZ_SEAT=${seat.letter}`),
  ]);
}

async function roleFileOf(context: Context, seat: string): Promise<string> {
  const { client, repo } = await context.inRepo();
  const file = await (await filesOf(context)).readRole(await client.call("seat_get", { repo, seat }));
  if (file) return file.text;
  throw missing(
    "no_role_file",
    `Seat ${seat} has no role file here.`,
    `Write one from the outline that \`zz board seat show ${seat}\` prints, then run: zz board seat role FILE --seat ${seat}`,
  );
}

async function role(context: Context, file: string | undefined, options: SeatOptions): Promise<void> {
  const seat = await asSeat(context, options, async (client, acting) => {
    const role_document = await (file === undefined ? roleFileOf(context, acting.seat) : readText(file));
    return client.call("seat_update", { ...acting, role_document });
  });
  context.output.result(seat, () => [`Stored the role document of seat ${seat.letter}.`, ...roleGapLines(seat, file)]);
}

async function set(context: Context, options: SetOptions): Promise<void> {
  const { concern, owns, status, next } = options;
  const changes = { concern, owns: owns === false ? [] : owns, status, next };
  if (Object.values(changes).every((value) => value === undefined))
    throw wrongUsage("Say what to overwrite.", "Give --status, --next, --owns or --concern.");
  const seat = await asSeat(context, options, (client, acting) =>
    client.call("seat_update", { ...acting, ...changes }),
  );
  context.output.result(seat, () => seatLines(seat));
  await noteMatches(context, [{ patterns: changes.owns, as: "guard" }]);
}

async function show(context: Context, letter: string | undefined, options: SeatOptions): Promise<void> {
  const { client, repo } = await context.inRepo();
  const seat = await client.call("seat_get", { repo, seat: letter ?? (await requireSeat(context, options)) });
  context.output.result(seat, () => [...seatLines(seat), "", seat.role_document.trimEnd()]);
  await refresh(context, seat.lane);
}

async function leave(
  context: Context,
  letter: string | undefined,
  options: SeatOptions & { reason?: string },
): Promise<void> {
  const seat = await asSeat(context, { seat: letter ?? options.seat }, (client, acting) =>
    client.call("seat_leave", { ...acting, reason: options.reason }),
  );
  context.output.result(seat, () => [`Seat ${seat.letter} has ended.`]);
}

export function seatCommand(): Command {
  const seat = new Command("seat").description("Take a seat at the board, keep it up to date, and leave it");
  seat
    .command("take")
    .description("Take a seat, get its letter, and write the outline of its role document")
    .argument("<concern>", "what the seat looks after, such as parser")
    .option("--owns <globs...>", OWNS)
    .option("--role <file>", "its role document, if you have written it already; - is standard input")
    .option("--ttl <time>", "it ends after this long with no call (default: 1h)", parseDuration)
    .action(withContext(take));
  withSeat(seat.command("role"))
    .description("Send your seat's role document to zz")
    .argument("[file]", "the document; - is standard input (default: the seat's file in the roles folder)")
    .action(withContext(role));
  withSeat(seat.command("set"))
    .description("Overwrite fields of your seat")
    .option("--status <text>", "where its work stands")
    .option("--next <text>", "what it will do next")
    .option("--owns <globs...>", OWNS)
    .option("--no-owns", "own nothing")
    .option("--concern <text>", "what it looks after")
    .action(withContext(set));
  withSeat(seat.command("show"))
    .description("Show a seat, with its role document")
    .argument("[letter]", "the seat (default: yours)", parseLetter)
    .action(withContext(show));
  withSeat(seat.command("leave"))
    .description("Give up your seat, or end another's as a coordinator")
    .argument("[letter]", "the seat (default: yours)", parseLetter)
    .option("--reason <text>", "why")
    .action(withContext(leave));
  return seat;
}
