import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Input } from "../../src/client/index.ts";
import { mayActAs, ROOT_LANE } from "../../src/protocol/names.ts";
import type { Restraints } from "../../src/protocol/nouns/restraints.ts";
import { counted } from "../../src/protocol/text.ts";
import { usdText } from "../../src/protocol/words/plain.ts";
import { useList, useRead, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useCoordinates } from "../data/rights.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { LaneSelect } from "../tasks/lane-select.tsx";
import { Badge, State } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { Field } from "../ui/form.tsx";
import { AgentLink, AskLink } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Agent } from "../ui/text.tsx";
import { Prose } from "../ui/visible.tsx";
import { Gauge } from "./parts.tsx";
import { Section } from "./section.tsx";

function Resume({ what, ...target }: { what: string } & Omit<Input<"resume">, "repo">): ReactNode {
  const { repo } = useRepo();
  const resume = useWrite("resume");
  return (
    <Action
      label="Resume"
      title={`Resume ${what}`}
      action="Resume it"
      onSubmit={({ reason }) => resume.mutateAsync({ repo, ...target, reason })}
    >
      <Field label="Reason" hint="optional">
        <input name="reason" />
      </Field>
    </Action>
  );
}

function laneText(lane: string): string {
  return lane === ROOT_LANE ? "the whole repo" : `the Lane ${lane}`;
}

function Held({ lane, ask, by, automatic, firm, reason }: Restraints["holds"][number]): ReactNode {
  const { repo, is } = useRepo();
  const me = useMe().data?.username;
  const { data: shown } = useRead("lane_get", { repo, lane });
  const mayLift = useCoordinates(shown) || (!firm && !!me && mayActAs(me, by));
  return (
    <li>
      <State state="held" />
      <div className="grow">
        {ask ? <AskLink id={ask} /> : <Link href={paths.lane(repo, lane)}>{laneText(lane)}</Link>}
        <p className="muted">
          By {automatic ? "zz" : <Agent name={by} />}. {reason}
        </p>
      </div>
      {mayLift && (ask || !shown?.stop || is("owner")) && (
        <Resume what={ask ? "the claim" : laneText(lane)} {...(ask ? { ask } : { lane })} />
      )}
    </li>
  );
}

function Paused({
  holds,
  stopped_lanes,
  stopped_agents,
  held_changes,
  held_reviews,
  held: changes,
}: Restraints): ReactNode {
  const { repo, is } = useRepo();
  const hold = useWrite("hold");
  const held = held_changes + held_reviews;
  const actions = (
    <>
      {held > 0 && <Badge tone="warn">{counted(held, "change")} held</Badge>}
      {is("maintainer") && (
        <Action label="Hold…" title="Hold work" action="Hold" onSubmit={(rest) => hold.mutateAsync({ repo, ...rest })}>
          <p>Nothing is claimed or lands there until it is resumed. Leases and deadlines stand still.</p>
          <Field label="Lane">
            <LaneSelect name="lane" none="The whole repo" />
          </Field>
          <Field label="Reason" hint="optional">
            <input name="reason" />
          </Field>
        </Action>
      )}
    </>
  );
  return (
    <Panel title="Held and stopped" actions={actions} flush>
      {holds.length + stopped_lanes.length + stopped_agents.length + changes.length === 0 && (
        <Empty title="Nothing is held or stopped." />
      )}
      <ul className="rows">
        {changes.map(({ changeset, title, reason }) => (
          <li key={changeset}>
            <State state="held" />
            <span className="grow">
              <Link href={paths.changeset(repo, changeset)}>
                <Prose text={title} />
              </Link>
              : <Prose text={reason} />
            </span>
          </li>
        ))}
        {stopped_agents.map((agent) => (
          <li key={agent}>
            <State state="stopped" />
            <span className="grow">
              <AgentLink name={agent} />
            </span>
            {is("owner") && <Resume what={agent} agent={agent} />}
          </li>
        ))}
        {stopped_lanes.map(({ lane, by, reason }) => (
          <li key={lane}>
            <State state="stopped" />
            <div className="grow">
              <Link href={paths.lane(repo, lane)}>{laneText(lane)}</Link>
              <p className="muted">
                By <Agent name={by} />. {reason}
              </p>
            </div>
            {is("owner") && <Resume what={laneText(lane)} lane={lane} />}
          </li>
        ))}
        {holds.map((each) => (
          <Held key={each.ask ?? each.lane} {...each} />
        ))}
      </ul>
    </Panel>
  );
}

function Spend({ of, spent_usd, cap_usd }: { of: ReactNode; spent_usd: number; cap_usd: number | null }): ReactNode {
  const isOver = cap_usd !== null && spent_usd > cap_usd;
  return (
    <>
      <p className="row">
        <span className="grow">{of}</span>
        {isOver && <Badge tone="bad">over</Badge>}
        {usdText(spent_usd)}{" "}
        <span className="muted">{cap_usd === null ? "with no cap" : `of ${usdText(cap_usd)}`}</span>
      </p>
      {cap_usd !== null && <Gauge share={spent_usd && spent_usd / cap_usd} tone={isOver ? "bad" : undefined} />}
    </>
  );
}

function Budgets({ month, spent_usd, cap_usd }: Restraints["budget"]): ReactNode {
  const { repo, is } = useRepo();
  const lanes = useList("lane_list", { repo, limit: 200 });
  return (
    <Panel title="Budgets" actions={is("owner") && <Link href={paths.policy(repo)}>Set the monthly cap</Link>}>
      <Spend of={`The month ${month}`} spent_usd={spent_usd} cap_usd={cap_usd} />
      {lanes.data?.map(
        ({ id, name, budget }) =>
          budget &&
          budget.cap_usd !== null && (
            <Spend key={id} of={<Link href={paths.lane(repo, id)}>{name}</Link>} {...budget} />
          ),
      )}
      {lanes.hasNextPage && (
        <button type="button" onClick={() => lanes.fetchNextPage()}>
          Look in more Lanes
        </button>
      )}
    </Panel>
  );
}

export function Governance(): ReactNode {
  const status = useRead("repo_status", { repo: useRepo().repo });
  return (
    <Section title="Governance" lead="What keeps work back, and what it costs.">
      <Loaded read={status}>
        {({ restraints }) => (
          <div className="columns">
            <Paused {...restraints} />
            <Budgets {...restraints.budget} />
          </div>
        )}
      </Loaded>
    </Section>
  );
}
