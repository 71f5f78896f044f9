import { askState } from "../../../protocol/nouns/ask.ts";
import type { Handling, Item, ItemRecord } from "../../../protocol/nouns/board.ts";
import { conflict, missing, Refusal } from "../../../protocol/refusal.ts";
import { checkMayRemove, mustHandle, postItem, removeItem } from "../../../protocol/rules/board-items.ts";
import { boardFlags } from "../../../protocol/words/board.ts";
import { headOf } from "../../core/repo/git.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { referenceState, resolveReference } from "./references.ts";
import { findSeatFacts, findSeatFactsForWrite, type LaneAndSeat } from "./seat-facts.ts";
import { itemView, openItems } from "./view.ts";

async function findItem(state: RepoState, id: string, named: LaneAndSeat = {}): Promise<ItemRecord> {
  const item = await state.rows("boardItems").get(id);
  if (item) return item;
  const ask = await state.asks.get(id);
  if (ask?.answer)
    throw conflict(
      "already_answered",
      `${id} was already ${askState(ask)} by ${ask.answer.from}, and is off the board.`,
      `See it with: zz ask show ${id}`,
    );
  throw missing(
    "item_not_found",
    `There is no item ${id} in ${state.repo.slug}.`,
    `See them with: zz board read${boardFlags(named)}`,
  );
}

async function isAbsorbed(call: RepoCall, item: ItemRecord, head: string | null): Promise<boolean> {
  try {
    return item.expects !== undefined && (await resolveReference(call, item.expects, item, head)).isNew;
  } catch (error) {
    // An id prefix may have become ambiguous since the item was posted. That must not stop its reader from posting.
    if (error instanceof Refusal && error.code === "ambiguous_id") return false;
    throw error;
  }
}

interface RemovalInput extends LaneAndSeat {
  item: string;
  version?: number;
  reference?: string;
}

async function removeFromBoard(
  call: RepoCall,
  input: RemovalInput,
  how: Handling["how"],
  note?: string,
): Promise<Item> {
  const { version } = input;
  const before = await call.precheck(async (state, context) => {
    const item = await findItem(state, input.item, input);
    const seatFacts = await findSeatFacts(state, context, input, item);
    checkMayRemove(context, { ...seatFacts, item, ask: await state.asks.need(item.id), version });
    return item;
  });
  const reference = input.reference ?? (how === "handled" ? before.expects : undefined);
  const found = reference
    ? await resolveReference(call, reference, before, await headOf(call.engine, call.repo))
    : undefined;
  return call.commit(async (tx, context) => {
    const item = await findItem(tx, before.id);
    const seatFacts = await findSeatFactsForWrite(tx, context, input, item);
    await tx.append(
      removeItem(context, { ...seatFacts, item, ask: await tx.asks.need(item.id), version }, { how, note, found }),
    );
    const own: Handling = { seat: seatFacts.seat?.letter ?? null, how, reference, note };
    const open = (await tx.rows("boardItems").get(item.id)) !== undefined;
    return { ...itemView(item), handled: [...item.handled, own], open, version: tx.repo.seq };
  });
}

export const itemHandlers = {
  async board_post(call, input) {
    const { to, all, kind, text, expects } = input;
    const owed = await call.precheck(async (state, context) => {
      const { lane, seat } = await findSeatFacts(state, context, input);
      return (await openItems(state, lane.id)).filter((item) => mustHandle(item, seat.letter));
    });
    const head = await headOf(call.engine, call.repo);
    const absorbed: string[] = [];
    for (const item of owed) if (await isAbsorbed(call, item, head)) absorbed.push(item.id);
    const expected = expects && { expects, had: await referenceState(call, expects, { head }) };
    return call.commit(async (tx, context) => {
      const seatFacts = await findSeatFactsForWrite(tx, context, input);
      const facts = { ...seatFacts, items: await openItems(tx, seatFacts.lane.id), absorbed };
      const ask = postItem(context, facts, { to, all, kind, text, head, ...expected });
      await tx.append([ask]);
      return itemView(await findItem(tx, ask.id));
    });
  },

  board_handle: (call, input) => removeFromBoard(call, input, "handled", input.note),

  board_compress: (call, input) => removeFromBoard(call, input, "compressed"),

  board_decline: (call, input) => removeFromBoard(call, input, "declined", input.reason),
} satisfies SomeHandlers;
