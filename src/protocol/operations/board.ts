import * as z from "zod";
import { Id } from "../names.ts";
import {
  Blocker,
  BOARD_WIDTH,
  Board,
  BoardChange,
  Item,
  ItemKind,
  Letter,
  nonEmptyText,
  Seat,
  SeatFields,
  upTo,
} from "../nouns/board.ts";
import { Reference } from "../nouns/reference.ts";
import { discussionOperations } from "./board-discussion.ts";
import { asSeat, asSeatOrCoordinator, lane } from "./board-inputs.ts";
import { command, query, repo, WaitSeconds } from "./define.ts";

const RoleDocument = z.string().max(32_768).describe("Markdown, with all seven sections");
const SeatInFull = Seat.extend({ role_document: z.string() });

const width = z.int().min(40).max(1_000).default(BOARD_WIDTH).describe("The columns to wrap the text to");
const version = z.int().min(0).optional().describe("Refuse if the item has changed since this version of the board");
const item = Id.toUpperCase();

const Reading = Board.extend({
  text: z.string(),
  projection: z.string(),
  owed: z.string().nullable().describe("The next thing for the seat to do; null if it may stop"),
});

export const boardOperations = {
  seat_take: command({
    summary: "Take a seat at a Lane's board, and get the repo's next letter",
    access: "contributor",
    input: {
      repo,
      lane,
      concern: SeatFields.shape.concern,
      owns: SeatFields.shape.owns.default([]),
      role_document: RoleDocument.optional().describe("Markdown, with all seven sections. By default, their outline"),
      ttl_seconds: z.number().min(1).max(2_592_000).default(3_600).describe("It ends after this long with no call"),
    },
    output: SeatInFull,
  }),
  seat_get: query({
    summary: "Show a seat, with its role document",
    access: "read",
    input: { repo, seat: Letter },
    output: SeatInFull,
  }),
  seat_update: command({
    summary: "Overwrite fields of the caller's seat, or its role document",
    access: "contributor",
    input: { ...asSeat, ...SeatFields.partial().shape, role_document: RoleDocument.optional() },
    output: SeatInFull,
  }),
  seat_leave: command({
    summary: "Give up a seat. A coordinator can end anyone's",
    access: "contributor",
    input: { ...asSeat, reason: upTo(1_000).optional() },
    output: SeatInFull,
  }),
  board_read: query({
    summary: "Read a Lane's whole board. With a seat, that renews its lease and marks the board as read",
    access: "read",
    input: { ...asSeatOrCoordinator, width },
    output: Reading,
  }),
  board_list: query({
    summary: "List the Lanes whose boards have active seats, with those seats",
    access: "read",
    input: { repo },
    output: z.object({
      items: z.array(
        z.object({
          lane: z.string(),
          name: z.string(),
          seats: z.array(Seat.pick({ letter: true, agent: true, concern: true })),
        }),
      ),
    }),
  }),
  board_wait: command({
    summary: "Wait until someone else writes, and get what changed since the seat last read",
    access: "contributor",
    input: {
      ...asSeat,
      wait_seconds: WaitSeconds.default(0),
      since: z.int().min(0).optional().describe("A version to count changes from, in place of the seat's last read"),
      width,
    },
    output: Reading.extend({
      changed: z.boolean(),
      changes: z.array(BoardChange).describe("The newest 200, oldest first"),
    }),
  }),
  board_post: command({
    summary: "Send an item to other seats",
    access: "contributor",
    input: {
      ...asSeat,
      to: z.array(Letter).min(1).max(100).describe("The readers' letters"),
      all: z.boolean().default(false).describe("Each reader must handle it, and not just one"),
      kind: ItemKind.describe("An artifact asks for a thing, and a judgement for an opinion"),
      text: nonEmptyText(8_000),
      expects: Reference.optional(),
    },
    output: Item,
  }),
  board_handle: command({
    summary:
      "Handle an item as its reader, which removes it. An artifact needs a reference, by default what it expects",
    access: "contributor",
    input: { ...asSeat, item, reference: Reference.optional(), note: nonEmptyText(4_000).optional(), version },
    output: Item,
  }),
  board_compress: command({
    summary: "Drop an item for room, as its reader, with a reference to where its content went",
    access: "contributor",
    input: { ...asSeat, item, reference: Reference, version },
    output: Item,
  }),
  board_decline: command({
    summary: "Decline an item, as its reader or a coordinator",
    access: "contributor",
    input: { ...asSeatOrCoordinator, item, reason: nonEmptyText(4_000), version },
    output: Item,
  }),
  blocker_raise: command({
    summary: "Raise a blocker. Until it is cleared, the seated claim no task but the one that it names",
    access: "contributor",
    input: { ...asSeat, text: nonEmptyText(1_000), ask: Id.optional().describe("The task that would clear it") },
    output: Blocker,
  }),
  blocker_clear: command({
    summary: "Clear a blocker, as the seat that raised it or a coordinator",
    access: "contributor",
    input: { ...asSeatOrCoordinator, blocker: Id, reason: upTo(1_000).optional() },
    output: Blocker,
  }),
  ...discussionOperations,
};
