import { ROOT_LANE } from "../names.ts";
import {
  BOARD_WIDTH,
  type Board,
  type BoardChange,
  type Item,
  type QuestionSet,
  readersLeft,
  type Seat,
} from "../nouns/board.ts";
import { startOf } from "../text.ts";

export const PROJECTION_CHARACTERS = 400;
/** What the projection starts with, and is found by. */
export const PROJECTION_MARK = "zz board:";

const MARGIN = 9;
const NOTHING = "—";

/**
 * Replaces the characters in a user's text that could imitate the board's borders, move the cursor or reorder a line.
 */
function sanitise(text: string): string {
  return text
    .replace(/\r\n|[\r\u0085\u2028\u2029]/g, "\n")
    .replaceAll("\t", "  ")
    .replace(/[─━═]/g, "-")
    .replace(/[\u2500-\u257f]/g, "+")
    .replace(/[^\P{Cc}\n]|\p{Bidi_Control}/gu, "\ufffd");
}

function oneLine(text: string): string {
  return sanitise(text).replace(/\s+/g, " ").trim();
}

function clip(text: string, most: number): string {
  if (text.length <= most) return text;
  return most < 1 ? "" : `${startOf(text, most - 1)}…`;
}

function wrap(text: string, width: number): string[] {
  const piece = new RegExp(`.{1,${width}}(?: +|$)|.{${width}}`, "gu");
  return sanitise(text)
    .split("\n")
    .flatMap((line) => line.match(piece) ?? [""])
    .map((line) => line.trimEnd());
}

/** Indents lines under a label. Only zz's labels start in the first column, so a user's text can't imitate a field. */
function under(label: string, lines: string[]): string[] {
  return lines.map((line, index) => ((index === 0 ? label : "").padEnd(MARGIN) + line).trimEnd());
}

export function readersText({ to, all }: Pick<Item, "to" | "all">): string {
  return to.join(all ? " AND " : ", ");
}

function itemLines(item: Item, width: number): string[] {
  const body = [
    `To ${readersText(item)} — ${item.text}`,
    ...(item.expects ? [`Expects ${oneLine(item.expects)}`] : []),
    ...(item.open && item.handled.length > 0 ? [`Still for ${readersLeft(item).join(" AND ")}`] : []),
  ];
  return [`┌─── AGENT ${item.id} · ${item.kind} ───`, ...wrap(body.join("\n"), width), `└─── END AGENT ${item.id}`];
}

function flagLines(items: Item[], width: number): string[] {
  return under("Flags:", [NOTHING, ...items.flatMap((item) => itemLines(item, width))]);
}

function seatLines(seat: Seat, width: number): string[] {
  const field = (label: string, text: string): string[] => under(label, wrap(text || NOTHING, width));
  return [
    `Seat ${seat.letter} · ${seat.agent}`,
    ...field("Concern:", seat.concern),
    ...field("Owns:", seat.owns.join(", ")),
    ...field("Status:", seat.status),
    ...field("Next:", seat.next),
  ];
}

function questionLines({ id, from, to, questions }: QuestionSet, width: number): string[] {
  const body = questions.flatMap(({ text, options: [first, ...others] }) => [
    text,
    `1. ${first.label} (recommended: ${first.reason})`,
    ...others.map(({ label, cost }, index) => `${index + 2}. ${label} (cost: ${cost})`),
  ]);
  return [`Question ${id} · from ${from} to ${to ?? "a person"}`, ...under("", wrap(body.join("\n"), width))];
}

/** The whole board. It depends on the history alone, so two readers of one version get the same text. */
export function boardText(board: Board, fullWidth = BOARD_WIDTH): string {
  const width = fullWidth - MARGIN;
  const flagsOf = (letter: string): string[] =>
    flagLines(
      board.items.filter(({ from }) => from === letter),
      width,
    );
  const gone = new Set(board.items.map(({ from }) => from));
  for (const { letter } of board.seats) gone.delete(letter);
  const blocks = [
    [`Board of ${board.lane} · version ${board.version}`],
    ...board.blockers.map(({ id, seat, text, ask }) => [
      `BLOCKER ${id} · raised by ${seat}${ask ? ` · ${ask} would clear it` : ""}`,
      ...under("", wrap(text, width)),
    ]),
    ...(board.seats.length === 0 ? [["No seat is taken."]] : []),
    ...board.seats.map((seat) => [...seatLines(seat, width), ...flagsOf(seat.letter)]),
    ...[...gone].map((letter) => [`Seat ${letter} · ended`, ...flagsOf(letter)]),
    ...board.questions.map((set) => questionLines(set, width)),
    ...board.venues.map(({ id, state, participants, subject }) => [
      `Venue ${id} · ${state} · ${participants.join(", ")}`,
      ...under("", wrap(subject, width)),
    ]),
  ];
  return `${blocks.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

/** The text that `board_wait` shows: each change, then the new items and questions for this seat in full. */
export function newsText(news: Board & { changes: BoardChange[] }, letter: string, fullWidth = BOARD_WIDTH): string {
  const width = fullWidth - MARGIN;
  const isNews = ({ id }: { id: string }): boolean => news.changes.some(({ about }) => about === id);
  const items = news.items.filter((item) => isNews(item) && readersLeft(item).includes(letter));
  const questions = news.questions.filter((set) => isNews(set) && set.to === letter);
  return [
    `Board of ${news.lane} · version ${news.version}`,
    ...news.changes.flatMap(({ text }) => under("Changed:", wrap(text, width))),
    ...items.flatMap((item) => under("For you:", itemLines(item, width))),
    ...questions.flatMap((set) => questionLines(set, width)),
  ].join("\n");
}

type Projected = Pick<Board, "lane" | "blockers"> & { seats: Pick<Seat, "letter" | "concern" | "owns">[] };

/** Summarises the board in one line of at most `cap` characters. If space is short, the blocker has priority. */
export function projectionOf({ lane, blockers, seats }: Projected, cap = PROJECTION_CHARACTERS): string {
  const how = `Read it: zz board read${boardFlags({ lane })}`;
  const room = cap - PROJECTION_MARK.length - how.length - " . . ".length - 1;
  const [first] = blockers;
  const more = blockers.length > 1 ? ` and ${blockers.length - 1} more` : "";
  const blocker = first ? `BLOCKER from ${first.seat}${more}: ${oneLine(first.text).replace(/\.$/, "")}` : "no blocker";
  const owners = oneLine(
    seats
      .map(({ letter, concern, owns }) => `${letter} owns ${concern}${owns.length > 0 ? ` (${owns.join(", ")})` : ""}`)
      .join("; ") || "No seat is taken",
  );
  const shown = clip(blocker, Math.max(room - owners.length, Math.ceil((room * 2) / 3)));
  const line = `${PROJECTION_MARK} ${shown}. ${clip(owners, room - shown.length)}. ${how}`;
  // The line goes into Markdown, where this would hide all that follows it.
  return clip(line.replaceAll("<!--", "<!- "), cap);
}

/**
 * Returns the flags that a suggested command needs in order to reach the same board. A seat's letter implies its Lane.
 */
export function boardFlags({ seat, lane = ROOT_LANE }: { seat?: string; lane?: string }): string {
  if (seat) return ` --seat ${seat}`;
  return lane === ROOT_LANE ? "" : ` --lane ${lane}`;
}
