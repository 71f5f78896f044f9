import { type ChangeEvent, type ReactNode, useState } from "react";
import { useSearchParams } from "wouter";
import type { Input } from "../../src/client/index.ts";
import type { Incident } from "../../src/protocol/operations/governance.ts";
import { incidentStart } from "../../src/protocol/since.ts";
import { client } from "../data/client.ts";
import { useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { LaneSelect } from "../tasks/lane-select.tsx";
import { AgentInput, agentNamed } from "../ui/agent-input.tsx";
import { Badge } from "../ui/badge.tsx";
import { Field, Form } from "../ui/form.tsx";
import { LaneLink } from "../ui/links.tsx";
import { Facts, Panel } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { Effects, hasEffect } from "./effects.tsx";
import { OpenIncidents } from "./open-incidents.tsx";
import { Section } from "./section.tsx";

const ORDERS = {
  runbook: { button: "Run the runbook", label: "The runbook: STOP, DROP and ROLL" },
  stop: { button: "STOP", label: "STOP: refuse its further writes" },
  drop: { button: "DROP", label: "DROP: end its claims and unlanded changes" },
  roll: { button: "ROLL", label: "ROLL: revert its landed commits" },
};

interface Fields {
  order: keyof typeof ORDERS;
  about: "agent" | "lane";
  name: string;
  reason: string;
  since: string;
}

interface Outcome {
  /**
   * The form's values for this dry run. The result is shown only while the form holds this same object, so any edit
   * hides it.
   */
  fields: Fields;
  input: Input<"runbook">;
  incident: Incident;
}

function reverts({ order }: Fields): boolean {
  return order === "roll" || order === "runbook";
}

function Result({ outcome, onDone }: { outcome: Outcome; onDone(outcome: Outcome): void }): ReactNode {
  const { fields, input, incident } = outcome;
  const act = useWrite(fields.order);
  if (!incident.dry_run)
    return (
      <Panel title="What was done" flush>
        <Effects incident={incident} />
      </Panel>
    );
  return (
    <Panel title="What would be done" actions={<Badge tone="busy">dry run</Badge>} flush>
      <Effects incident={incident} />
      {hasEffect(incident) && (
        <div className="panel-body">
          <Form
            action={ORDERS[fields.order].button}
            danger
            onSubmit={async () => onDone({ ...outcome, incident: await act.mutateAsync(input) })}
          >
            <Facts
              facts={{
                Agent: input.agent,
                Lane: input.lane && <LaneLink lane={input.lane} />,
                Since: input.since?.includes(":") ? new Date(input.since).toLocaleString() : input.since,
                Reason: input.reason,
              }}
            />
          </Form>
        </div>
      )}
    </Panel>
  );
}

function OrderForm(): ReactNode {
  const { repo } = useRepo();
  const [query] = useSearchParams();
  const [fields, setFields] = useState<Fields>({
    order: "runbook",
    about: query.has("lane") ? "lane" : "agent",
    name: query.get("lane") ?? query.get("agent") ?? "",
    reason: "",
    since: "",
  });
  const [outcome, setOutcome] = useState<Outcome>();

  function bound(key: keyof Fields): { value: string; onChange(event: ChangeEvent<{ value: string }>): void } {
    return { value: fields[key], onChange: ({ target }) => setFields({ ...fields, [key]: target.value }) };
  }
  async function preview(): Promise<void> {
    setOutcome(undefined);
    // An age becomes a fixed time, so that the real order covers the same period as its dry run.
    const since = (reverts(fields) && incidentStart(fields.since.trim(), Date.now())) || undefined;
    const name = await agentNamed(repo, fields.name.trim(), fields.about);
    const input = { repo, [fields.about]: name, reason: fields.reason, since };
    setOutcome({ fields, input, incident: await client.call(fields.order, { ...input, dry_run: true }) });
  }
  return (
    <div className="columns">
      <Panel title="The order">
        <Form action="Show the dry run" keep onSubmit={preview}>
          <Field label="What to do">
            <select {...bound("order")}>
              {Object.entries(ORDERS).map(([order, { label }]) => (
                <option key={order} value={order}>
                  {label}
                </option>
              ))}
            </select>
          </Field>
          <Field label="To">
            <select
              value={fields.about}
              onChange={({ target }) => setFields({ ...fields, about: target.value as Fields["about"], name: "" })}
            >
              <option value="agent">An Agent, or an account with its agents</option>
              <option value="lane">A Lane, with its descendants</option>
            </select>
          </Field>
          <Field label="Name" of={fields.about}>
            {fields.about === "agent" ? (
              <AgentInput {...bound("name")} required />
            ) : (
              <LaneSelect {...bound("name")} required none="Choose a Lane" />
            )}
          </Field>
          {reverts(fields) && (
            <Field
              label="Since"
              of="since"
              hint="a commit, a date, a time, or an age such as 2h or 1w; empty for all of its work"
            >
              <input {...bound("since")} autoCapitalize="off" />
            </Field>
          )}
          <Field label="Reason">
            <input {...bound("reason")} required />
          </Field>
        </Form>
      </Panel>
      {outcome && (outcome.fields === fields || !outcome.incident.dry_run) ? (
        <Result outcome={outcome} onDone={setOutcome} />
      ) : (
        <div className="panel">
          <Empty title="The dry run shows here.">Nothing happens until you have seen it, and confirmed.</Empty>
        </div>
      )}
    </div>
  );
}

export function Incidents(): ReactNode {
  return (
    <Section title="Incidents" lead="Stop an Agent or a Lane, and undo its work.">
      <OpenIncidents />
      {useRepo().is("owner") ? (
        <OrderForm />
      ) : (
        <Empty title="Only an owner can STOP, DROP or ROLL.">File a report.</Empty>
      )}
    </Section>
  );
}
