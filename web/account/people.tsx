import { type ReactNode, useState } from "react";
import { client } from "../data/client.ts";
import { useList, useWrite } from "../data/operations.ts";
import { Badge } from "../ui/badge.tsx";
import { useConfirming } from "../ui/confirming.tsx";
import { Action } from "../ui/dialog.tsx";
import { Field } from "../ui/form.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Problem, Rows } from "../ui/states.tsx";
import { Time } from "../ui/text.tsx";
import type { ShowSecret } from "./secret.tsx";
import type { Me } from "./signed-in.tsx";

function Disable({ username, onDone }: { username: string; onDone(ownerless: string[]): void }): ReactNode {
  const disable = useWrite("account_disable");
  return (
    <Action
      label="Disable"
      title={`Disable ${username}?`}
      action="Disable the account"
      danger
      onSubmit={async ({ successor }) => onDone((await disable.mutateAsync({ username, successor })).ownerless)}
    >
      <p>
        Every token, session and claim of theirs and their agents' ends at once. Their Roles give nothing until you
        enable the account again.
      </p>
      <Field label="Successor" hint="becomes an owner of each repo that would have none">
        <input name="successor" type="email" autoComplete="off" />
      </Field>
    </Action>
  );
}

export function Accounts({ me }: { me: Me }): ReactNode {
  const enable = useWrite("account_enable");
  const [left, setLeft] = useState<{ username: string; ownerless: string[] }>();
  return (
    <Panel title="Accounts" flush>
      <Problem error={enable.error} />
      {left && left.ownerless.length > 0 && (
        <p className="notice" data-tone="warn" role="status">
          No owner of {left.ownerless.join(", ")} can sign in now. Name one with{" "}
          <code>zz account disable {left.username} --successor EMAIL</code>
        </p>
      )}
      <Rows list={useList("account_list", {})} empty={<Empty title="No accounts." />}>
        {({ username, admin, disabled_at, disabled_by }) => (
          <li key={username}>
            <div className="grow">
              <div>{username}</div>
              {disabled_at && (
                <div className="muted">
                  disabled <Time at={disabled_at} />
                  {disabled_by === "oidc_allow" && ", when it was taken off --oidc-allow"}
                </div>
              )}
            </div>
            {admin && <Badge tone="busy">admin</Badge>}
            {disabled_at && (
              <button
                type="button"
                onClick={() => enable.mutate({ username }, { onSuccess: () => setLeft(undefined) })}
              >
                Enable
              </button>
            )}
            {!disabled_at && username !== me.username && (
              <Disable username={username} onDone={(ownerless) => setLeft({ username, ownerless })} />
            )}
          </li>
        )}
      </Rows>
    </Panel>
  );
}

export function Invitations({ show }: { show: ShowSecret }): ReactNode {
  const [invite, revoke] = [useWrite("invitation_create"), useWrite("invitation_revoke")];
  const { confirm, box } = useConfirming("Make a link that signs in as that person");
  const action = (
    <Action
      label="Invite"
      title="Invite someone"
      action="Make the link"
      onSubmit={async (values) => {
        const username = values.username?.toLowerCase() ?? "";
        for await (const account of client.list("account_list", { limit: 1_000 }))
          if (account.username === username)
            confirm(
              values,
              "username",
              `${username} has an account. Whoever opens this link is signed in as them, with all their Roles.`,
            );
        const made = await invite.mutateAsync({ username });
        const use = "Send it to them privately: whoever opens it first, within 7 days, is signed in as them.";
        show({ title: `A link for ${made.username}`, use, text: made.url });
      }}
    >
      <Field label="Email">
        <input name="username" type="email" required autoComplete="off" />
      </Field>
      {box}
      <p className="muted">zz sends no mail. Give them Roles in each repo's settings.</p>
    </Action>
  );
  return (
    <Panel title="Invitations" actions={action} flush>
      <Problem error={revoke.error} />
      <Rows list={useList("invitation_list", {})} empty={<Empty title="No open invitations." />}>
        {({ username, expires_at }) => (
          <li key={username}>
            <div className="grow">
              <div>{username}</div>
              <div className="muted">
                expires <Time at={expires_at} />
              </div>
            </div>
            <button type="button" onClick={() => revoke.mutate({ username })}>
              Withdraw
            </button>
          </li>
        )}
      </Rows>
    </Panel>
  );
}
