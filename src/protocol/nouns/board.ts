import * as z from "zod";

export const Letter = z
  .string()
  .toUpperCase()
  .regex(/^[A-Z]{1,6}$/, "must be a seat's letter, such as B");

/** A, B … Z, AA, AB … */
export function letterAfter(letter = ""): string {
  if (letter === "") return "A";
  const [rest, last] = [letter.slice(0, -1), letter.at(-1) as string];
  return last === "Z" ? `${letterAfter(rest)}A` : rest + String.fromCharCode(last.charCodeAt(0) + 1);
}

/** Text with a length limit, so that the whole board fits in one read. */
export function upTo(characters: number): z.ZodString {
  return z.string().trim().max(characters, `must have at most ${characters} characters`);
}

export function nonEmptyText(characters: number): z.ZodString {
  return upTo(characters).min(1, "must not be empty");
}

/** The fields that only the seat itself may write. */
export const SeatFields = z.object({
  concern: nonEmptyText(80).regex(/^\P{Cc}*$/u, "must be one line"),
  owns: z.array(nonEmptyText(200)).max(50).describe("Globs that no other seat's Changeset may touch"),
  status: upTo(500),
  next: upTo(500),
});
export type SeatFields = z.infer<typeof SeatFields>;

export const Seat = z.object({
  letter: z.string(),
  lane: z.string(),
  agent: z.string(),
  concern: z.string(),
  owns: z.array(z.string()),
  status: z.string(),
  next: z.string(),
  role_lacks: z
    .array(z.string())
    .describe("The sections that its role document lacks. It can't write until it has them"),
  waiting: z.boolean(),
  claims: z.array(z.string()).describe("The Asks that its Agent holds"),
  at: z.string(),
  ended: z.object({ cause: z.enum(["left", "expired", "ended"]), at: z.string() }).nullable(),
});
export type Seat = z.infer<typeof Seat>;

export interface SeatRecord extends Omit<Seat, "waiting" | "claims"> {
  seq: number;
  role_document: string;
  ttl_seconds: number;
  /** The ordinal of its newest item. */
  posted: number;
}

export const ItemKind = z.enum(["artifact", "judgement"]);

export const Handling = z.object({
  seat: z.string().nullable().describe("Null for a coordinator"),
  how: z.enum(["handled", "compressed", "declined"]),
  reference: z.string().optional(),
  note: z.string().optional(),
});
export type Handling = z.infer<typeof Handling>;

export const Item = z.object({
  id: z.string().describe("LETTER-ORDINAL, which is its Ask's id too"),
  seq: z.number(),
  lane: z.string(),
  from: z.string().describe("Its author's letter"),
  to: z.array(z.string()),
  all: z.boolean().describe("Each reader must handle it, and not just one"),
  kind: ItemKind,
  text: z.string(),
  expects: z.string().optional(),
  handled: z.array(Handling),
  open: z.boolean(),
  version: z.number().describe("The board's version when it last changed"),
  at: z.string(),
});
export type Item = z.infer<typeof Item>;

/** The repo's state when an item was posted, for finding out what has changed since. */
export interface Baseline {
  head: string | null;
  /** The state of what it `expects`; null if that did not exist. */
  had?: string | null;
}

export type ItemRecord = Item & Baseline;
export type ItemPayload = Pick<Item, "to" | "all" | "kind" | "text" | "expects"> & Baseline & { seat: string };

/** The readers who have yet to handle an item. */
export function readersLeft({ to, handled }: Item): string[] {
  return to.filter((letter) => !handled.some(({ seat }) => seat === letter));
}

export const Blocker = z.object({
  id: z.string(),
  seq: z.number(),
  lane: z.string(),
  seat: z.string(),
  text: z.string(),
  ask: z.string().optional().describe("The task that would clear it"),
  at: z.string(),
});
export type Blocker = z.infer<typeof Blocker>;

const Alternative = z.strictObject({ label: nonEmptyText(200), cost: nonEmptyText(500) });

export const Question = z.strictObject({
  text: nonEmptyText(1_000),
  options: z
    .tuple(
      [z.strictObject({ label: nonEmptyText(200), reason: nonEmptyText(500) }), Alternative, Alternative, Alternative],
      {
        error: "must be exactly 4: first the recommendation with its reason, then three others, each with its cost",
      },
    )
    .describe("The recommendation with its reason, then three others, each with its cost"),
});
export type Question = z.infer<typeof Question>;

export const QuestionSet = z.object({
  id: z.string(),
  seq: z.number(),
  lane: z.string(),
  from: z.string().describe("The letter of the seat that asks"),
  agent: z.string(),
  to: z.string().nullable().describe("A seat's letter, or null for a person"),
  questions: z.array(Question),
  at: z.string(),
});
export type QuestionSet = z.infer<typeof QuestionSet>;

/** Every outcome starts with this signature. */
export const OPERATOR = "operator";

export const VenueState = z.enum(["open", "converged", "absorbed", "archived"]);
export type VenueState = z.infer<typeof VenueState>;

export const Venue = z.object({
  id: z.string(),
  seq: z.number(),
  lane: z.string(),
  subject: z.string(),
  state: VenueState,
  participants: z.array(z.string()),
  remarks: z.array(z.object({ seat: z.string().nullable(), from: z.string(), text: z.string(), at: z.string() })),
  outcome: z.string().nullable(),
  signed: z.array(z.string()),
  checklist: z.array(z.object({ ask: z.string(), owner: z.string(), text: z.string() })),
  at: z.string(),
});
export type Venue = z.infer<typeof Venue>;

/** One write to a board, in a sentence. */
export const BoardChange = z.object({
  seq: z.number(),
  lane: z.string(),
  seat: z.string().nullable().describe("Null where no seat wrote it"),
  about: z.string().describe("A letter or an id"),
  text: z.string(),
});
export type BoardChange = z.infer<typeof BoardChange>;

export const Board = z.object({
  lane: z.string(),
  version: z.number().describe("The seq of its newest change"),
  seats: z.array(Seat).describe("The active ones"),
  items: z.array(Item),
  blockers: z.array(Blocker),
  questions: z.array(QuestionSet),
  venues: z.array(Venue.omit({ remarks: true })).describe("Those not archived"),
});
export type Board = z.infer<typeof Board>;

/** An item, blocker or question that no active seat can close. */
export const Stranded = z.object({
  id: z.string(),
  lane: z.string(),
  title: z.string(),
  reason: z.string(),
  command: z.string().describe("What a coordinator can run about it"),
  at: z.string(),
});
export type Stranded = z.infer<typeof Stranded>;

/** What a run reports besides its change. */
export const Findings = z.object({
  findings: z
    .array(
      z.object({
        text: nonEmptyText(2_000),
        evidence: nonEmptyText(4_000),
        place: nonEmptyText(1_000).describe("Such as PATH:LINE"),
        patch: z.string().max(65_536).optional().describe("A repair, as a unified diff"),
      }),
    )
    .max(50)
    .default([]),
  assumptions: z.array(nonEmptyText(1_000)).max(50).default([]),
  deviations: z.array(nonEmptyText(1_000)).max(50).default([]),
  open_questions: z.array(nonEmptyText(1_000)).max(50).default([]),
});
export type Findings = z.infer<typeof Findings>;

export const RunFindings = Findings.extend({
  seq: z.number(),
  lane: z.string(),
  ask: z.string(),
  task: z.string().describe("The task, or the Ask if it is not part of one"),
  from: z.string(),
  at: z.string(),
});
export type RunFindings = z.infer<typeof RunFindings>;

export const BOARD_WIDTH = 100;
