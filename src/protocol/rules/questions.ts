import { accountOf, isManaged } from "../names.ts";
import { type AskRecord, isHeld } from "../nouns/ask.ts";
import type { Question, QuestionSet } from "../nouns/board.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { forbidden, malformed } from "../refusal.ts";
import { counted } from "../text.ts";
import { type ActorContext, answer, coordinates } from "./context.ts";
import { askHeld } from "./holds.ts";
import { checkOpen } from "./lanes.ts";
import { checkOthers, type OptionalSeatFacts, type SeatFacts } from "./seats.ts";

export function postQuestions(
  context: ActorContext,
  seatFacts: SeatFacts,
  to: string | undefined,
  questions: Question[],
): Draft<"ASK"> {
  checkOpen(seatFacts.lane);
  checkOthers(seatFacts, to ? [to] : []);
  const payload = { seat: seatFacts.seat.letter, to: to ?? null, questions };
  return {
    type: "ASK",
    id: context.newId("ask"),
    lane: seatFacts.lane.id,
    kind: "question",
    from: context.agent,
    payload,
  };
}

/** The people whom a question is for: the account behind the seat that asks, and the Lane's coordinators. */
export function isPersonFor(context: ActorContext, lane: LaneRecord, set: QuestionSet): boolean {
  return !isManaged(context.agent) && (context.agent === accountOf(set.agent) || coordinates(context, lane));
}

function checkAddressed(context: ActorContext, { lane, seat }: OptionalSeatFacts, set: QuestionSet): void {
  if (seat ? seat.letter === set.to : isPersonFor(context, lane, set)) return;
  throw forbidden(
    "not_a_reader",
    `${set.id} is for ${set.to ? `seat ${set.to}` : "a person"}, not ${seat ? `seat ${seat.letter}` : context.agent}.`,
    `${accountOf(set.agent)} or a coordinator can answer it, with no seat: zz board answer ${set.id} --no-seat`,
  );
}

export function answerQuestions(
  context: ActorContext,
  facts: OptionalSeatFacts & { set: QuestionSet; ask: AskRecord },
  given: (number | string)[],
): Draft {
  const { set, ask, seat } = facts;
  checkAddressed(context, facts, set);
  if (isHeld(ask)) throw askHeld(ask);
  if (given.length !== set.questions.length)
    throw malformed(
      "invalid_input",
      `${set.id} has ${counted(set.questions.length, "question")}, and got ${counted(given.length, "answer")}.`,
      "Give one for each, in order: an option's number from 1 to 4, or your own words.",
    );
  const answers = given.map((choice, index) =>
    typeof choice === "string"
      ? { option: null, text: choice }
      : { option: choice, text: set.questions[index]?.options[choice - 1]?.label },
  );
  return answer(ask, context.agent, "complete", { seat: seat?.letter ?? null, answers });
}

export function passQuestions(context: ActorContext, seatFacts: SeatFacts, set: QuestionSet, to: string): Draft {
  checkAddressed(context, seatFacts, set);
  checkOthers(seatFacts, [to]);
  return { type: "QUESTION_PASS", lane: set.lane, from: context.agent, ask: set.id, seat: seatFacts.seat.letter, to };
}
