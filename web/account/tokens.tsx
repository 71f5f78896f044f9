import { type ReactNode, useId, useState } from "react";
import { useSearchParams } from "wouter";
import { ROLES, Role } from "../../src/protocol/nouns/role.ts";
import type { Token } from "../../src/protocol/operations/identity.ts";
import { limitsText } from "../../src/protocol/words/token.ts";
import { cache } from "../data/client.ts";
import type { ItemOf } from "../data/operations.ts";
import { useList, useWrite } from "../data/operations.ts";
import { Badge } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { Field } from "../ui/form.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Rows } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import type { Secret, ShowSecret } from "./secret.tsx";
import type { Me } from "./signed-in.tsx";

const DAY_SECONDS = 86_400;
const LIFETIMES_IN_DAYS = [7, 30, 90, 365];
const MANY = { limit: 1_000 };

function secretOf(agent: string, text: string): Secret {
  return { title: `A token for ${agent}`, use: "Use it as ZZ_TOKEN, or as git's password.", text };
}

function endOf({ revoked_at, expires_at }: Token): "revoked" | "expired" | undefined {
  if (revoked_at) return "revoked";
  return expires_at && Date.parse(expires_at) <= Date.now() ? "expired" : undefined;
}

function TokenRow({ token }: { token: ItemOf<"token_list"> }): ReactNode {
  const revoke = useWrite("token_revoke");
  const [name, end] = [token.browser ?? (token.name || "A token with no name"), endOf(token)];
  // The revoked token may be this browser's own session, so check who is signed in afterwards.
  const onSubmit = (): Promise<void> =>
    revoke.mutateAsync({ id: token.id }).then(() => cache.invalidateQueries({ queryKey: ["me"] }));
  return (
    <li>
      <div className="grow">
        <div className="title">
          {name} {token.current && <Badge tone="good">this browser</Badge>}
        </div>
        <div className="muted">
          <Agent name={token.agent} /> · made <Time at={token.created_at} />
          {!end && token.expires_at && (
            <>
              {" "}
              · expires <Time at={token.expires_at} />
            </>
          )}
        </div>
        {limitsText(token) && <div className="muted">{limitsText(token)}</div>}
      </div>
      {end ? (
        <Badge>{end}</Badge>
      ) : (
        <Action label="Revoke" title={`Revoke ${name}?`} action="Revoke the token" danger onSubmit={onSubmit}>
          <p>Whatever uses it is signed out at once. This can't be undone.</p>
        </Action>
      )}
    </li>
  );
}

export function Tokens({ me, show }: { me: Me; show: ShowSecret }): ReactNode {
  const [tokens, agents] = [useList("token_list", MANY), useList("agent_list", MANY)];
  const [readable, reposId] = [useList("repo_list", MANY), useId()];
  const create = useWrite("token_create");
  const [query, setQuery] = useSearchParams();
  const showsEnded = query.get("tokens") === "all";
  const data = tokens.data
    ?.filter((token) => showsEnded || !endOf(token))
    .sort((a, b) => b.created_at.localeCompare(a.created_at));
  const actions = (
    <>
      <button type="button" aria-pressed={showsEnded} onClick={() => setQuery(showsEnded ? {} : { tokens: "all" })}>
        Show ended
      </button>
      <Action
        label="New token"
        action="Make the token"
        onSubmit={async ({ name, agent, days, repos, role }) => {
          const made = await create.mutateAsync({
            name,
            agent,
            ttl_seconds: Number(days) * DAY_SECONDS || undefined,
            repos: repos?.split(/[\s,]+/).filter(Boolean),
            max_role: Role.optional().parse(role),
          });
          show(secretOf(made.agent, made.token));
        }}
      >
        <Field label="Name" hint="what it is for">
          <input name="name" maxLength={200} autoComplete="off" />
        </Field>
        <Field label="Acts as">
          <select name="agent">
            {[me, ...(agents.data ?? [])].map(({ username }) => (
              <option key={username}>{username}</option>
            ))}
          </select>
        </Field>
        <Field label="Only in" hint="slugs with commas between, or empty for all of its repos">
          <input name="repos" list={reposId} autoComplete="off" autoCapitalize="off" />
        </Field>
        <datalist id={reposId}>
          {readable.data?.map(({ slug }) => (
            <option key={slug} value={slug} />
          ))}
        </datalist>
        <Field label="Highest Role">
          <select name="role">
            <option value="">No limit</option>
            {ROLES.map((role) => (
              <option key={role}>{role}</option>
            ))}
          </select>
        </Field>
        <Field label="Expires">
          <select name="days" defaultValue="90">
            {LIFETIMES_IN_DAYS.map((days) => (
              <option key={days} value={days}>
                In {days} days
              </option>
            ))}
            <option value="">Never</option>
          </select>
        </Field>
      </Action>
    </>
  );
  return (
    <Panel title="Tokens" actions={actions} flush>
      <Rows list={{ ...tokens, data } as typeof tokens} empty={<Empty title="No tokens." />}>
        {(token) => <TokenRow key={token.id} token={token} />}
      </Rows>
    </Panel>
  );
}

export function Agents({ show }: { show: ShowSecret }): ReactNode {
  const [create, remove] = [useWrite("agent_create"), useWrite("agent_delete")];
  const [kept, setKept] = useState<string[]>([]);
  const action = (
    <Action
      label="New agent"
      action="Make the agent"
      onSubmit={({ name = "" }) =>
        create.mutateAsync({ name }).then((made) => show(secretOf(made.username, made.token)))
      }
    >
      <Field label="Name" hint="letters, digits, dots, dashes or underscores">
        <input name="name" required autoComplete="off" />
      </Field>
    </Action>
  );
  const empty = <Empty title="No managed agents.">Each has its own tokens and Roles, and answers to you.</Empty>;
  return (
    <Panel title="Managed agents" actions={action} flush>
      {kept.length > 0 && (
        <p className="notice" data-tone="warn" role="status">
          Its grant stays in {kept.join(", ")}, where it is the last owner or its Role takes a vote.
        </p>
      )}
      <Rows list={useList("agent_list", MANY)} empty={empty}>
        {({ username }) => (
          <li key={username}>
            <span className="grow">
              <Agent name={username} />
            </span>
            <Action
              label="Delete"
              title={`Delete ${username}?`}
              action="Delete the agent"
              danger
              onSubmit={async () => setKept((await remove.mutateAsync({ agent: username })).grants_kept)}
            >
              <p>Its tokens, grants and claims end at once. What it did stays in the history.</p>
            </Action>
          </li>
        )}
      </Rows>
    </Panel>
  );
}
