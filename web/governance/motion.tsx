import { assignmentsOf } from "../../src/protocol/words/settings.ts";
import { AgentInput, agentNamed } from "../ui/agent-input.tsx";
import { Value } from "../ui/value.tsx";
import { useGrantee } from "./grantee.ts";
import "./governance.css";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import { ROLES } from "../../src/protocol/nouns/role.ts";
import { type Motion, motionText, THRESHOLDS, Threshold } from "../../src/protocol/nouns/vote.ts";
import { useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Action } from "../ui/dialog.tsx";
import { Field, type Values } from "../ui/form.tsx";
import { optionsOf } from "./parts.tsx";
import { GrantPathsField, grantOf } from "./patterns.tsx";

const KINDS = { question: "A question", role: "Change a Role", replace_owner: "Replace an owner" };

/** Shows what a motion would do if it passed. It is always shown, since the subject is free text and could mislead. */
export function MotionEffect({ motion }: { motion: Motion }): ReactNode {
  if (motion.kind === "question") return null;
  if (motion.kind !== "policy") return <p className="notice verbatim">{motionText(motion)}</p>;
  return (
    <div className="notice">
      {assignmentsOf(motion.policy).map(([key, value]) => (
        <div key={key}>
          <code>{key}</code>: <Value of={value} />
        </div>
      ))}
    </div>
  );
}

/** Opens a vote, with whatever `Terms` gave, and goes to it. */
export function useOpenVote(): (motion: Motion, terms: Values) => Promise<void> {
  const { repo } = useRepo();
  const open = useWrite("vote_open");
  const [, navigate] = useLocation();
  return async (motion, { subject, threshold, deadline }) => {
    const { id } = await open.mutateAsync({
      repo,
      motion,
      subject,
      threshold: Threshold.optional().parse(threshold),
      deadline: deadline && new Date(deadline).toISOString(),
    });
    navigate(paths.vote(repo, id));
  };
}

export function Terms({ needsSubject }: { needsSubject?: boolean }): ReactNode {
  return (
    <>
      <Field label="Subject" hint={needsSubject ? undefined : "optional"}>
        <input name="subject" required={needsSubject} />
      </Field>
      <Field label="Threshold">
        <select name="threshold">
          <option value="">the least that the motion allows</option>
          {optionsOf(THRESHOLDS)}
        </select>
      </Field>
      <Field label="Deadline" hint="by default, in 72 hours">
        <input name="deadline" type="datetime-local" />
      </Field>
    </>
  );
}

function motionOf(values: Values): Motion {
  const { kind, principal = "", successor = "" } = values;
  if (kind === "role") return { kind, principal, ...grantOf(values) };
  return kind === "replace_owner" ? { kind, owner: principal, successor } : { kind: "question" };
}

function MotionFields(): ReactNode {
  const { repo } = useRepo();
  const [kind, setKind] = useState("question");
  return (
    <>
      <Field label="Motion">
        <select name="kind" onChange={({ target }) => setKind(target.value)}>
          {Object.entries(KINDS).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </Field>
      {kind !== "question" && (
        <Field label={kind === "role" ? "Agent" : "Owner"} of="owner">
          <AgentInput name="principal" required />
        </Field>
      )}
      {kind === "role" && (
        <Field label="New Role">
          <select name="role">
            {optionsOf(ROLES)}
            <option value="">none: revoke the grant</option>
          </select>
        </Field>
      )}
      {kind === "role" && <GrantPathsField />}
      {kind === "replace_owner" && (
        <Field label="Successor">
          <AgentInput name="successor" required />
        </Field>
      )}
      <Terms needsSubject={kind === "question"} />
      <p className="muted">
        To move a change of Policy, <Link href={paths.policy(repo)}>edit the Policy</Link>.
      </p>
    </>
  );
}

export function OpenVote(): ReactNode {
  const { repo } = useRepo();
  const open = useOpenVote();
  const grantee = useGrantee();

  async function submit(values: Values): Promise<void> {
    const principal = values.role
      ? await grantee.read(values, "principal")
      : await agentNamed(repo, values.principal ?? "", "principal");
    const successor = values.successor && (await grantee.read(values, "successor"));
    await open(motionOf({ ...values, principal, successor }), values);
  }

  return (
    <Action label="Open a vote" action="Open the vote" primary onSubmit={submit}>
      <MotionFields />
      {grantee.box}
    </Action>
  );
}
