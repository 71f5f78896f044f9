import type { Restraints } from "../../protocol/nouns/restraints.ts";
import type { Firing } from "../../protocol/nouns/tripwire.ts";
import { reportSubject } from "../../protocol/words/entry.ts";
import { incidentText } from "../../protocol/words/incidents.ts";
import { usdText } from "../../protocol/words/plain.ts";
import { dim, headline, shellWord, shortCommit, type Text, table } from "../../terminal/text.ts";
import type { Rights } from "../rights.ts";

/** Who gave a HOLD or a STOP, and why. */
export function orderText({ by, reason }: { by: string; reason?: string }): string {
  return `by ${by}${reason ? `: ${headline(reason)}` : ""}`;
}

export function firingCells({ tripwire, action, why }: Omit<Firing, "seq">): Text[] {
  return [tripwire, action, why];
}

/** The parts of `zz status` about what restrains work: each a title and its lines. */
export function restraintSections(now: Restraints, rights: Rights): [title: string, lines: Text[]][] {
  const offer = (least: "maintainer" | "owner", command: string): Text =>
    rights.has(least) ? dim(`  zz ${command}`) : "";
  const { budget } = now;
  const holds = now.holds.map(({ lane, ask, ...order }) => [
    `${ask ? `The claim on ${ask}` : `The Lane ${lane}`}, ${orderText(order)}`,
    offer("maintainer", `resume ${ask ?? `--lane ${lane}`}`),
  ]);
  const stops = [
    ...now.stopped_lanes.map(({ lane, ...order }) => [
      `The Lane ${lane}, ${orderText(order)}`,
      offer("owner", `resume --lane ${lane}`),
    ]),
    ...now.stopped_agents.map((agent) => [agent, offer("owner", `resume --agent ${shellWord(agent)}`)]),
  ];
  const reports = table(now.reports.map((one) => [one.id, one.kind, reportSubject(one), headline(one.reason)]));
  if (reports.length > 0 && rights.has("maintainer")) reports.push(dim("zz report uphold ID, or zz report dismiss ID"));
  const spent = `${budget.month} has cost ${usdText(budget.spent_usd)} of ${usdText(budget.cap_usd ?? 0)}.`;
  const incidents = now.incidents.flatMap((incident) => [
    [`${incidentText(incident)}. `, dim(`Ordered ${orderText({ by: incident.from, reason: incident.reason })}`)],
    ...table(
      incident.remaining.map(({ commit, target, title, why }) => [
        `  ${shortCommit(commit)} on ${target}`,
        headline(title),
        why ?? "",
      ]),
    ),
  ]);
  return [
    ["Open incidents", incidents],
    ["Held", holds],
    ["Stopped", stops],
    ["Open reports", reports],
    ["Fired tripwires", table(now.fired.map(firingCells))],
    ["The budget is spent", budget.exhausted ? [[spent, dim("  zz budget")]] : []],
  ];
}
