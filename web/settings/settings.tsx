import { lazy, type ReactNode, Suspense, useState } from "react";
import { useLocation } from "wouter";
import { roleText } from "../../src/protocol/nouns/role.ts";
import { malformed } from "../../src/protocol/refusal.ts";
import { cache, client } from "../data/client.ts";
import { liveKey, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Action } from "../ui/dialog.tsx";
import { useEditConflicts } from "../ui/edit-conflicts.tsx";
import { Field, Form, type Values } from "../ui/form.tsx";
import { Facts, Panel } from "../ui/page.tsx";
import { Loading } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { AllowedSecrets } from "./allowed-secrets.tsx";
import { useAmending } from "./amend.tsx";
import { Checks } from "./checks.tsx";
import { Escalation } from "./escalation.tsx";
import { Mirror } from "./mirror.tsx";
import { Roles } from "./roles.tsx";
import { Section } from "./section.tsx";
import { Targets } from "./targets.tsx";

function Description(): ReactNode {
  const { repo, description } = useRepo();
  const update = useWrite("repo_update");
  const [typed, setTyped] = useState<{ read: string; text: string }>();
  const conflicts = useEditConflicts({ description });
  async function save(): Promise<void> {
    if (typed && typed.text !== typed.read) {
      const change = { description: typed.text.trim() };
      await conflicts.save({ description: typed.read }, change, (was) => update.mutateAsync({ repo, ...change, was }));
    }
    setTyped(undefined);
    toast("The description is saved.");
  }
  return (
    <Form action="Save" keep onSubmit={save}>
      <Field label="Description">
        <input
          value={typed?.text ?? description}
          onChange={({ target }) => setTyped({ read: typed?.read ?? description, text: target.value })}
        />
      </Field>
      {conflicts.notice}
    </Form>
  );
}

const WHO_READS = {
  public: "Anyone who reaches this server can read the code, the tasks and the whole history.",
  private: "Only those with a Role can see that it exists.",
};

function Visibility(): ReactNode {
  const { visibility, is } = useRepo();
  const { amend, offer } = useAmending();
  const other = visibility === "public" ? "private" : "public";
  const change = (
    <Action
      label={`Make it ${other}…`}
      title={`Make the repo ${other}`}
      action={`Make it ${other}`}
      danger
      onSubmit={() => amend({ kind: "policy", policy: { visibility: other } })}
    >
      <p>{WHO_READS[other]}</p>
    </Action>
  );
  return (
    <Panel title="Visibility" actions={is("owner") && change}>
      <p>
        It is {visibility}. {WHO_READS[visibility]}
      </p>
      {offer}
    </Panel>
  );
}

function Deletion(): ReactNode {
  const { repo, name } = useRepo();
  const [, navigate] = useLocation();
  async function remove({ typed }: Values): Promise<void> {
    if (typed !== name && typed !== repo)
      throw malformed("wrong_name", "That is not this repo's name.", `Type \`${name}\`. Nothing was deleted.`);
    await client.call("repo_delete", { repo });
    // Home must not start from a list that still has the repo.
    cache.removeQueries({ queryKey: liveKey(null) });
    navigate(paths.home);
    cache.removeQueries({ queryKey: liveKey(repo) });
    toast(`${repo} is deleted.`);
  }
  const action = (
    <Action label="Delete…" title={`Delete ${repo}`} action="Delete it for good" danger onSubmit={remove}>
      <Field label={`Type ${name} to confirm`}>
        <input name="typed" required autoComplete="off" autoCapitalize="off" />
      </Field>
    </Action>
  );
  return (
    <Panel title="Delete the repo" actions={action}>
      <p>Its code, history and shards all go. This can't be undone.</p>
    </Panel>
  );
}

export function Settings(): ReactNode {
  const { description, default_branch, clone_url, role, path_roles, is } = useRepo();
  return (
    <Section title="Settings">
      <div className="columns">
        <div className="stack">
          <Panel title="About">
            <Facts
              facts={{
                Description: !is("owner") && description,
                Clone: <code>{clone_url}</code>,
                "Default branch": default_branch,
                "Your Role": role && [role, ...(path_roles?.grants ?? []).map(roleText)].join("; "),
              }}
            />
            {is("owner") && <Description />}
          </Panel>
          <Visibility />
          <Checks />
          <Targets />
          {is("maintainer") && <Mirror />}
        </div>
        <div className="stack">
          <Roles />
          <Escalation />
          <AllowedSecrets />
          {is("owner") && <Deletion />}
        </div>
      </div>
    </Section>
  );
}

// Loaded lazily, since it includes a YAML parser.
const PolicyEditor = lazy(async () => ({ default: (await import("./policy.tsx")).PolicyEditor }));

export function PolicySettings(): ReactNode {
  return (
    <Section title="Policy">
      <Suspense fallback={<Loading />}>
        <PolicyEditor />
      </Suspense>
    </Section>
  );
}
