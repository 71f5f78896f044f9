import { dequal } from "dequal";
import type { ReactNode } from "react";
import { useState } from "react";
import { useLocation } from "wouter";
import type { Input } from "../../src/client/index.ts";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import type { Lane } from "../../src/protocol/nouns/lane.ts";
import { ReviewGate } from "../../src/protocol/nouns/lane.ts";
import { useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { linesOf, PathsField } from "../governance/patterns.tsx";
import { paths } from "../paths.ts";
import { LaneSelect } from "../tasks/lane-select.tsx";
import { agentsNamed } from "../ui/agent-input.tsx";
import { Action } from "../ui/dialog.tsx";
import { useEditConflicts } from "../ui/edit-conflicts.tsx";
import type { Values } from "../ui/form.tsx";
import { Field } from "../ui/form.tsx";
import { TargetSelect, useTargets } from "../ui/targets.tsx";

type Settings = Omit<Input<"lane_update">, "repo" | "lane" | "status" | "was">;

const GATES = {
  per_changeset: "Each change is reviewed",
  end_of_lane: "Changes gather, and are reviewed once at its end",
};

async function settingsOf(repo: string, values: Values): Promise<Settings> {
  return {
    name: values.name,
    objective: values.objective ?? "",
    review_gate: ReviewGate.optional().parse(values.review_gate),
    scope: linesOf(values.scope) ?? [],
    budget: { cap_usd: values.cap_usd ? Number(values.cap_usd) : null },
    coordinators: await agentsNamed(repo, values.coordinators, "coordinators"),
    maintainers: await agentsNamed(repo, values.maintainers, "maintainers"),
  };
}

function LaneFields({ lane }: { lane?: Lane }): ReactNode {
  return (
    <>
      <Field label="Name">
        <input name="name" required defaultValue={lane?.name} />
      </Field>
      <Field label="Objective" hint="every worker in it reads this">
        <textarea name="objective" className="short" defaultValue={lane?.objective} />
      </Field>
      {lane?.id !== ROOT_LANE && (
        <Field label="Review">
          <select name="review_gate" defaultValue={lane?.review_gate}>
            {!lane && <option value="">As the Policy says</option>}
            {Object.entries(GATES).map(([gate, label]) => (
              <option key={gate} value={gate}>
                {label}
              </option>
            ))}
          </select>
        </Field>
      )}
      <PathsField label="Scope" name="scope" as="scope" paths={lane?.scope} />
      <Field label="Budget" hint="in dollars; empty for no cap">
        <input name="cap_usd" type="number" min={0} step="any" defaultValue={lane?.budget?.cap_usd ?? undefined} />
      </Field>
      {lane &&
        lane.id !== ROOT_LANE &&
        (["coordinators", "maintainers"] as const).map((list) => (
          <Field key={list} label={list === "coordinators" ? "Coordinators" : "Maintainers"} hint="with commas between">
            <input name={list} defaultValue={lane[list].join(", ")} autoCapitalize="off" />
          </Field>
        ))}
    </>
  );
}

export function NewLane(): ReactNode {
  const { repo, is } = useRepo();
  const [, navigate] = useLocation();
  const create = useWrite("lane_create");
  const targets = useTargets();

  async function submit(values: Values): Promise<void> {
    const { name = "", objective = "", review_gate, scope, budget } = await settingsOf(repo, values);
    const { origin, target } = values;
    const { id } = await create.mutateAsync({
      repo,
      name,
      objective,
      review_gate,
      scope,
      origin,
      target,
      ...(values.cap_usd && { budget }),
    });
    navigate(paths.lane(repo, id));
  }

  if (!is("contributor")) return null;
  return (
    <Action label="New Lane" action="Open the Lane" primary onSubmit={submit}>
      <LaneFields />
      <Field label="Below" hint="whose HOLD and budget it is under">
        <LaneSelect name="origin" />
      </Field>
      {targets.length > 1 && (
        <Field label="Target" hint="the branch that its work lands on">
          <TargetSelect name="target" names={targets} none="That of the Lane above" />
        </Field>
      )}
    </Action>
  );
}

export function EditLane({ lane }: { lane: Lane }): ReactNode {
  const { repo } = useRepo();
  const update = useWrite("lane_update");
  // The fields show the Lane as it was when the form opened, so that is what they are compared with.
  const [opened, setOpened] = useState(lane);
  const conflicts = useEditConflicts(lane);

  function open(): void {
    setOpened(lane);
    conflicts.forget();
  }

  async function submit(values: Values): Promise<void> {
    const { name, objective, review_gate, scope, coordinators, maintainers } = opened;
    const was = { name, objective, review_gate, scope, coordinators, maintainers, budget: opened.budget };
    const before: Settings = {
      ...was,
      objective: objective.trim(),
      budget: { cap_usd: opened.budget?.cap_usd ?? null },
    };
    const changed = Object.entries(await settingsOf(repo, values)).filter(
      ([key, value]) => (key === "budget" || key in values) && !dequal(value, before[key as keyof Settings]),
    );
    if (changed.length === 0) return;
    const changes = Object.fromEntries(changed);
    await conflicts.save(was, changes, (was) => update.mutateAsync({ repo, lane: lane.id, ...changes, was }));
  }

  return (
    <Action label="Edit" title="Edit the Lane" action="Save" onOpen={open} onSubmit={submit}>
      <LaneFields lane={opened} />
      {conflicts.notice}
    </Action>
  );
}
