import type { Entry } from "../../protocol/nouns/entry.ts";
import { entrySummary } from "../../protocol/words/entry.ts";
import { bold, dim, type Text } from "../../terminal/text.ts";

export function entryCells(entry: Entry): Text[] {
  return [dim(String(entry.seq)), dim(entry.at), bold(entry.type), entry.from, entrySummary(entry).trimEnd()];
}
