import { QUESTION, ROLE } from "../support/seats.ts";
import { OWNER } from "./cast.ts";
import type { Play, Verbs } from "./verbs.ts";

/** Plays as one of the active seats, if there is one. `as(letter)` calls for that seat. */
function seated(act) {
  return async (play: Play) => {
    const board = await play.call(OWNER, "board_read");
    const as = (seat) => (operation, input, leaves?) => {
      const holder = board.seats.find(({ letter }) => letter === seat);
      return play.call(holder?.agent ?? OWNER, operation, { seat, ...input }, leaves);
    };
    const letters = board.seats.map(({ letter }) => letter);
    const seat = play.random.pick(letters);
    if (!seat) return take(play);
    return act({ ...play, ...board, as, own: as(seat), others: letters.filter((letter) => letter !== seat) });
  };
}

function take({ call, worker, mark: concern, random }: Play) {
  const input = { concern, role_document: ROLE, ttl_seconds: random.pick([300, 86_400]) };
  return call(worker, "seat_take", input, { type: "SEAT", concern });
}

function removeItem({ items, as, random, mark }) {
  const item = random.pick(items);
  if (!item) return undefined;
  const reader = as(random.pick(item.to));
  if (random.chance(0.2))
    return reader("board_decline", { item: item.id, reason: mark }, { type: "ANSWER", payload: { reason: mark } });
  const leaves = item.all && item.to.length > 1 ? { handling: { note: mark } } : { payload: { note: mark } };
  return reader("board_handle", { item: item.id, note: mark }, leaves);
}

function discuss({ venues, own, as, random, mark }) {
  const venue = random.pick(venues);
  if (!venue) return own("venue_open", { subject: mark }, { type: "VENUE", subject: mark });
  const [input, seat] = [{ venue: venue.id }, random.pick(venue.participants)];
  if (venue.state === "absorbed") return as(seat)("venue_archive", input);
  if (venue.checklist.length > 0) return as(seat)("venue_absorb", input);
  if (venue.state === "converged") {
    const task = { type: "ASK", kind: "work", task: undefined, payload: { description: mark } };
    return as(seat)("venue_plan", { ...input, checklist: [{ text: mark, owner: seat }] }, task);
  }
  if (venue.outcome) return as(seat)("venue_sign", input);
  return as(seat)("venue_conclude", { ...input, outcome: mark }, { changes: { outcome: mark } });
}

export const SITTING: Verbs = {
  "take a seat": [2, take],
  "leave or report": [
    1,
    seated(({ own, random, mark }) =>
      random.chance(0.4)
        ? own("seat_leave", { reason: mark }, { type: "SEAT_END", reason: mark })
        : own("seat_update", { status: mark }, { type: "SEAT_UPDATE", changes: { status: mark } }),
    ),
  ],
  "post an item": [
    3,
    seated(({ own, others, random, mark: text }) => {
      const asked = random.chance(0.7) ? { kind: "judgement" } : { kind: "artifact", expects: "file:contested.txt" };
      const input = { to: others.slice(0, 2), all: random.chance(0.5), text, ...asked };
      return others.length > 0 && own("board_post", input, { kind: "board_item", payload: { text } });
    }),
  ],
  "remove an item": [3, seated(removeItem)],
  "look for news": [1, seated(({ own }) => own("board_wait", {}))],
  block: [
    1,
    seated(({ blockers: [open], own, as, mark }) =>
      open
        ? as(open.seat)(
            "blocker_clear",
            { blocker: open.id, reason: mark },
            { type: "BLOCKER_CLEAR", blocker: open.id, reason: mark },
          )
        : own("blocker_raise", { text: mark }, { type: "BLOCKER", text: mark }),
    ),
  ],
  "ask a person": [
    1,
    seated(({ questions: [open], own, call, mark: text }) => {
      const [questions, answers] = [[{ ...QUESTION, text }], [{ text }]];
      if (open) return call(OWNER, "question_answer", { question: open.id, answers: [text] }, { payload: { answers } });
      return own("question_post", { questions }, { kind: "question", payload: { questions: [{ text }] } });
    }),
  ],
  discuss: [2, seated(discuss)],
};
