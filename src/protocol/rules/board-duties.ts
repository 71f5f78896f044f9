import { type Board, readersLeft, type Seat, type Stranded } from "../nouns/board.ts";
import { conflict } from "../refusal.ts";
import { some, titleOf } from "../text.ts";
import { mustHandle } from "./board-items.ts";

/** What a seat itself has to do, the most pressing first. */
function dutiesOf(board: Board, { letter, claims }: Seat): string[] {
  // Seats may share an identity, so each command names its own.
  const as = `--seat ${letter}`;
  return [
    ...board.blockers
      .filter(({ seat }) => seat === letter)
      .map(({ id, text }) => `Deal with your blocker (${titleOf(text)}), then run: zz board blocker clear ${id} ${as}`),
    ...board.items
      .filter((item) => mustHandle(item, letter))
      .map(({ id, from, text, kind, expects }) => {
        const reference = kind === "artifact" && !expects ? " REFERENCE" : "";
        return `Do what ${from} asks in ${id} (${titleOf(text)}), then run: zz board handle ${id}${reference} ${as}`;
      }),
    ...board.questions
      .filter(({ to }) => to === letter)
      .map(({ id, from }) => `Answer the question from ${from}: zz board answer ${id} ${as}`),
    ...board.venues
      .filter(({ state, outcome, participants }) => state === "open" && outcome && participants.includes(letter))
      .filter(({ signed }) => !signed.includes(letter))
      .map(
        ({ id }) => `Read the outcome with \`zz board venue show ${id}\`, then run: zz board venue sign ${id} ${as}`,
      ),
    ...claims.map((id) => `Finish your claim on ${id}, or run: zz ask release ${id}`),
  ];
}

/** The next thing for a seat to do, or null if it may stop. */
export function owedBy(board: Board, letter: string): string | null {
  const own = board.seats.find((seat) => seat.letter === letter);
  const [duty] = own ? dutiesOf(board, own) : [];
  if (!own || duty) return duty ?? null;
  const working = board.seats.filter((seat) => !seat.waiting && dutiesOf(board, seat).length > 0);
  if (working.length === 0) return null;
  return `Seat ${some(working.map((seat) => seat.letter))} is still working, and may need you. Run: zz board wait --seat ${letter}`;
}

/** Refuses a wait if every other seat is waiting too, since nobody would be left to wake them. */
export function checkMayWait(board: Board, letter: string): void {
  const others = board.seats.filter((seat) => seat.letter !== letter);
  if (others.some(({ waiting }) => !waiting)) return;
  const reason = others.length > 0 ? "every other seat is waiting" : "it is the only active seat";
  const owed = owedBy(board, letter);
  const awaited = board.items.filter(({ from }) => from === letter).map(({ id }) => id);
  const otherwise =
    awaited.length > 0 && others.length > 0
      ? `Nobody is working on ${some(awaited)}. Wake its reader with another item, or run: zz board seat leave --seat ${letter}`
      : `You owe the others their next step: post an item, or if the work is done, run: zz board seat leave --seat ${letter}`;
  throw conflict("last_seat_standing", `Seat ${letter} can't wait: ${reason}.`, owed ?? otherwise);
}

/** Returns the open items, blockers and questions that only an ended seat could close. */
export function strandedOn(
  { items, blockers, questions }: Pick<Board, "items" | "blockers" | "questions">,
  active: ReadonlySet<string>,
): Stranded[] {
  const stranded = (
    { id, lane, at }: Pick<Stranded, "id" | "lane" | "at">,
    text: string,
    seats: string[],
    command: string,
  ): Stranded[] =>
    seats.some((letter) => active.has(letter))
      ? []
      : [{ id, lane, at, title: titleOf(text), reason: `It waits for seat ${some(seats)}, which has ended.`, command }];
  return [
    ...blockers.flatMap((one) => stranded(one, one.text, [one.seat], `zz board blocker clear ${one.id}`)),
    ...items.flatMap((one) => stranded(one, one.text, readersLeft(one), `zz board decline ${one.id} REASON`)),
    ...questions.flatMap((one) =>
      one.to ? stranded(one, one.questions[0]?.text ?? "", [one.to], `zz board answer ${one.id}`) : [],
    ),
  ];
}
