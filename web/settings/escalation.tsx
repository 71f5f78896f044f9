import { dequal } from "dequal";
import { type ReactNode, useState } from "react";
import { AgentName } from "../../src/protocol/names.ts";
import type { Policy } from "../../src/protocol/nouns/policy.ts";
import { quote } from "../../src/protocol/refusal.ts";
import { useRepo } from "../data/repo.ts";
import { Matches } from "../governance/patterns.tsx";
import { agentsNamed } from "../ui/agent-input.tsx";
import { Action } from "../ui/dialog.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { FieldError } from "../ui/field-errors.ts";
import { Field, type Values } from "../ui/form.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { visible } from "../ui/visible.tsx";
import { usePolicyList } from "./policy-list.ts";

type Rule = Policy["escalation"][number];

function demandOf({ require }: Rule): string {
  return `Needs the approval of ${require === "human_review" ? "a person" : require.join(" or ")}.`;
}

function RuleFields({ rule }: { rule?: Rule }): ReactNode {
  const [scope, setScope] = useState(rule?.scope ?? "");
  return (
    <>
      <Field label="Paths" hint="as in .gitignore, such as billing/ or *.sql">
        <input
          name="scope"
          defaultValue={rule?.scope}
          required
          autoCapitalize="off"
          onChange={({ target }) => setScope(target.value.trim())}
        />
      </Field>
      <Matches patterns={scope ? [scope] : []} as="guard" />
      <Field label="Approvers" of="require" hint="addresses, of which one must approve; empty for any person">
        <input
          name="approvers"
          defaultValue={Array.isArray(rule?.require) ? rule.require.join(", ") : undefined}
          autoCapitalize="off"
        />
      </Field>
    </>
  );
}

/** The Policy's `escalation`: the paths that need a person's approval, or a named Agent's. */
export function Escalation(): ReactNode {
  const { repo, is } = useRepo();
  const { policy, change, offer } = usePolicyList("escalation");

  async function save({ scope, approvers }: Values, old?: Rule): Promise<boolean> {
    const named = await agentsNamed(repo, approvers, "approvers");
    const stranger = named.find((name) => !AgentName.safeParse(name).success);
    if (stranger)
      throw new FieldError("approvers", `${quote(stranger)} is not an email address, or an agent such as ada/bot.`);
    const rule = { scope, require: named.length > 0 ? named : "human_review" };
    return change((rules) => (old ? rules.map((each) => (dequal(each, old) ? rule : each)) : [...rules, rule]));
  }

  const remove = (gone: Rule): Promise<boolean> => change((rules) => rules.filter((rule) => !dequal(rule, gone)));
  const adding = (
    <Action label="Add a rule" title="Add an escalation rule" action="Add it" onSubmit={(values) => save(values)}>
      <RuleFields />
    </Action>
  );
  return (
    <Panel title="Escalation" actions={is("owner") && policy.data && adding} flush>
      <Loaded read={policy}>
        {({ escalation }) => (
          <ExpandableList items={escalation} empty={<Empty title="No path needs a special approval." />}>
            {(rule) => (
              <li key={JSON.stringify(rule)}>
                <div className="grow">
                  <p>
                    <code>{visible(rule.scope)}</code> {demandOf(rule)}
                  </p>
                  <Matches patterns={[rule.scope]} as="guard" />
                </div>
                {is("owner") && (
                  <Action
                    label="Edit"
                    title={`Edit the rule for ${rule.scope}`}
                    action="Save"
                    onSubmit={(values) => save(values, rule)}
                  >
                    <RuleFields rule={rule} />
                  </Action>
                )}
                {is("owner") && (
                  <Action
                    label="Remove"
                    title={`Remove the rule for ${rule.scope}`}
                    action="Remove it"
                    danger
                    onSubmit={() => remove(rule)}
                  />
                )}
              </li>
            )}
          </ExpandableList>
        )}
      </Loaded>
      {offer}
    </Panel>
  );
}
