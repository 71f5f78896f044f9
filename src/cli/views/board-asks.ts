// `zz ask show` prints Asks of every kind, so this is not part of the board's own commands.

import type { Ask } from "../../protocol/nouns/ask.ts";
import type { Handling, ItemPayload, Question } from "../../protocol/nouns/board.ts";
import { readersText } from "../../protocol/words/board.ts";
import { bold, dim, fields, indented, type Text } from "../../terminal/text.ts";

export function optionNote(option: Question["options"][number]): string {
  return "reason" in option ? `recommended: ${option.reason}` : `cost: ${option.cost}`;
}

export function questionLines(questions: Question[], answers: { text: string }[] = []): Text[] {
  return questions.flatMap(({ text, options }, at) => [
    ...indented(text),
    ...options.flatMap((option, index) => indented(`  ${index + 1}. ${option.label} (${optionNote(option)})`)),
    ...(answers[at] ? indented(`Answer: ${answers[at].text}`).map(bold) : []),
  ]);
}

/** Formats the body of a board item or a question set. Returns undefined for any other Ask. */
export function boardAskLines({ id, kind, payload, answer }: Ask): Text[] | undefined {
  if (kind === "question")
    return [
      `Seat ${payload.seat} asks:`,
      ...questionLines(payload.questions as Question[], answer?.payload.answers as { text: string }[] | undefined),
      ...(answer ? [] : ["", dim(`To answer: zz board answer ${id}`)]),
    ];
  if (kind !== "board_item") return undefined;
  const item = payload as unknown as ItemPayload;
  const { how, seat, reference, note }: Partial<Handling> = answer?.payload ?? {};
  return [
    `From seat ${item.seat} to ${readersText(item)} (${item.kind}):`,
    ...indented(item.text),
    ...fields({ Expects: item.expects, Removed: how && `${how} by ${seat ?? answer?.from}`, Reference: reference }),
    ...(note ? indented(note) : []),
  ];
}
