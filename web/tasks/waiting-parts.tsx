import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Task } from "../../src/protocol/nouns/task.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Linked } from "../ui/links.tsx";
import { titleOf } from "../ui/visible.tsx";
import { attentionOf } from "./task-state.tsx";

/** Looks further down only where a task's progress says that a part needs a person. */
function WaitingPart({ id }: { id: string }): ReactNode {
  const { repo } = useRepo();
  const { data: part } = useRead("task_get", { repo, task: id });
  if (part?.parts)
    return part.progress?.needs_attention ? part.parts.map((below) => <WaitingPart key={below} id={below} />) : null;
  return (
    part?.state === "needs_attention" && (
      <p>
        <Link href={paths.ask(repo, id)}>{titleOf(part.description)}</Link>: <Linked text={attentionOf(part)} />
      </p>
    )
  );
}

/** The parts of a task, at any depth, that wait for a person. */
export function WaitingParts({ task: { parts = [], progress } }: { task: Task }): ReactNode {
  if (!progress?.needs_attention) return null;
  return (
    <section className="notice" data-tone="warn" aria-label="Parts that need a person">
      <strong>
        {progress.needs_attention === 1 ? "A part needs" : `${progress.needs_attention} parts need`} a person
      </strong>
      {parts.map((id) => (
        <WaitingPart key={id} id={id} />
      ))}
    </section>
  );
}
