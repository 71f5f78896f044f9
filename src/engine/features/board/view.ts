import type { Blocker, Board, Item, ItemRecord, Seat, SeatRecord, Stranded } from "../../../protocol/nouns/board.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { owedBy, strandedOn } from "../../../protocol/rules/board-duties.ts";
import { OPEN_ITEMS } from "../../../protocol/rules/board-items.ts";
import { boardText, projectionOf } from "../../../protocol/words/board.ts";
import { lineageOf } from "../../core/repo/lanes.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Now } from "./presence.ts";
import { isWaiting } from "./presence.ts";
import { activeSeats } from "./seat-facts.ts";

const CLAIMS_SHOWN = 20;

export function itemView({ head: _head, had: _had, ...item }: ItemRecord): Item {
  return item;
}

export async function seatView(state: RepoState, seat: SeatRecord, now: Now): Promise<Seat> {
  const { letter, lane, agent, concern, owns, status, next, role_lacks, at, ended } = seat;
  const held = await state.asks.find("claimedBy", agent, CLAIMS_SHOWN);
  return {
    letter,
    lane,
    agent,
    concern,
    owns,
    status,
    next,
    role_lacks,
    at,
    ended,
    waiting: await isWaiting(state, seat, now),
    claims: held.map(({ id }) => id).sort(),
  };
}

export function openItems(state: RepoState, lane: string): Promise<ItemRecord[]> {
  return state.rows("boardItems").find("inLane", lane);
}

export function openBlockers(state: RepoState, lane: string): Promise<Blocker[]> {
  return state.rows("blockers").find("inLane", lane);
}

export async function boardOf(state: RepoState, lane: string, now: Now): Promise<Board> {
  const [newest] = await state.rows("boardChanges").find("newestInLane", lane);
  const seats: Seat[] = [];
  for (const seat of await activeSeats(state, lane)) seats.push(await seatView(state, seat, now));
  const venues = await state.rows("venues").find("unarchivedInLane", lane);
  return {
    lane,
    version: newest?.seq ?? 0,
    seats,
    items: (await openItems(state, lane)).map(itemView),
    blockers: await openBlockers(state, lane),
    questions: await state.rows("questions").find("inLane", lane),
    venues: venues.map(({ remarks: _remarks, ...venue }) => venue),
  };
}

export function readingOf(board: Board, letter: string | undefined, width: number): Output<"board_read"> {
  const owed = letter === undefined ? null : owedBy(board, letter);
  return { ...board, text: boardText(board, width), projection: projectionOf(board), owed };
}

/** The projection of each board that has a seat or a blocker, in a Lane and those above it. */
export async function projectionsFor(state: RepoState, laneId: string): Promise<string[]> {
  const lines: string[] = [];
  for (const { id: lane } of await lineageOf(state, laneId)) {
    const board = { lane, seats: await activeSeats(state, lane), blockers: await openBlockers(state, lane) };
    if (board.seats.length + board.blockers.length > 0) lines.push(projectionOf(board));
  }
  return lines;
}

/** Returns the open items, blockers and questions that no active seat can close, on all the repo's boards. */
export async function strandedIn(state: RepoState): Promise<Stranded[]> {
  const open = {
    items: await state.rows("boardItems").find("oldestFirst", OPEN_ITEMS),
    blockers: await state.rows("blockers").find("oldestFirst", OPEN_ITEMS),
    questions: await state.rows("questions").find("oldestFirst", OPEN_ITEMS),
  };
  const active = await state.rows("seats").find("active");
  return strandedOn(open, new Set(active.map(({ letter }) => letter)));
}
