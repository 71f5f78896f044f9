import type { KeyboardEvent, ReactNode } from "react";
import { useId, useState } from "react";
import type { Task } from "../../src/protocol/nouns/task.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useSettled } from "../data/settled.ts";
import { Field } from "../ui/form.tsx";
import { isSubmitShortcut } from "../ui/keys.ts";
import { AskLink } from "../ui/links.tsx";
import { titleOf } from "../ui/visible.tsx";
import { TaskState } from "./task-state.tsx";

const OFFERED = 6;

interface Props {
  label: string;
  hint?: string;
  /** The form's value with this name is the chosen ids, with spaces between. */
  name: string;
  initial?: string[];
  /** A task that is not offered. */
  except?: string;
  /** Choosing a task replaces the last. */
  single?: boolean;
}

/** Chooses tasks by the words of their titles. */
export function TaskPicker({ label, hint, name, initial = [], except, single }: Props): ReactNode {
  const { repo } = useRepo();
  const id = useId();
  const [chosen, setChosen] = useState(initial);
  const [typed, setTyped] = useState("");
  const [at, setAt] = useState(0);
  const query = useSettled(typed.trim());
  const found = useRead(
    "task_list",
    { repo, query, newest_first: true, limit: OFFERED + chosen.length + 1 },
    { enabled: !!query },
  ).data;
  const isCurrent = !!query && query === typed.trim();
  const offered =
    (isCurrent && found?.items.filter((task) => task.id !== except && !chosen.includes(task.id)).slice(0, OFFERED)) ||
    [];

  function choose(task: Task | undefined): void {
    if (!task) return;
    setChosen(single ? [task.id] : [...chosen, task.id]);
    setTyped("");
  }

  function onKeyDown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!typed || isSubmitShortcut(event) || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) setAt(Math.min(Math.max(at + step, 0), offered.length - 1));
    else choose(offered[at]);
  }

  return (
    <div className="field">
      <Field label={label} hint={hint ?? "type some of its title"} of={name}>
        <input
          role="combobox"
          aria-expanded={offered.length > 0}
          aria-controls={id}
          aria-activedescendant={offered[at] && `${id}-${at}`}
          autoComplete="off"
          value={typed}
          // Words that were typed and never chosen must not be dropped in silence.
          ref={(input) => input?.setCustomValidity(typed.trim() ? "Choose a task from the list, or empty this." : "")}
          onChange={({ target }) => {
            setTyped(target.value);
            setAt(0);
          }}
          onKeyDown={onKeyDown}
        />
      </Field>
      <input type="hidden" name={name} value={chosen.join(" ")} />
      <div
        id={id}
        role="listbox"
        aria-label="Matching tasks"
        className="panel task-options"
        hidden={offered.length === 0}
      >
        {offered.map((task, index) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the input above takes the keys
          <div
            key={task.id}
            id={`${id}-${index}`}
            role="option"
            tabIndex={-1}
            className="row"
            aria-selected={index === at}
            onClick={() => choose(task)}
          >
            <span className="grow">{titleOf(task.description)}</span>
            <TaskState task={task} />
          </div>
        ))}
      </div>
      {isCurrent && found && offered.length === 0 && <p className="muted">No other task has those words.</p>}
      {chosen.map((task) => (
        <p key={task} className="row">
          <span className="grow">
            <AskLink id={task} />
          </span>
          <button type="button" onClick={() => setChosen(chosen.filter((other) => other !== task))}>
            Remove
          </button>
        </p>
      ))}
    </div>
  );
}
