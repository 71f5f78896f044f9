import type { ReactNode } from "react";
import { useList, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Action } from "../ui/dialog.tsx";
import { Field, type Values } from "../ui/form.tsx";
import { Panel } from "../ui/page.tsx";
import { Rows } from "../ui/states.tsx";
import { Agent } from "../ui/text.tsx";

export function AllowedSecrets(): ReactNode {
  const { repo, is } = useRepo();
  const allowed = useList("secret_list", { repo });
  const [allow, disallow] = [useWrite("secret_allow"), useWrite("secret_disallow")];
  async function add({ fingerprint = "", reason = "" }: Values): Promise<void> {
    await allow.mutateAsync({ repo, fingerprint: fingerprint.trim(), reason });
  }
  async function remove(fingerprint: string): Promise<void> {
    await disallow.mutateAsync({ repo, fingerprint });
  }
  const adding = (
    <Action label="Allow a false alarm" action="Allow it" onSubmit={add}>
      <Field label="Fingerprint" hint="the 16 digits that the refusal gave">
        <input name="fingerprint" required autoComplete="off" autoCapitalize="off" />
      </Field>
      <Field label="Why it is no secret">
        <input name="reason" required />
      </Field>
    </Action>
  );
  const none = <p className="muted">A change that adds a secret goes back. No false alarm is allowed.</p>;
  return (
    <Panel title="Secrets" actions={is("maintainer") && adding} flush>
      <Rows list={allowed} empty={none}>
        {({ fingerprint, reason, by }) => (
          <li key={fingerprint}>
            <span className="grow">
              <code>{fingerprint}</code> {reason}
            </span>
            <Agent name={by} />
            {is("maintainer") && (
              <Action
                label="Disallow"
                title={`Disallow ${fingerprint}`}
                action="Disallow it"
                onSubmit={() => remove(fingerprint)}
              >
                <p>A change that adds it will go back again. What has landed stays.</p>
              </Action>
            )}
          </li>
        )}
      </Rows>
    </Panel>
  );
}
