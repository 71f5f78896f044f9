import type { ReactNode } from "react";
import { ROLES } from "../../src/protocol/nouns/role.ts";
import { useList } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useGrantee } from "../governance/grantee.ts";
import { optionsOf } from "../governance/parts.tsx";
import { GrantPathsField, grantOf } from "../governance/patterns.tsx";
import { AgentInput } from "../ui/agent-input.tsx";
import { Badge } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { Field, type Values } from "../ui/form.tsx";
import { Panel } from "../ui/page.tsx";
import { Rows } from "../ui/states.tsx";
import { Agent } from "../ui/text.tsx";
import { visible } from "../ui/visible.tsx";
import { useAmending } from "./amend.tsx";

export function Roles(): ReactNode {
  const { repo, is } = useRepo();
  const grants = useList("role_list", { repo });
  const { amend, offer } = useAmending();
  const grantee = useGrantee();
  const setRole = async (values: Values): Promise<boolean> =>
    amend({ kind: "role", principal: values.principal ?? "", ...grantOf(values) });
  const granting = (
    <Action
      label="Grant a Role"
      action="Grant it"
      onSubmit={async (values) => setRole({ ...values, principal: await grantee.read(values, "principal") })}
    >
      <Field label="Agent" hint="an email address, or the name of one of your agents">
        <AgentInput name="principal" required />
      </Field>
      {grantee.box}
      <Field label="Role">
        <select name="role" defaultValue="contributor">
          {optionsOf(ROLES)}
        </select>
      </Field>
      <GrantPathsField />
    </Action>
  );
  return (
    <Panel title="Roles" actions={is("owner") && granting} flush>
      <Rows list={grants} empty={null}>
        {({ principal, role, paths }) => (
          <li key={principal}>
            <div className="grow">
              <Agent name={principal} />
              {paths && (
                <p className="muted">
                  Only on <code>{paths.map(visible).join(", ")}</code>
                </p>
              )}
            </div>
            <Badge>{role}</Badge>
            {is("owner") && (
              <Action
                label="Change"
                title={`Change the Role of ${principal}`}
                action="Change it"
                onSubmit={(values) => setRole({ ...values, principal })}
              >
                <Field label="Role">
                  <select name="role" defaultValue={role}>
                    {optionsOf(ROLES)}
                    <option value="">none: revoke the grant</option>
                  </select>
                </Field>
                <GrantPathsField paths={paths} />
              </Action>
            )}
          </li>
        )}
      </Rows>
      {offer}
    </Panel>
  );
}
