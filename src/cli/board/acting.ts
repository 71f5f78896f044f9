// What the board's commands share: whose seat acts, and what follows a write.

import type { Command } from "commander";
import type { Client } from "../../client/client.ts";
import { ROOT_LANE } from "../../protocol/names.ts";
import type { Board, Seat } from "../../protocol/nouns/board.ts";
import { conflict, Refusal } from "../../protocol/refusal.ts";
import { boardFlags } from "../../protocol/words/board.ts";
import { yellow } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import type { Context } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { namedSeat, parseLetter } from "../options/seat.ts";
import { type BoardFiles, boardFiles } from "./checkout-files.ts";

export interface SeatOptions {
  /** False for `--no-seat`. */
  seat?: string | false;
  /**
   * The Ask or venue that the command acts on. If no seat or Lane is named, the caller's seat is looked up in its Lane.
   */
  about?: { ask: string } | { venue: string };
}

export interface Acting<Named = string> {
  repo: string;
  lane: string | undefined;
  seat: Named;
}

type Write<Named, Result> = (client: Client, acting: Acting<Named>) => Promise<Result>;

/** The refusal codes which mean that the action needs a seat. */
const NEEDS_A_SEAT = ["out_of_scope", "not_a_reader"];

export function withSeat(command: Command, otherwise = "your only seat in the Lane"): Command {
  return command.option("--seat <letter>", `your seat (default: $ZZ_SEAT, else ${otherwise})`, parseLetter);
}

export function withSeatOrNone(command: Command): Command {
  return withSeat(command, "none if you may do this without one, else your only seat").option(
    "--no-seat",
    "act as a person or coordinator, whatever $ZZ_SEAT says",
  );
}

/** Returns the caller's own seats, which don't include those of their managed agents. */
export async function seatsOfCaller(client: Client, { seats }: Board): Promise<Seat[]> {
  const { username } = await client.call("whoami", {});
  return seats.filter(({ agent }) => agent === username);
}

async function laneOf(context: Context, { about }: SeatOptions): Promise<string> {
  if (context.lane !== undefined || !about) return context.lane ?? ROOT_LANE;
  const { client, repo } = await context.inRepo();
  const found =
    "ask" in about ? client.call("ask_get", { repo, ...about }) : client.call("venue_get", { repo, ...about });
  // A bad id is ignored here, because the operation itself gives a better error.
  return found.then(
    ({ lane }) => lane,
    () => ROOT_LANE,
  );
}

async function ownSeats(context: Context, options: SeatOptions): Promise<{ lane: string; seats: Seat[] }> {
  const { client, repo } = await context.inRepo();
  const lane = await laneOf(context, options);
  return { lane, seats: await seatsOfCaller(client, await client.call("board_read", { repo, lane })) };
}

function onlySeatOf({ lane, seats }: { lane: string; seats: Seat[] }): string {
  const [first, second] = seats;
  if (!first)
    throw conflict(
      "no_seat",
      `You have no active seat on the board of ${lane}.`,
      `If yours is in another Lane, name it with --seat. Or take one: zz board seat take CONCERN${boardFlags({ lane })}`,
    );
  if (!second) return first.letter;
  // Agents that share an identity must not be mistaken for one another.
  throw wrongUsage(
    `${first.agent} has several seats: ${seats.map(({ letter, concern }) => `${letter} (${concern})`).join(", ")}.`,
    "Say which is yours with --seat LETTER, or set ZZ_SEAT.",
  );
}

export async function requireSeat(context: Context, options: SeatOptions): Promise<string> {
  return namedSeat(options) ?? onlySeatOf(await ownSeats(context, options));
}

const opened = new WeakMap<Context, Promise<BoardFiles>>();

export function filesOf(context: Context): Promise<BoardFiles> {
  const files = opened.get(context) ?? boardFiles(context);
  opened.set(context, files);
  return files;
}

/**
 * Updates the checkout's files after a write. A failure is only a warning, or the user would repeat a write that
 * succeeded.
 */
export async function updateFilesOrWarn(context: Context, work: () => Promise<unknown>): Promise<void> {
  await work().catch(({ message, hint = "" }: Refusal) =>
    context.output.note([yellow("warning: "), `The checkout's board files are not up to date. ${message} ${hint}`]),
  );
}

/** Updates the checkout's files. It reads the board without a seat, so that the seat's updates stay unread. */
export function refresh(context: Context, lane: string | undefined): Promise<void> {
  return updateFilesOrWarn(context, async () => {
    const { client, repo } = await context.inRepo();
    const files = await filesOf(context);
    await files.refresh(await client.call("board_read", { repo, lane }));
  });
}

/** Sends the seat's role file to zz, if it is complete. */
async function trySendRoleFile(context: Context, seat: string): Promise<boolean> {
  const { client, repo } = await context.inRepo();
  const held = await client.call("seat_get", { repo, seat });
  // Errors are ignored. The original refusal points to `zz board seat role`, which reports what is wrong with the file.
  const file = await (await filesOf(context)).readRole(held).catch(() => undefined);
  if (!file) return false;
  await client.call("seat_update", { repo, seat, role_document: file.text });
  return true;
}

async function writeAndRefresh<Named extends string | undefined, Result extends { lane: string }>(
  context: Context,
  seat: Named,
  write: Write<Named, Result>,
): Promise<Result> {
  const { client, repo } = await context.inRepo();
  // The slots file is read first, so that an error in it is reported before anything is written.
  await filesOf(context);
  const attempt = (): Promise<Result> => write(client, { repo, lane: context.lane, seat });
  const result = await attempt().catch(async (error: unknown) => {
    const lacksRole = error instanceof Refusal && error.code === "role_document_incomplete";
    if (lacksRole && seat && (await trySendRoleFile(context, seat))) return attempt();
    throw error;
  });
  await refresh(context, result.lane);
  return result;
}

export async function asSeat<Result extends { lane: string }>(
  context: Context,
  options: SeatOptions,
  write: Write<string, Result>,
): Promise<Result> {
  return writeAndRefresh(context, await requireSeat(context, options), write);
}

/**
 * Runs a write that a person or coordinator may do without a seat. If it is refused for lack of one, it is retried with
 * the caller's only seat.
 */
export async function asSeatOrNone<Result extends { lane: string }>(
  context: Context,
  options: SeatOptions,
  write: Write<string | undefined, Result>,
): Promise<Result> {
  const named = namedSeat(options);
  if (named || options.seat === false) return writeAndRefresh(context, named, write);
  try {
    return await writeAndRefresh(context, undefined, write);
  } catch (error) {
    if (!(error instanceof Refusal && NEEDS_A_SEAT.includes(error.code))) throw error;
    const own = await ownSeats(context, options);
    if (own.seats.length === 0) throw error;
    return writeAndRefresh(context, onlySeatOf(own), write);
  }
}

export async function textOrInput(given: string): Promise<string> {
  return given === "-" ? readText(given) : given;
}
