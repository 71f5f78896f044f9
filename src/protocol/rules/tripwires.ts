import { guarded } from "../globs.ts";
import { isBookkeeping } from "../nouns/ask.ts";
import type { Changeset } from "../nouns/changeset.ts";
import type { Draft, Entry } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import type { Firing, Tripwire } from "../nouns/tripwire.ts";
import { type Report, type TrustRecord, trustIn } from "../nouns/trust.ts";
import { quote } from "../refusal.ts";
import { exactUsdText } from "../words/plain.ts";
import { isOverCap } from "./budgets.ts";
import type { RuleContext } from "./context.ts";
import { automatic } from "./context.ts";
import { holdAutomatically } from "./holds.ts";
import type { Order } from "./incidents.ts";

const DEFAULT_WINDOW = 200;
const DEFAULT_MIN_AGENTS = 5;

/** A tripwire's condition, as it stands for one cause. With no `why`, it does not hold. */
export interface Reading {
  cause: string;
  subject: string;
  /** Whom a runbook would be about. Without one, it is about the Lane. */
  agent?: string;
  why?: string;
}

export function readPaths(
  { when }: Tripwire,
  changeset: { id: string; author: string },
  paths: readonly string[],
): Reading[] {
  const [path] = when.path_touched === undefined ? [] : guarded([when.path_touched], paths);
  if (path === undefined) return [];
  return [
    {
      cause: changeset.id,
      subject: changeset.id,
      agent: changeset.author,
      why: `${changeset.id} touches ${quote(path)}`,
    },
  ];
}

export function readTrust(
  { when: { trust_below } }: Tripwire,
  agent: string,
  record: TrustRecord | undefined,
  topics: readonly string[],
): Reading[] {
  if (trust_below === undefined) return [];
  return topics.map((topic) => {
    const trust = trustIn(record, topic);
    const why =
      trust < trust_below
        ? `the Trust of ${agent} in ${quote(topic)} is ${trust.toFixed(2)}, below ${trust_below}`
        : undefined;
    return { cause: `${agent} ${topic}`, subject: agent, agent, why };
  });
}

/** Anyone can file a report, so one that is only open starts no runbook, and does nothing at all if a viewer filed it. */
export function readReport({ when, action }: Tripwire, report: Report): Reading[] {
  if (when.reported !== report.kind) return [];
  const holds = report.state === "upheld" || (report.state === "open" && report.weighs && action !== "runbook");
  const why = holds ? `${report.id} (${report.kind}) about ${report.agent} is ${report.state}` : undefined;
  return [{ cause: report.id, subject: report.agent, agent: report.agent, why }];
}

/** Whether an entry counts towards `message_share`. A claim's own Ask, and a submission's second, are zz's doing. */
export function isMessage(entry: Entry): boolean {
  if (entry.automatic) return false;
  return (
    entry.type === "ANSWER" || (entry.type === "ASK" && !isBookkeeping(entry.kind) && entry.kind !== "submit_changeset")
  );
}

function windowOf({ when }: Tripwire): number {
  return when.window ?? DEFAULT_WINDOW;
}

/** `authors` has the author of each message in the window. */
export function readShare({ when }: Tripwire, agent: string, authors: readonly string[]): Reading {
  const written = authors.filter((author) => author === agent).length;
  const isLoud =
    written > (when.message_share ?? 1) * authors.length &&
    new Set(authors).size >= (when.min_agents ?? DEFAULT_MIN_AGENTS);
  return {
    cause: agent,
    subject: agent,
    agent,
    why: isLoud ? `${agent} wrote ${written} of the last ${authors.length} Asks and Answers` : undefined,
  };
}

export interface Reaction {
  entries: Draft[];
  /** The STOP, DROP and ROLL to carry out once the entries are appended. */
  runbook?: Order;
}

/** A tripwire fires once for a cause that holds, and is reset when that no longer does. `lane` is where it acts. */
export function reactTo(
  context: RuleContext,
  { id, action }: Tripwire,
  { lane, hasFired }: { lane: LaneRecord; hasFired: boolean },
  { cause, subject, agent, why }: Reading,
): Reaction {
  const by = { lane: lane.id, from: context.owner };
  if (!why) return { entries: hasFired ? [automatic({ type: "TRIPWIRE_RESET", ...by, tripwire: id, cause })] : [] };
  if (hasFired) return { entries: [] };
  const fired = automatic({ type: "TRIPWIRE", ...by, firing: { tripwire: id, cause, subject, action, why } });
  const reason = `The tripwire ${id} fired: ${why}.`;
  if (action === "hold") return { entries: [fired, ...holdAutomatically(context, lane, reason)] };
  if (action !== "runbook") return { entries: [fired] };
  const target = agent ? { agent } : { lane: lane.id };
  return { entries: [fired], runbook: { from: context.owner, target, reason, automatic: true } };
}

export function readLaneSpending(lane: LaneRecord): Reading {
  const { spent_usd, cap_usd } = lane.budget ?? {};
  const why = isOverCap(lane)
    ? `the Lane ${lane.id} has spent ${exactUsdText(spent_usd ?? 0)}, over its cap of ${exactUsdText(cap_usd ?? 0)}`
    : undefined;
  return { cause: `lane ${lane.id}`, subject: `lane ${lane.id}`, why };
}

export function readMonthSpending(budget: {
  month: string;
  spent_usd: number;
  cap_usd: number | null;
  exhausted: boolean;
}): Reading {
  const why = `${budget.month} has cost ${exactUsdText(budget.spent_usd)}, over the cap of ${exactUsdText(budget.cap_usd ?? 0)}`;
  return { cause: "month", subject: "*", why: budget.exhausted ? why : undefined };
}

/** The topics in which an Agent's Trust must be read: those that it has, and those that the tripwire has fired on. */
export function trustTopics(agent: string, record: TrustRecord | undefined, fired: readonly Firing[]): string[] {
  const own = record?.topics.map(([topic]) => topic) ?? [];
  return [...new Set([...own, ...fired.map(({ cause }) => cause.slice(agent.length + 1))])];
}

/** Moves a `message_share` window on. Returns its new authors, and the Agents whose share must be read again. */
export function slideWindow(
  tripwire: Tripwire,
  { earlier, fired }: { earlier: readonly string[]; fired: readonly Firing[] },
  writers: readonly string[],
): { authors: string[]; toRead: string[] } {
  const authors = [...earlier, ...writers].slice(-windowOf(tripwire));
  // A newcomer can bring the window up to min_agents, and so make it count for everyone in it.
  const hasNewcomer = new Set(authors).size > new Set(earlier).size;
  return {
    authors,
    toRead: [...new Set([...(hasNewcomer ? authors : writers), ...fired.map(({ subject }) => subject)])],
  };
}

/**
 * The paths and topics that a Changeset answers for. In a Lane's Changeset each part answers for its own, so that nobody
 * is blamed for another's.
 */
export function ownShare(
  changeset: Changeset,
  parts: readonly Changeset[],
  changed: readonly string[],
): { paths: string[]; topics: string[] } {
  const theirs = new Set(parts.flatMap(({ write_set }) => write_set));
  const topics = changeset.parts && !changeset.revises ? [] : changeset.topics;
  return { paths: changed.filter((path) => !theirs.has(path)), topics };
}
