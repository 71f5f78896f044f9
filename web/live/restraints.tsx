import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { counted } from "../../src/protocol/text.ts";
import { incidentText } from "../../src/protocol/words/incidents.ts";
import { usdText } from "../../src/protocol/words/plain.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { LaneLink, Linked } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Agent } from "../ui/text.tsx";

function Order({ by, reason }: { by: string; reason?: string }): ReactNode {
  return (
    <span className="muted">
      , by <Agent name={by} />
      {reason && `: ${reason}`}
    </span>
  );
}

/** All that holds work back, or nothing at all. */
export function Restraints({ status }: { status: Output<"repo_status"> }): ReactNode {
  const { repo } = useRepo();
  const { holds, stopped_lanes, stopped_agents, reports, fired, budget, incidents } = status.restraints;
  const rows: ReactNode[] = [];
  function add(label: string, tone: Tone, what: ReactNode, order?: { by: string; reason?: string }): void {
    rows.push(
      <li key={rows.length}>
        <Badge tone={tone}>{label}</Badge>
        <p className="grow">
          {what}
          {order && <Order {...order} />}
        </p>
      </li>,
    );
  }
  const link = (href: string, text: string): ReactNode => <Link href={href}>{text}</Link>;
  const laneOf = ({ lane }: { lane: string }): ReactNode => <LaneLink lane={lane} />;
  for (const incident of incidents)
    add("incident", "bad", link(paths.governance(repo, "incidents"), incidentText(incident)));
  for (const stop of stopped_lanes) add("stopped", "bad", laneOf(stop), stop);
  for (const agent of stopped_agents) add("stopped", "bad", link(paths.trust(repo, agent), agent));
  for (const hold of holds)
    add("held", "warn", hold.ask ? <Linked text={`The claim on ${hold.ask}`} /> : laneOf(hold), hold);
  if (budget.exhausted)
    add("budget", "bad", `This month has cost ${usdText(budget.spent_usd)} of ${usdText(budget.cap_usd ?? 0)}.`);
  if (reports.length > 0)
    add("reported", "warn", link(paths.governance(repo, "reports"), counted(reports.length, "open report")));
  if (fired.length > 0)
    add("fired", "warn", link(paths.governance(repo, "tripwires"), counted(fired.length, "tripwire")));
  if (status.stranded.length > 0)
    add(
      "stranded",
      "warn",
      link(paths.board(repo), `${counted(status.stranded.length, "thing")} on a board that no seat can close`),
    );
  if (rows.length === 0) return null;
  return (
    <Panel title="Holding work back" flush>
      <ul className="rows">{rows}</ul>
    </Panel>
  );
}
