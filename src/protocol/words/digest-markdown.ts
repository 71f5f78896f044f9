import type { Digest, Shortlist } from "../nouns/digest.ts";
import {
  type Breakdown,
  breakdownsOf,
  costSummary,
  type DigestItem,
  digestSections,
  emptySectionsText,
  moreText,
  type Phrase,
  percentText,
  periodText,
  runsText,
  shareName,
  spentText,
} from "./digest.ts";
import { escapeControls } from "./plain.ts";

/**
 * Backslashes would not do: GitHub and chat apps still make links and mentions of escaped text. Nothing in a code span
 * has a meaning. Only a table's `|` would, so the digest has lists and no tables.
 */
function codeSpan(text: string): string {
  if (text === "") return "";
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const [ticks, gap] = ["`".repeat(longest + 1), longest > 0 ? " " : ""];
  return `${ticks}${gap}${escapeControls(text)}${gap}${ticks}`;
}

function inline(phrase: Phrase): string {
  return phrase.map((part) => (typeof part === "string" ? part : codeSpan(part.quoted))).join("");
}

function bullets(list: Shortlist<DigestItem>): string {
  const more = moreText(list);
  const lines = list.items.flatMap(({ head, details }) => [
    `- ${inline(head)}`,
    ...details.map((detail) => `  - ${inline(detail)}`),
  ]);
  return [...lines, ...(more ? [`- ${more}`] : [])].join("\n");
}

function breakdownBlocks({ by, total, items }: Breakdown): string[] {
  const rows = items.map((share): DigestItem => {
    const again = share.retries_usd + share.conflicts_usd;
    const waste = again > 0 ? `; ${percentText(again, share.usd)} on retries and conflicts` : "";
    return { head: [...shareName(by, share), `: ${spentText(share)} (${runsText(share)}${waste})`], details: [] };
  });
  return total === 0 ? [] : [`### By ${by}`, bullets({ total, items: rows })];
}

export function digestMarkdown(digest: Digest): string {
  const sections = digestSections(digest);
  const blocks = [
    `# Digest of ${codeSpan(digest.repo)}`,
    periodText(digest),
    emptySectionsText(sections),
    ...sections.flatMap((section) =>
      section.total > 0 ? [`## ${section.title} (${section.total})`, bullets(section)] : [],
    ),
    "## Cost",
    costSummary(digest.cost),
    ...breakdownsOf(digest.cost).flatMap(breakdownBlocks),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
