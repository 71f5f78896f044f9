import type { Entry, EntryType } from "../../../protocol/nouns/entry.ts";
import type { Indexer } from "../../store/indexer.ts";

/** The tally of entries that may have let an Agent take a ready Ask, without changing that Ask's row. */
export const OFFER_CHANGES = "offer_changes";

/** The frequent types of entry that do no such thing. Leaving a type out is safe, and only costs a scan. */
const HARMLESS = new Set<EntryType>([
  "ASK",
  "ANSWER",
  "APPROVAL",
  "MERGE",
  "DUE",
  "SETBACK",
  "EXCUSE",
  "PARK",
  "RETRY",
  "EDIT",
  "CANCEL",
  "COST",
  "PAUSE",
  "CHANGESET",
  "FAST_PATH",
  "DECISION",
  "PUBLISH",
  "PULL_REQUEST",
  "UNION_HINT",
  "GATHER",
  "INSIGHT",
  "FINDINGS",
  "LANE",
  "HANDLE",
  "VENUE_REMARK",
]);

function isHarmless(entry: Entry): boolean {
  if (entry.type === "LANE_UPDATE") return Object.keys(entry.changes).every((field) => field === "status");
  return HARMLESS.has(entry.type);
}

export const offerIndexer: Indexer = {
  async everyEntry(state, entry) {
    if (!isHarmless(entry)) state.count(OFFER_CHANGES, 1);
  },
};
