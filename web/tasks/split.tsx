import type { ReactNode } from "react";
import { useState } from "react";
import type { Task } from "../../src/protocol/nouns/task.ts";
import { MAX_PARTS } from "../../src/protocol/operations/parts.ts";
import { laneIdFor } from "../../src/protocol/rules/lanes.ts";
import { titleOf } from "../../src/protocol/text.ts";
import { useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Action } from "../ui/dialog.tsx";
import type { Values } from "../ui/form.tsx";
import { Field } from "../ui/form.tsx";

function PartFields(): ReactNode {
  const [count, setCount] = useState(2);
  return (
    <>
      {Array.from({ length: count }, (_, index) => (
        <Field key={index} label={`Part ${index + 1}`}>
          <textarea name={`part-${index}`} required={index === 0} rows={2} className="short" />
        </Field>
      ))}
      <div className="row">
        <button type="button" disabled={count === MAX_PARTS} onClick={() => setCount(count + 1)}>
          Add a part
        </button>
        <label>
          <input type="checkbox" name="inOrder" /> Each waits for the one before
        </label>
      </div>
    </>
  );
}

export function Split({ task }: { task: Task }): ReactNode {
  const { repo } = useRepo();
  const decompose = useWrite("ask_decompose");

  function submit({ inOrder, ...fields }: Values): Promise<unknown> {
    const descriptions = Object.values(fields).filter((text) => text !== undefined);
    // A part's Lane is named after its id, which an order needs. So the id is made from the title, as a Lane's would be.
    const ids = descriptions.map((text, index) => `${laneIdFor(titleOf(text))}-${index + 1}`);
    const parts = descriptions.map((description, index) =>
      inOrder ? { description, id: ids[index], after: ids.slice(Math.max(index - 1, 0), index) } : description,
    );
    return decompose.mutateAsync({ repo, ask: task.ask, parts });
  }

  return (
    <Action label="Split" title="Split the task into parts" action="Split it" onSubmit={submit}>
      <p className="muted">Each part is a task in a Lane of its own. This one lands when they all have.</p>
      <PartFields />
    </Action>
  );
}
