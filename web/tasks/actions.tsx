import { type ReactNode, useState } from "react";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import { isFinished, type Task } from "../../src/protocol/nouns/task.ts";
import { openQuestion } from "../../src/protocol/words/ask.ts";
import { useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Action } from "../ui/dialog.tsx";
import { useEditConflicts } from "../ui/edit-conflicts.tsx";
import { Field, type Values } from "../ui/form.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { TargetSelect, useTargets } from "../ui/targets.tsx";
import { toast } from "../ui/toast.tsx";
import { titleOf } from "../ui/visible.tsx";
import { LaneSelect } from "./lane-select.tsx";
import { useRights } from "./rights.ts";
import { Split } from "./split.tsx";
import { TaskPicker } from "./task-picker.tsx";

function fieldsOf({
  description = "",
  priority,
  depends_on: chosen,
  target,
}: Values): Pick<Task, "description" | "priority" | "depends_on"> & { target?: string } {
  const depends_on = chosen?.split(" ") ?? [];
  return { description, priority: Number(priority ?? 0), depends_on, ...(target && { target }) };
}

function TaskFields({ task }: { task?: Task }): ReactNode {
  const targets = useTargets();
  return (
    <>
      <Field label="Description">
        <textarea
          name="description"
          required
          rows={7}
          defaultValue={task?.description}
          placeholder="The first line is its title. Markdown works."
        />
      </Field>
      <Field label="Priority" hint="higher goes first">
        <input name="priority" type="number" defaultValue={task?.priority ?? 0} />
      </Field>
      <TaskPicker label="Depends on" name="depends_on" initial={task?.depends_on} except={task?.id} />
      {(targets.length > 1 || (task && !targets.includes(task.target))) && (
        <Field label="Target" hint="the branch that it lands on">
          <TargetSelect
            name="target"
            names={targets}
            none={task ? undefined : "The Lane's"}
            defaultValue={task?.target}
          />
        </Field>
      )}
    </>
  );
}

export function NewTask({ lane = ROOT_LANE }: { lane?: string }): ReactNode {
  const { repo, is } = useRepo();
  const post = useWrite("ask_post");
  async function submit(values: Values): Promise<void> {
    const { description, ...rest } = fieldsOf(values);
    const payload = { description, ...(values.decompose && { decompose: true }) };
    await post.mutateAsync({ repo, kind: "work", lane: values.lane, on: values.on, payload, ...rest });
    toast(`Posted: ${titleOf(description)}`);
  }
  if (!is("contributor")) return null;
  return (
    <Action label="New task" action="Post" primary onSubmit={submit}>
      <TaskFields />
      <TaskPicker label="Build on" hint="this one starts as soon as that is submitted" name="on" single />
      <Field label="Lane">
        <LaneSelect name="lane" defaultValue={lane} />
      </Field>
      <label>
        <input type="checkbox" name="decompose" /> Decompose it: its worker splits it into parts
      </label>
    </Action>
  );
}

function Edit({ task }: { task: Task }): ReactNode {
  const { repo } = useRepo();
  const edit = useWrite("ask_edit");
  // The fields show the task as it was when the form opened, so that is what they are compared with.
  const [opened, setOpened] = useState(task);
  const conflicts = useEditConflicts(task);
  function open(): void {
    setOpened(task);
    conflicts.forget();
  }
  async function submit(values: Values): Promise<void> {
    // The form trims its text. Trim the original too, so that an unchanged description is not sent as an edit, which
    // would end a run.
    const before = { ...opened, description: opened.description.replace(/\r\n?/g, "\n").trim() };
    const changed = Object.entries(fieldsOf(values)).filter(
      ([name, value]) => String(value) !== String(before[name as keyof Task]),
    );
    if (changed.length === 0) return;
    const changes = Object.fromEntries(changed);
    const { description, priority, depends_on, target } = opened;
    await conflicts.save({ description, priority, depends_on, target }, changes, (was) =>
      edit.mutateAsync({ repo, ask: task.id, ...changes, was }),
    );
  }
  return (
    <Action label="Edit" title="Edit the task" action="Save" onOpen={open} onSubmit={submit}>
      <TaskFields task={opened} />
      {task.holder && <p className="muted">New text, or a new wait, ends the run that is under way.</p>}
      {conflicts.notice}
    </Action>
  );
}

function Retry({ task }: { task: Task }): ReactNode {
  const { repo } = useRepo();
  const retry = useWrite("ask_retry");
  const question = openQuestion(task);
  return (
    <Action
      label={question ? "Reply" : "Retry"}
      action={question ? "Send" : "Offer it again"}
      primary={task.state === "needs_attention"}
      onSubmit={({ note }) => retry.mutateAsync({ repo, ask: task.id, note })}
    >
      {question && <Markdown text={question.text} />}
      <Field label={question ? "Your reply" : "Note"} hint="the next worker reads it">
        <textarea name="note" required={!!question} />
      </Field>
    </Action>
  );
}

function Cancel({ task }: { task: Task }): ReactNode {
  const { repo } = useRepo();
  const cancel = useWrite("ask_cancel");
  const isClosed = task.state === "closed";
  return (
    <Action
      label={isClosed ? "Unblock dependents" : "Cancel task"}
      action={isClosed ? "Unblock" : "Cancel it"}
      danger
      onSubmit={({ reason, unblock }) => cancel.mutateAsync({ repo, ask: task.id, reason, unblock: !!unblock })}
    >
      <Field label="Reason">
        <input name="reason" defaultValue={task.cancelled?.reason} />
      </Field>
      <label>
        <input type="checkbox" name="unblock" defaultChecked={isClosed} required={isClosed} /> Let the tasks that depend
        on it go ahead without it
      </label>
    </Action>
  );
}

interface Props {
  task: Task;
  /** It was closed with no result, so what depends on it is stuck. */
  isAbandoned: boolean;
  /** It is stuck behind such a task, and no retry of its own helps. */
  isStuck: boolean;
}

export function TaskActions({ task, isAbandoned, isStuck }: Props): ReactNode {
  const { is } = useRepo();
  const rights = useRights(task.lane);
  if (!is("contributor") || !(rights.coordinates || rights.mayActAs(task.from))) return null;
  return (
    <>
      {(isAbandoned || (task.state === "needs_attention" && !isStuck && !task.parts)) && <Retry task={task} />}
      {!isFinished(task) && !task.parts && <Edit task={task} />}
      {task.state === "open" && !task.changeset && <Split task={task} />}
      {(isAbandoned || !isFinished(task)) && <Cancel task={task} />}
    </>
  );
}
