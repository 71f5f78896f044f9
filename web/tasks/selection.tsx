import type { ReactNode } from "react";
import { useState } from "react";
import type { Task } from "../../src/protocol/nouns/task.ts";
import { counted } from "../../src/protocol/text.ts";
import { cache, client } from "../data/client.ts";
import { liveKey } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Action } from "../ui/dialog.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Field } from "../ui/form.tsx";
import { AskLink } from "../ui/links.tsx";
import { screenWords } from "../ui/screen-words.ts";
import { TargetSelect, useTargets } from "../ui/targets.tsx";
import { toast } from "../ui/toast.tsx";

interface Props {
  /** The tasks on the page. */
  shown: Task[];
  /** It may have tasks of other pages too. */
  chosen: Map<string, Task>;
  onChange(chosen: Map<string, Task>): void;
}

/** Acts on several tasks. Each is done on its own, and those that are refused stay chosen, with why. */
export function Selection({ shown, chosen, onChange }: Props): ReactNode {
  const { repo } = useRepo();
  const targets = useTargets();
  const [refused, setRefused] = useState<{ task: Task; why: string }[]>([]);
  const isAll = shown.length > 0 && shown.every(({ id }) => chosen.has(id));
  const some = counted(chosen.size, "task");

  async function each(done: string, act: (which: { repo: string; ask: string }) => Promise<unknown>): Promise<void> {
    const failures = [];
    for (const task of [...chosen.values()].sort((one, other) => one.seq - other.seq))
      try {
        await act({ repo, ask: task.id });
      } catch (error) {
        failures.push({ task, why: screenWords(error as Error).message });
      }
    await cache.invalidateQueries({ queryKey: liveKey(repo) });
    toast(`${done} ${counted(chosen.size - failures.length, "task")}.`);
    setRefused(failures);
    onChange(new Map(failures.map(({ task }) => [task.id, task])));
  }

  function chooseAll(): void {
    setRefused([]);
    onChange(new Map(isAll ? [] : [...chosen, ...shown.map((task) => [task.id, task] as const)]));
  }

  return (
    <div className="row task-selection">
      <label className="grow">
        <input type="checkbox" checked={isAll} onChange={chooseAll} />{" "}
        {chosen.size > 0 ? `${some} chosen` : "Choose all on this page"}
      </label>
      {chosen.size > 0 && (
        <>
          <Action
            label="Set priority"
            title={`Set the priority of ${some}`}
            action="Set it"
            onSubmit={({ priority }) =>
              each("Changed", (which) => client.call("ask_edit", { ...which, priority: Number(priority) }))
            }
          >
            <Field label="Priority" hint="higher goes first">
              <input name="priority" type="number" required />
            </Field>
          </Action>
          {targets.length > 1 && (
            <Action
              label="Set target"
              title={`Set the target of ${some}`}
              action="Set it"
              onSubmit={({ target }) => each("Changed", (which) => client.call("ask_edit", { ...which, target }))}
            >
              <Field label="Target">
                <TargetSelect name="target" names={targets} />
              </Field>
            </Action>
          )}
          <Action
            label="Retry"
            title={`Retry ${some}`}
            action="Offer them again"
            onSubmit={({ note }) => each("Offered again", (which) => client.call("ask_retry", { ...which, note }))}
          >
            <Field label="Note" hint="each next worker reads it">
              <textarea name="note" />
            </Field>
          </Action>
          <Action
            label="Cancel"
            title={`Cancel ${some}`}
            action="Cancel them"
            danger
            onSubmit={({ reason, unblock }) =>
              each("Cancelled", (which) => client.call("ask_cancel", { ...which, reason, unblock: !!unblock }))
            }
          >
            <Field label="Reason">
              <input name="reason" />
            </Field>
            <label>
              <input type="checkbox" name="unblock" /> Let the tasks that depend on them go ahead without them
            </label>
          </Action>
          <button type="button" onClick={() => onChange(new Map())}>
            Choose none
          </button>
        </>
      )}
      {chosen.size > 0 && refused.length > 0 && (
        <div className="notice" data-tone="bad" role="alert">
          <strong>{counted(refused.length, "task")} did not change</strong>
          <ExpandableList items={refused}>
            {({ task, why }) => (
              <li key={task.id}>
                <p>
                  <AskLink id={task.id} />: {why.replace(task.id, "It")}
                </p>
              </li>
            )}
          </ExpandableList>
        </div>
      )}
    </div>
  );
}
