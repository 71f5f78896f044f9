import type { ReactNode } from "react";
import { Check, variablesOf } from "../../src/protocol/nouns/policy.ts";
import { parse } from "../../src/protocol/parse.ts";
import { useRepo } from "../data/repo.ts";
import { linesOf, Matches, PathsField } from "../governance/patterns.tsx";
import { Action } from "../ui/dialog.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { FieldError } from "../ui/field-errors.ts";
import type { Values } from "../ui/form.tsx";
import { Field } from "../ui/form.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Prose, visible } from "../ui/visible.tsx";
import { usePolicyList } from "./policy-list.ts";

/** A check's variables, as `NAME=value` or `NAME` on each line. */
function variablesText(check: Check | undefined): string {
  const { given, asked } = variablesOf(check ?? {});
  return [...Object.entries(given).map(([name, value]) => `${name}=${value}`), ...asked].join("\n");
}

function checkOf({ name, run, status, timeout_seconds, paths, env = "" }: Values, old: Check | undefined): Check {
  if (!run && !status) throw new FieldError("run", "Give a command, or else the name of a status below.");
  if (run && status) throw new FieldError("status", "A check has a command or a status, and not both.");
  if (status && env)
    throw new FieldError("env", "Outside CI runs a check that has a status, so zz can't give it variables.");
  const check = {
    name,
    run,
    status,
    timeout_seconds: timeout_seconds && Number(timeout_seconds),
    paths: linesOf(paths),
    // A value may have several lines, which this box can't tell apart. So what was not edited is kept as it is.
    env: env === variablesText(old).trim() ? old?.env : linesOf(env),
  };
  return parse(Check, JSON.parse(JSON.stringify(check)), "The check", "Nothing was changed.");
}

function CheckFields({ check }: { check?: Check }): ReactNode {
  return (
    <>
      <Field label="Name">
        <input name="name" required defaultValue={check?.name} autoCapitalize="off" />
      </Field>
      <Field label="Command" hint="a change lands only if it exits with 0">
        <textarea
          name="run"
          className="short"
          defaultValue={check?.run}
          spellCheck={false}
          autoCapitalize="off"
          placeholder="npm test"
        />
      </Field>
      <Field label="Or a status" hint="that CI reports to the mirror's host">
        <input name="status" defaultValue={check?.status} autoCapitalize="off" />
      </Field>
      <PathsField label="Only if these paths change" name="paths" as="check" paths={check?.paths} />
      <Field label="Time limit" hint="in seconds; optional">
        <input name="timeout_seconds" type="number" step="any" defaultValue={check?.timeout_seconds} />
      </Field>
      <Field label="Variables" hint="NAME=value on each line, or NAME for the runner to give. Every reader sees these">
        <textarea
          name="env"
          className="short"
          defaultValue={variablesText(check)}
          spellCheck={false}
          autoCapitalize="off"
        />
      </Field>
    </>
  );
}

/** The Policy's `checks`, in the order in which they run. */
export function Checks(): ReactNode {
  const { is } = useRepo();
  const { policy, change, offer } = usePolicyList("checks");

  async function save(values: Values, old?: Check): Promise<boolean> {
    const check = checkOf(values, old);
    if (check.name !== old?.name && policy.data?.checks.some(({ name }) => name === check.name))
      throw new FieldError("name", "Another check has that name.");
    return change((checks) =>
      old ? checks.map((each) => (each.name === old.name ? check : each)) : [...checks, check],
    );
  }

  const adding = (
    <Action label="Add a check" action="Add it" onSubmit={(values) => save(values)}>
      <CheckFields />
    </Action>
  );
  return (
    <Panel title="Checks" actions={is("owner") && policy.data && adding} flush>
      <Loaded read={policy}>
        {({ checks }) => (
          <ExpandableList items={checks} empty={<Empty title="Changes land without any check." />}>
            {(check) => (
              <li key={JSON.stringify(check)}>
                <div className="grow">
                  <h3>{visible(check.name)}</h3>
                  <p className="verbatim">
                    <code>
                      <Prose text={check.run ?? `The status ${check.status}`} />
                    </code>
                  </p>
                  {check.paths && <Matches patterns={check.paths} as="check" />}
                </div>
                {is("owner") && (
                  <>
                    <Action
                      label="Edit"
                      title={`Edit the check ${check.name}`}
                      action="Save"
                      onSubmit={(values) => save(values, check)}
                    >
                      <CheckFields check={check} />
                    </Action>
                    <Action
                      label="Remove"
                      title={`Remove the check ${check.name}`}
                      action="Remove it"
                      danger
                      onSubmit={() => change((all) => all.filter(({ name }) => name !== check.name))}
                    />
                  </>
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
