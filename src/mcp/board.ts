// The board's MCP tools. A seat calls them often, so replies are kept short: the board is sent only as text, and a write
// never echoes its input.

import { type Item, readersLeft, type Venue } from "../protocol/nouns/board.ts";
import type { Output } from "../protocol/operations/registry.ts";
import { newsText } from "../protocol/words/board.ts";
import { fieldReply } from "./replies.ts";
import type { ToolSet, ToolSettings } from "./tool.ts";

type Shorten = NonNullable<ToolSettings["reply"]>;

function only(...fields: string[]): Shorten {
  return (result) => ({ json: Object.fromEntries(fields.map((field) => [field, result[field]])) });
}

const seat: Shorten = (result, input) => ({
  ...only("letter", "lane", "role_lacks")(result, input),
  ...(input.concern && !input.seat && !input.role_document ? { text: result.role_document as string } : {}),
});

const item: Shorten = (result) => {
  const { id, open, version } = result;
  return { json: { id, open, version, ...(open ? { for: readersLeft(result as Item) } : {}) } };
};

const venue: Shorten = (result) => {
  const { id, state, participants, signed, checklist } = result as Venue;
  return { json: { id, state, participants, signed, tasks: checklist.map(({ ask }) => ask) } };
};

const news: Shorten = (result, input) => {
  const reading = result as Output<"board_wait">;
  const { changed, version, owed } = reading;
  const json = { changed, version, owed };
  if (!changed) return { json, text: "quiet" };
  const page = fieldReply({ text: newsText(reading, String(input.seat).toUpperCase()) }, "text");
  // The news has been marked as read, so repeating the call would not bring the rest.
  return { json: page.json.left_out ? { ...json, left_out: "The rest. Call board_read." } : json, text: page.text };
};

const wholeBoard: Shorten = (result, _input, start) =>
  fieldReply(result, "text", start, { version: result.version, owed: result.owed });

/** Only `seat_take` and `board_read` default to a Lane. Every other call names a seat, item or venue, which implies one. */
export const boardTools: ToolSet = {
  seat_take: {
    description: "Take a seat at the board. Fill in the role document that comes back, and send it with seat_update",
    additive: true,
    defaultsToLane: true,
    reply: seat,
  },
  seat_get: {},
  seat_update: { additive: true, reply: seat },
  seat_leave: { reply: only("letter", "ended") },
  board_read: { unlisted: ["width"], defaultsToLane: ({ seat }) => seat === undefined, reply: wholeBoard },
  board_wait: {
    description: "Wait until another seat writes (50 s suits most clients), and get what changed since you last read",
    unlisted: ["width"],
    additive: true,
    reply: news,
  },
  board_post: {
    description: "Send an item to other seats. Then go on working, or call board_wait",
    additive: true,
    reply: item,
  },
  board_handle: {
    additive: true,
    reply: item,
    answers: { kind: "board_item", instructions: "A seat that it is addressed to calls board_handle." },
  },
  board_compress: { reply: item },
  board_decline: { reply: item },
  blocker_raise: { reply: only("id") },
  blocker_clear: { reply: only("id") },
  question_post: { additive: true, reply: only("id", "to") },
  question_answer: {
    reply: only("id", "state"),
    answers: { kind: "question", instructions: "Whoever it is addressed to calls question_answer." },
  },
  question_decline: { reply: only("id", "to") },
  venue_open: { additive: true, reply: venue },
  venue_say: { additive: true, reply: venue },
  venue_conclude: { reply: venue },
  venue_sign: { reply: venue },
  venue_plan: { reply: venue },
  venue_absorb: { reply: venue },
  venue_archive: { reply: venue },
  venue_get: {},
  venue_list: {},
  findings_post: {
    additive: true,
    reply: only("task"),
    taskHint:
      "If you have no seat at the board, never wait there. Call findings_post, while you hold the claim, with what its seats should know.",
  },
  findings_list: {},
};
