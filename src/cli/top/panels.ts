import { isManaged, shortNameOf } from "../../protocol/names.ts";
import { exactUsdText, inWords } from "../../protocol/words/plain.ts";
import { queueText } from "../../protocol/words/queue.ts";
import {
  bold,
  counted,
  cyan,
  dim,
  green,
  headline,
  red,
  shortCommit,
  type Text,
  table,
  yellow,
} from "../../terminal/text.ts";
import { relativeTime } from "../views/state.ts";
import type { Item, Snapshot } from "./snapshot.ts";

export interface Panel {
  title: Text;
  /** The number of items, which may be more than `rows` holds. Undefined if they are not counted. */
  total?: number;
  note?: string;
  rows: Text[][];
}

const DOING: Record<string, string> = { work: "", resolve_conflict: "resolving ", changeset_review: "reviewing " };

function age(time: string): Text {
  // A server's clock may be ahead of this one.
  const span = Date.parse(time) > Date.now() ? "0s" : relativeTime(time).replace(" ago", "");
  return dim(span.padStart(3));
}

function nameOf(agent: string): string {
  const account = agent.split("@", 1)[0] ?? agent;
  return isManaged(agent) ? `${account}/${shortNameOf(agent)}` : account;
}

function cells({ id, title, by, at }: Item): Text[] {
  return [dim(id), age(at), nameOf(by), headline(title)];
}

export function headLine({ status: { slug, default_branch, head } }: Snapshot): Text {
  return [bold(slug), `  ${default_branch} `, head ? `at ${shortCommit(head)}` : "has no commits yet"];
}

export function spendText({ status }: Snapshot): Text {
  const { spent_usd, cap_usd, exhausted } = status.restraints.budget;
  const text = `${exactUsdText(spent_usd)}${cap_usd === null ? "" : ` of ${exactUsdText(cap_usd)}`} this month`;
  return exhausted ? red(text) : text;
}

/** One line that names whatever is holding work back, or none. */
export function alarmLines({ queue, restraints }: Snapshot["status"]): Text[] {
  const { holds, stopped_lanes, stopped_agents, reports, fired, budget } = restraints;
  const amounts = {
    HOLD: holds,
    STOP: [...stopped_lanes, ...stopped_agents],
    "open incident": restraints.incidents,
    "open report": reports,
    "fired tripwire": fired,
  };
  const alarms = [
    ...(queue.red_head ? [`The head fails the check ${queue.red_head.check}`] : []),
    ...Object.entries(amounts).flatMap(([noun, { length }]) => (length > 0 ? counted(length, noun) : [])),
    ...(budget.exhausted ? ["The budget is spent"] : []),
  ];
  return alarms.length > 0 ? [[red(alarms.join(" · ")), dim("  zz status")]] : [];
}

export function summaryLines({ status }: Snapshot): Text[] {
  const { tasks } = status;
  return [
    `Tasks: ${tasks.open} open, ${tasks.in_flight} in flight, ${tasks.landed} landed, ${tasks.closed} closed`,
    ...alarmLines(status),
  ];
}

/** Returns two groups of panels: work that is ready or in progress, and changes on their way to the default branch. */
export function panelsOf({ status, ready, in_review, approved, landings }: Snapshot): [Panel[], Panel[]] {
  const { claims, needs_attention, queue, tasks } = status;
  const attention = {
    title: red("Needs attention"),
    total: tasks.needs_attention,
    rows: needs_attention.map(({ id, description, attention: why }) => [
      dim(id),
      [headline(description), dim(`  ${headline(why ?? "")}`)],
    ]),
  };
  const workers = claims.map(({ ask, kind, holder, since, title }) =>
    cells({ id: ask, by: holder, at: since, title: (DOING[kind] ?? `${kind} `) + title }),
  );
  const landed = landings.map(({ commit, merged_via, title, ...rest }) =>
    cells({ ...rest, id: shortCommit(commit), title: title || `(${inWords(merged_via)})` }),
  );
  return [
    [
      ...(attention.total > 0 ? [attention] : []),
      { title: cyan("Workers"), total: claims.length, rows: workers },
      { title: "Ready", total: status.ready, rows: ready.map(cells) },
    ],
    [
      { title: yellow("In review"), total: status.reviews, rows: in_review.map(cells) },
      {
        title: "Merge queue",
        total: queue.waiting,
        note: queue.waiting > 0 ? queueText(queue) : undefined,
        rows: approved.map(cells),
      },
      { title: green("Landed lately"), rows: landed },
    ],
  ];
}

/** Shares out rows among the panels one at a time, so that a long list leaves room for the short ones. */
function share(wants: readonly number[], room: number): number[] {
  const given = wants.map(() => 0);
  for (let left = room, round = 0; left > 0 && wants.some((want) => want > round); round++)
    for (const [at, want] of wants.entries()) if (want > round && left-- > 0) given[at] = round + 1;
  return given;
}

/** The panels, one under another, in at most `height` lines. */
export function panelLines(panels: readonly Panel[], height: number): Text[] {
  const gap = height >= 4 * panels.length ? [""] : [];
  const shown = share(
    panels.map(({ rows }) => rows.length),
    height - panels.length * (1 + gap.length),
  );
  const lines = panels.flatMap(({ title, total, note, rows }, at) => {
    const length = shown[at] ?? 0;
    const part = total !== undefined && length > 0 && length < total ? ` (first ${length})` : "";
    const heading = [bold([title, total === undefined ? "" : ` ${total}`]), dim([part, note ? `  ${note}` : ""])];
    return [...gap, heading, ...table(rows.slice(0, length)).map((line) => ["  ", line])];
  });
  return lines.slice(0, Math.max(0, height));
}

export function snapshotLines(snapshot: Snapshot): Text[] {
  return [
    [headLine(snapshot), "  ", spendText(snapshot)],
    ...summaryLines(snapshot),
    ...panelLines(panelsOf(snapshot).flat(), Number.POSITIVE_INFINITY),
  ];
}
