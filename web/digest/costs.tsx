import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Cost, Share } from "../../src/protocol/nouns/digest.ts";
import {
  type Breakdown,
  breakdownsOf,
  costSummary,
  percentText,
  spentText,
  unnamedText,
} from "../../src/protocol/words/digest.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { AgentLink, LaneLink } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Prose } from "../ui/visible.tsx";
import { More } from "./more.tsx";

function Name({ by, share: { name, title } }: { by: Breakdown["by"]; share: Share }): ReactNode {
  const { repo } = useRepo();
  if (name === null) return <span className="muted">{unnamedText(by)}</span>;
  if (by === "agent") return <AgentLink name={name} />;
  if (by === "Lane") return <LaneLink lane={name} />;
  if (by === "model") return <Prose text={name} />;
  return (
    <Link href={paths.ask(repo, name)}>
      <Prose text={title || name} />
    </Link>
  );
}

function Table({ breakdown, longer }: { breakdown: Breakdown; longer?: string }): ReactNode {
  const { by, items } = breakdown;
  return (
    <Panel title={`Cost by ${by}`} flush>
      <table className="digest-costs">
        <thead>
          <tr>
            <th>Name</th>
            <th>Cost</th>
            <th>Runs</th>
            <th>Retries</th>
            <th>Conflicts</th>
          </tr>
        </thead>
        <tbody>
          {items.map((share) => (
            <tr key={share.name ?? ""}>
              <td>
                <Name by={by} share={share} />
              </td>
              <td>{spentText(share)}</td>
              <td>
                {share.runs.toLocaleString()}
                {share.unknown_runs > 0 && <div className="muted">{share.unknown_runs} unknown</div>}
              </td>
              <td>{share.retries_usd > 0 ? percentText(share.retries_usd, share.usd) : "–"}</td>
              <td>{share.conflicts_usd > 0 ? percentText(share.conflicts_usd, share.usd) : "–"}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <More list={breakdown} longer={longer} />
    </Panel>
  );
}

export function Costs({ cost, longer }: { cost: Cost; longer?: string }): ReactNode {
  return (
    <>
      <Panel title="Cost">
        <p>{costSummary(cost)}</p>
      </Panel>
      {cost.runs > 0 && (
        <div className="digest-breakdowns">
          {breakdownsOf(cost).map((breakdown) => (
            <Table key={breakdown.by} breakdown={breakdown} longer={longer} />
          ))}
        </div>
      )}
    </>
  );
}
