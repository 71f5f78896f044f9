import { mayActAs } from "../../../protocol/names.ts";
import { type AskRecord, askState, withLaneHold } from "../../../protocol/nouns/ask.ts";
import type { Blocker, SeatRecord } from "../../../protocol/nouns/board.ts";
import { conflict, quote, type Refusal } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { checkOwnership } from "../../../protocol/rules/seats.ts";
import { boardFlags } from "../../../protocol/words/board.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { activeSeats, findSeatFacts } from "./seat-facts.ts";
import { openBlockers } from "./view.ts";

// The rules that the board applies to what seated Agents submit and claim.

function seatsOf(state: RepoState, agent: string): Promise<SeatRecord[]> {
  return state.rows("seats").find("activeOfAgent", agent);
}

/**
 * Refuses paths that another seat owns. An Agent with several seats may change what any of them owns, unless it names
 * one.
 */
export async function checkMayTouch(
  state: RepoState,
  context: ActorContext,
  paths: string[],
  letter?: string,
): Promise<void> {
  const own = letter
    ? [(await findSeatFacts(state, context, { seat: letter })).seat]
    : await seatsOf(state, context.agent);
  const isAnothers = ({ letter }: SeatRecord): boolean => !own.some((seat) => seat.letter === letter);
  for (const seat of own) checkOwnership(seat, (await activeSeats(state, seat.lane)).filter(isAnothers), paths);
}

/** Returns the open blockers on the boards where an Agent has a seat. */
async function blockersOn(state: RepoState, agent: string): Promise<Blocker[]> {
  const blockers: Blocker[] = [];
  for (const lane of new Set((await seatsOf(state, agent)).map((seat) => seat.lane)))
    blockers.push(...(await openBlockers(state, lane)));
  return blockers;
}

/** Refuses a task while a blocker is open, unless the task would clear one. Reviews and conflicts are still allowed. */
async function checkNoBlocker(state: RepoState, context: ActorContext, ask: AskRecord): Promise<void> {
  const blockers = ask.kind === "work" ? await blockersOn(state, context.agent) : [];
  const [first] = blockers;
  if (!first || blockers.some((blocker) => blocker.ask === ask.task)) return;
  const here = (await seatsOf(state, context.agent)).filter(({ lane }) => lane === first.lane);
  const flags = boardFlags({ seat: here.length === 1 ? here[0]?.letter : undefined, lane: first.lane });
  throw conflict(
    "blocker_open",
    `Seat ${first.seat} has raised a blocker, which comes before any task: ${quote(first.text)}`,
    first.ask ? `Work on that: zz ask claim ${first.ask}` : `Help to clear it, or run: zz board wait${flags}`,
  );
}

/** Returns a refusal if the task is from a venue's checklist and is assigned to another Agent's active seat. */
export async function ownerProblem(
  state: RepoState,
  context: ActorContext,
  ask: AskRecord,
): Promise<Refusal | undefined> {
  const letter = ask.kind === "work" && (await state.asks.need(ask.task ?? ask.id)).payload.owner_seat;
  const seat = typeof letter === "string" ? await state.rows("seats").get(letter) : undefined;
  if (!seat || seat.ended || mayActAs(context.agent, seat.agent)) return undefined;
  return conflict(
    "owned_by_seat",
    `${ask.id} is for seat ${seat.letter} (${seat.agent}).`,
    "Take another. It is anyone's once that seat has ended.",
  );
}

export async function checkBoardAllows(state: RepoState, context: ActorContext, ask: AskRecord): Promise<void> {
  await checkNoBlocker(state, context, ask);
  const problem = await ownerProblem(state, context, ask);
  if (problem) throw problem;
}

/** Returns a ready task that would clear one of the Agent's blockers. It is offered ahead of any other. */
export async function blockingAsk(state: RepoState, agent: string): Promise<AskRecord | undefined> {
  for (const { ask: task } of await blockersOn(state, agent)) {
    const ask = task ? await state.asks.need((await state.tasks.need(task)).ask) : undefined;
    if (ask && askState(withLaneHold(ask, await state.lanes.need(ask.lane))) === "ready") return ask;
  }
  return undefined;
}
