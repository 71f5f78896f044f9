import type { Digest, Shortlist } from "../../protocol/nouns/digest.ts";
import {
  type Breakdown,
  breakdownsOf,
  costSummary,
  type DigestSection,
  digestSections,
  emptySectionsText,
  moreText,
  type Phrase,
  periodText,
  shareName,
  spentText,
} from "../../protocol/words/digest.ts";
import { usdText } from "../../protocol/words/plain.ts";
import { bold, dim, type Text, table } from "../../terminal/text.ts";

function plain(phrase: Phrase): Text {
  return phrase.map((part) => (typeof part === "string" ? part : part.quoted));
}

function moreLines(list: Shortlist<unknown>): Text[] {
  const more = moreText(list);
  return more ? [dim(`  ${more}`)] : [];
}

function sectionLines(section: DigestSection): Text[] {
  if (section.total === 0) return [];
  const items = section.items.flatMap(({ head, details }): Text[] => [
    ["  ", plain(head)],
    ...details.map((detail) => dim(["      ", plain(detail)])),
  ]);
  return ["", bold(`${section.title} (${section.total})`), ...items, ...moreLines(section)];
}

function breakdownLines(breakdown: Breakdown): Text[] {
  const { by, items } = breakdown;
  if (items.length === 0) return [];
  const part = (usd: number): string => (usd > 0 ? usdText(usd) : "-");
  // The name comes last, since a task's title is much longer than the rest.
  const rows = items.map((share) => [
    spentText(share),
    share.unknown_runs > 0 ? `${share.runs} (${share.unknown_runs} unknown)` : String(share.runs),
    part(share.retries_usd),
    part(share.conflicts_usd),
    plain(shareName(by, share)),
  ]);
  const lines = table([["COST", "RUNS", "RETRIES", "CONFLICTS", by.toUpperCase()].map(dim), ...rows]);
  return ["", ...lines.map((line) => ["  ", line]), ...moreLines(breakdown)];
}

export function digestLines(digest: Digest): Text[] {
  const sections = digestSections(digest);
  const empty = emptySectionsText(sections);
  return [
    [bold(digest.repo), dim(`  ${periodText(digest)}`)],
    ...(empty ? [empty] : []),
    ...sections.flatMap(sectionLines),
    "",
    bold("Cost"),
    `  ${costSummary(digest.cost)}`,
    ...breakdownsOf(digest.cost).flatMap(breakdownLines),
  ];
}
