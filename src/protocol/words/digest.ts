// The digest in words, for the terminal and for Markdown. What people and agents wrote is kept apart from zz's own
// words, so that each format can show it as plain text.
import { ROOT_LANE } from "../names.ts";
import type { Cost, Digest, Failure, Landed, Share, Shortlist, Spend } from "../nouns/digest.ts";
import type { Need } from "../nouns/need.ts";
import { counted } from "../text.ts";
import { inWords, shortCommit, usdText } from "./plain.ts";

/** A string is zz's own. */
export type Phrase = (string | { quoted: string })[];

export interface DigestItem {
  head: Phrase;
  details: Phrase[];
}

export interface DigestSection extends Shortlist<DigestItem> {
  title: string;
}

export interface Breakdown extends Shortlist<Share> {
  by: "agent" | "model" | "task" | "Lane";
}

export const FAILURE_WORDS: Record<Failure["cause"], string> = {
  denied: "Denied",
  failed_run: "Run failed",
  failed_checks: "Checks failed",
  conflict: "Conflict",
  vetoed: "Vetoed",
  secret: "Added a secret",
  red_head: "The head failed",
  paused: "Runner paused",
};

function quoted(text: string): Phrase[number] {
  return { quoted: text.replace(/\s+/g, " ").trim() };
}

function landedItem({ commit, title, author, lane, target, merged_via, reverted }: Landed): DigestItem {
  const where = [...(lane === ROOT_LANE ? [] : [" in ", quoted(lane)]), ...(target ? [" on ", quoted(target)] : [])];
  const how = ` (${inWords(merged_via)}${reverted ? ", since reverted" : ""})`;
  return { head: [`${shortCommit(commit)} `, quoted(title), " by ", quoted(author), ...where, how], details: [] };
}

function needItem({ kind, title, detail, command }: Need): DigestItem {
  const details = [detail, command].flatMap((text) => (text ? [[quoted(text)]] : []));
  return { head: [kind === "review" ? "Review: " : "", quoted(title)], details };
}

function failureItem({ cause, reason, task, from }: Failure): DigestItem {
  const runner = cause === "paused" ? [": ", quoted(from)] : [];
  const about = task ? [": ", quoted(task.title), ` (${task.id}, now: ${inWords(task.state)})`] : runner;
  return { head: [FAILURE_WORDS[cause], ...about], details: [[quoted(reason)]] };
}

function section<T>(title: string, { total, items }: Shortlist<T>, item: (each: T) => DigestItem): DigestSection {
  return { title, total, items: items.map(item) };
}

/** Every list but the costs, with what needs a person first. */
export function digestSections(digest: Digest): DigestSection[] {
  return [
    section("Needs a person", digest.needs, needItem),
    section("Questions", digest.questions, needItem),
    section("Landed", digest.landed, landedItem),
    section("Failures", digest.failures, failureItem),
    section("Flaky checks", digest.flaky_checks, ({ check, landings, commit }) => ({
      head: [
        quoted(check),
        ` passed only when run again, for ${counted(landings, "landing")}, the last ${shortCommit(commit)}`,
      ],
      details: [],
    })),
    section("Tripwires", digest.tripwires, ({ tripwire, action, why }) => ({
      head: [quoted(tripwire), ` (${inWords(action)}): `, quoted(why)],
      details: [],
    })),
    section("Incidents", digest.incidents, ({ type, from, summary }) => ({
      head: [`${type} by `, quoted(from), ": ", quoted(summary)],
      details: [],
    })),
  ];
}

/** Names the sections that are empty, so that each need not take a heading. Undefined if there are none. */
export function emptySectionsText(sections: readonly { title: string; total: number }[]): string | undefined {
  const empty = sections.filter(({ total }) => total === 0).map(({ title }) => title.toLowerCase());
  return empty.length > 0 ? `Nothing under: ${empty.join(", ")}.` : undefined;
}

export function moreText({ total, items }: Shortlist<unknown>): string | undefined {
  return total > items.length ? `and ${total - items.length} more` : undefined;
}

export function breakdownsOf(cost: Cost): Breakdown[] {
  return [
    { by: "agent", ...cost.by_agent },
    { by: "model", ...cost.by_model },
    { by: "task", ...cost.by_task },
    { by: "Lane", ...cost.by_lane },
  ];
}

/** What the runs that have no name in a breakdown go by. */
export function unnamedText(by: Breakdown["by"]): string {
  return by === "model" ? "Not reported" : "Outside any task";
}

export function shareName(by: Breakdown["by"], { name, title }: Share): Phrase {
  if (name === null) return [unnamedText(by)];
  return title === undefined ? [quoted(name)] : [quoted(title), ` (${name})`];
}

/** Runs whose cost is unknown never read as free. */
export function spentText({ usd, runs, unknown_runs }: Spend): string {
  return runs > 0 && unknown_runs === runs ? "unknown" : usdText(usd);
}

export function runsText({ runs, unknown_runs }: Spend): string {
  return counted(runs, "run") + (unknown_runs > 0 ? `, ${unknown_runs} of unknown cost` : "");
}

export function percentText(part: number, whole: number): string {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 1 ? "under 1%" : `${Math.round(percent)}%`;
}

export function costSummary(cost: Spend): string {
  const { usd, runs, unknown_runs, retries_usd, conflicts_usd } = cost;
  if (runs === 0) return "No run reported a cost.";
  if (unknown_runs === runs) return `${counted(runs, "run")}, of unknown cost.`;
  const share = (part: number): string => `${usdText(part)} (${percentText(part, usd)})`;
  return `${usdText(usd)} in ${runsText(cost)}. Retries took ${share(retries_usd)}, and conflicts ${share(conflicts_usd)}.`;
}

export function periodText({ since, until }: Pick<Digest, "since" | "until">): string {
  const minute = (time: string): string => time.slice(0, 16).replace("T", " ");
  return `${minute(since)} to ${minute(until)} UTC`;
}
