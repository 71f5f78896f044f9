import { type AskRecord, isHeld } from "../nouns/ask.ts";
import { type Blocker, type Handling, type Item, type ItemPayload, readersLeft } from "../nouns/board.ts";
import type { Draft } from "../nouns/entry.ts";
import { REFERENCE_FORMS } from "../nouns/reference.ts";
import { conflict, forbidden, malformed, quote } from "../refusal.ts";
import { some } from "../text.ts";
import { boardFlags } from "../words/board.ts";
import { type ActorContext, answer, automatic } from "./context.ts";
import { askHeld } from "./holds.ts";
import { checkOpen } from "./lanes.ts";
import { checkCoordinates, checkOthers, type OptionalSeatFacts, type SeatFacts } from "./seats.ts";

export const OPEN_ITEMS = 1_000;
const OPEN_BLOCKERS = 20;

/** What zz found when it looked a reference up. */
export interface Resolution {
  reference: string;
  exists: boolean;
  /** It exists, and is not just as it was when the item was posted. */
  isNew: boolean;
}

export function mustHandle(item: Item, letter: string): boolean {
  return readersLeft(item).includes(letter);
}

interface Posting extends SeatFacts {
  items: Item[];
  /** The ids of items whose `expects` has come to exist. */
  absorbed: string[];
}

export function postItem(context: ActorContext, facts: Posting, given: Omit<ItemPayload, "seat">): Draft<"ASK"> {
  const { lane, seat, items, absorbed } = facts;
  checkOpen(lane);
  checkOthers(facts, given.to);
  if (given.expects && given.kind === "judgement")
    throw malformed(
      "judgement_expects",
      "A judgement item asks for an opinion, so it can't expect a thing.",
      "Make it an artifact item, or leave expects out.",
    );
  const undrained = items.filter((item) => absorbed.includes(item.id) && mustHandle(item, seat.letter));
  const [first] = undrained;
  if (first)
    throw conflict(
      "drain_first",
      `Seat ${seat.letter} can't post before it handles ${some(undrained.map(({ id }) => id))}: ${quote(first.expects as string)} now exists.`,
      `Run: zz board handle ${first.id} --seat ${seat.letter}`,
    );
  if (items.length >= OPEN_ITEMS)
    throw conflict(
      "board_full",
      `The board of ${lane.id} has ${OPEN_ITEMS} open items.`,
      "Their readers must handle or compress some first.",
    );
  const payload: ItemPayload = { seat: seat.letter, ...given, to: [...new Set(given.to)] };
  const id = `${seat.letter}-${seat.posted + 1}`;
  return { type: "ASK", id, lane: lane.id, kind: "board_item", from: context.agent, payload: { ...payload } };
}

export interface Removal extends OptionalSeatFacts {
  item: Item;
  ask: AskRecord;
  /** The board's version as the caller last read it. */
  version?: number;
}

export function checkMayRemove(context: ActorContext, { lane, seat, item, ask, version }: Removal): void {
  if (!seat) checkCoordinates(context, lane, "decline an item with no seat");
  else if (seat.letter === item.from)
    throw forbidden(
      "author_cannot_remove",
      `Seat ${seat.letter} wrote ${item.id}, and only a reader removes an item.`,
      `If it is no longer needed, ask ${item.to.join(" or ")} to decline it.`,
    );
  else if (!item.to.includes(seat.letter))
    throw forbidden(
      "not_a_reader",
      `${item.id} is for ${some(item.to)}, not seat ${seat.letter}.`,
      "Leave it to its readers.",
    );
  else if (!mustHandle(item, seat.letter))
    throw conflict(
      "already_handled",
      `Seat ${seat.letter} has handled ${item.id}.`,
      `It stays until ${some(readersLeft(item))} has too.`,
    );
  if (version !== undefined && item.version > version)
    throw conflict(
      "item_changed",
      `${item.id} changed at version ${item.version} of the board, and you read version ${version}.`,
      `Read it again with: zz board read${boardFlags({ lane: item.lane })}`,
    );
  if (isHeld(ask)) throw askHeld(ask);
}

function checkExists({ reference, exists }: Resolution): void {
  if (exists) return;
  throw conflict(
    "reference_unresolved",
    `${quote(reference)} does not resolve.`,
    "Files and symbols count once they are on the default branch, and a Changeset once it has landed.",
  );
}

function checkDelivers({ item, seat }: Removal, found: Resolution | undefined): void {
  const decline = `zz board decline ${item.id} REASON${seat ? ` --seat ${seat.letter}` : ""}`;
  if (!found)
    throw malformed(
      "reference_required",
      `${item.id} asks for an artifact, so it closes only on a reference.`,
      `Give one of ${REFERENCE_FORMS}; or run: ${decline}`,
    );
  checkExists(found);
  if (!found.isNew)
    throw conflict(
      "reference_unchanged",
      `${quote(found.reference)} was there when ${item.id} was posted, and has not changed since.`,
      `Land the change first. If none is needed: ${decline}`,
    );
}

export function removeItem(
  context: ActorContext,
  facts: Removal,
  { how, note, found }: Pick<Handling, "how" | "note"> & { found?: Resolution },
): Draft[] {
  const { seat, item } = facts;
  checkMayRemove(context, facts);
  if (how === "handled" && item.kind === "artifact") checkDelivers(facts, found);
  else if (found) checkExists(found);
  const handling: Handling = {
    seat: seat?.letter ?? null,
    how,
    ...(found && { reference: found.reference }),
    ...(note && { note }),
  };
  if (how === "declined") return [answer(item, context.agent, "deny", { ...handling, reason: note })];
  if (!item.all || item.to.length === 1) return [answer(item, context.agent, "complete", handling)];
  const part: Draft = { type: "HANDLE", lane: item.lane, from: context.agent, ask: item.id, handling };
  return readersLeft(item).length > 1 ? [part] : [part, automatic(answer(item, context.agent, "complete", {}))];
}

export function raiseBlocker(
  context: ActorContext,
  { lane, seat, blockers }: SeatFacts & { blockers: Blocker[] },
  { text, ask }: Pick<Blocker, "text" | "ask">,
): Draft<"BLOCKER"> {
  if (blockers.length >= OPEN_BLOCKERS)
    throw conflict(
      "board_full",
      `The board of ${lane.id} has ${OPEN_BLOCKERS} open blockers.`,
      `Clear some first: zz board blocker clear ID --seat ${seat.letter}`,
    );
  const id = context.newId("blocker");
  return { type: "BLOCKER", id, lane: lane.id, from: context.agent, seat: seat.letter, text, ...(ask && { ask }) };
}

/** Once the seat that raised it has ended, any seat may clear it. */
export function clearBlocker(
  context: ActorContext,
  { lane, seat, seats }: OptionalSeatFacts,
  blocker: Blocker,
  reason?: string,
): Draft {
  const isAnothers = seat?.letter !== blocker.seat && seats.some(({ letter }) => letter === blocker.seat);
  if (!seat || isAnothers) checkCoordinates(context, lane, `clear the blocker of seat ${blocker.seat}`);
  return {
    type: "BLOCKER_CLEAR",
    lane: lane.id,
    from: context.agent,
    blocker: blocker.id,
    seat: seat?.letter ?? null,
    ...(reason && { reason }),
  };
}
