import type { EntryBodies } from "../../../protocol/nouns/entry.ts";
import { titleOf } from "../../../protocol/text.ts";
import type { Indexer } from "../../store/indexer.ts";
import { noteChange } from "./indexer.ts";

function describeUpdate({
  venue,
  changes: { outcome, signed, checklist, state },
}: EntryBodies["VENUE_UPDATE"]): string {
  if (checklist) return `added to the checklist of ${venue}`;
  if (!signed) return `marked ${venue} as ${state}`;
  return `${outcome ? "wrote the outcome of" : "signed"} ${venue}${state ? `, which has ${state}` : ""}`;
}

export const venueIndexer: Indexer = {
  async VENUE(state, entry) {
    const { id, seq, lane, seat, subject, participants, at } = entry;
    const blank = { remarks: [], outcome: null, signed: [], checklist: [] };
    state.rows("venues").put({ id, seq, lane, subject, state: "open", participants, ...blank, at });
    noteChange(state, entry, seat, id, `opened ${id}: ${titleOf(subject)}`);
  },
  async VENUE_REMARK(state, entry) {
    const { seat, from, text, at } = entry;
    const venue = await state.rows("venues").need(entry.venue);
    state.rows("venues").put({ ...venue, remarks: [...venue.remarks, { seat, from, text, at }] });
    noteChange(state, entry, seat, venue.id, `said in ${venue.id}: ${text}`);
  },
  async VENUE_UPDATE(state, entry) {
    state.rows("venues").put({ ...(await state.rows("venues").need(entry.venue)), ...entry.changes });
    const cause = entry.automatic ? ", since no active seat has yet to sign it" : "";
    noteChange(state, entry, entry.seat, entry.venue, describeUpdate(entry) + cause);
  },
};
