import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Firing } from "../../src/protocol/nouns/tripwire.ts";
import { ReportKind, Tripwire, TripwireAction } from "../../src/protocol/nouns/tripwire.ts";
import { parse } from "../../src/protocol/parse.ts";
import { useRead, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { LaneSelect } from "../tasks/lane-select.tsx";
import { Badge } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { FieldError } from "../ui/field-errors.ts";
import { Field, type Values } from "../ui/form.tsx";
import { AgentLink, ChangesetLink, LaneLink, Linked } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Time } from "../ui/text.tsx";
import { optionsOf } from "./parts.tsx";
import { Matches } from "./patterns.tsx";
import { Section } from "./section.tsx";

const CONDITIONS = {
  path_touched: "A change touches",
  trust_below: "An Agent's Trust falls below",
  budget_exceeded: "A budget is exceeded",
  message_share: "One Agent's share of messages exceeds",
  reported: "There is a report of the kind",
};
type Condition = keyof typeof CONDITIONS;

const ACTIONS: Record<Tripwire["action"], string> = {
  review: "require review",
  block_merges: "require a maintainer's approval",
  hold: "hold the Lane",
  runbook: "STOP, DROP and ROLL, unasked",
};

function sentenceOf({ when, lane, action }: Tripwire): string {
  const name = (Object.keys(CONDITIONS) as Condition[]).find((key) => key in when) as Condition;
  const value = name === "budget_exceeded" ? "" : ` ${when[name]}`;
  return `${CONDITIONS[name]}${value}${lane ? ` in the Lane ${lane}` : ""}: ${ACTIONS[action]}.`;
}

function tripwireOf({ id, lane, action, condition = "", value, share }: Values): Tripwire {
  const when = { [condition]: share ? Number(share) : (value ?? true) };
  return parse(Tripwire, { id, lane, action, when }, "The tripwire", "Nothing was added.");
}

function TripwireFields(): ReactNode {
  const [condition, setCondition] = useState("path_touched");
  const [pattern, setPattern] = useState("");
  return (
    <>
      <Field label="Name">
        <input name="id" required autoCapitalize="off" />
      </Field>
      <Field label="When">
        <select name="condition" onChange={({ target }) => setCondition(target.value)}>
          {Object.entries(CONDITIONS).map(([name, label]) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </select>
      </Field>
      {condition === "path_touched" && (
        <>
          <Field label="Paths" of="path_touched" hint="as in .gitignore, such as auth/ or *.sql">
            <input
              name="value"
              required
              pattern=".*\S.*"
              autoCapitalize="off"
              value={pattern}
              onChange={({ target }) => setPattern(target.value)}
            />
          </Field>
          <Matches patterns={pattern.trim() ? [pattern.trim()] : []} as="guard" />
        </>
      )}
      {(condition === "trust_below" || condition === "message_share") && (
        <Field label="Limit" hint="from 0 to 1">
          <input name="share" type="number" min={0} max={1} step="any" required />
        </Field>
      )}
      {condition === "reported" && (
        <Field label="Kind">
          <select name="value">{optionsOf(ReportKind.options)}</select>
        </Field>
      )}
      <Field label="Then">
        <select name="action">
          {TripwireAction.options.map((action) => (
            <option key={action} value={action}>
              {ACTIONS[action]}
            </option>
          ))}
        </select>
      </Field>
      <Field label="Lane">
        <LaneSelect name="lane" none="The whole repo" />
      </Field>
    </>
  );
}

function Restrained({ subject }: Pick<Firing, "subject">): ReactNode {
  const { repo } = useRepo();
  if (subject === "*") return <Link href={paths.governance(repo)}>This month's budget</Link>;
  if (subject.startsWith("lane ")) return <LaneLink lane={subject.slice("lane ".length)} />;
  return subject.includes("@") ? <AgentLink name={subject} /> : <ChangesetLink id={subject} />;
}

export function Tripwires(): ReactNode {
  const { repo, is } = useRepo();
  const list = useRead("tripwire_list", { repo });
  const set = useWrite("tripwire_set");
  const remove = useWrite("tripwire_remove");
  async function add(values: Values): Promise<void> {
    const tripwire = tripwireOf(values);
    // `tripwire_set` would silently replace a tripwire with the same id.
    if (list.data?.tripwires.some(({ id }) => id === tripwire.id))
      throw new FieldError("id", "Another tripwire has that name.");
    await set.mutateAsync({ repo, tripwire, was: { tripwires: [] } });
  }
  const adding = (
    <Action label="Add a tripwire" action="Add it" primary onSubmit={add}>
      <TripwireFields />
    </Action>
  );
  return (
    <Section title="Tripwires" lead="Standing conditions that act by themselves." actions={is("owner") && adding}>
      <Loaded read={list}>
        {({ tripwires, fired }) => (
          <div className="columns">
            <Panel title="Set" flush>
              <ExpandableList
                items={tripwires}
                empty={<Empty title="No tripwire is set.">One can hold the repo when a change touches auth/.</Empty>}
              >
                {(tripwire) => (
                  <li key={tripwire.id}>
                    <div className="grow">
                      <h3>{tripwire.id}</h3>
                      <p className="muted">{sentenceOf(tripwire)}</p>
                      {tripwire.when.path_touched && <Matches patterns={[tripwire.when.path_touched]} as="guard" />}
                    </div>
                    {is("owner") && (
                      <Action
                        label="Remove"
                        title={`Remove the tripwire ${tripwire.id}`}
                        action="Remove it"
                        danger
                        onSubmit={() => remove.mutateAsync({ repo, id: tripwire.id, was: { tripwires: [tripwire] } })}
                      >
                        <p>A HOLD or STOP that it has caused stays until it is resumed.</p>
                      </Action>
                    )}
                  </li>
                )}
              </ExpandableList>
            </Panel>
            <Panel title="Fired" flush>
              <ExpandableList items={fired.toReversed()} empty={<Empty title="None has fired." />}>
                {({ tripwire, cause, subject, action, why, at }) => (
                  <li key={`${tripwire} ${cause}`}>
                    <div className="grow">
                      <span className="title">{tripwire}</span> <Restrained subject={subject} />
                      <p className="muted">
                        <Linked text={why} /> · <Time at={at} />
                      </p>
                    </div>
                    <Badge tone="warn">{action.replace("_", " ")}</Badge>
                  </li>
                )}
              </ExpandableList>
            </Panel>
          </div>
        )}
      </Loaded>
    </Section>
  );
}
