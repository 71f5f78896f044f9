import type { ReactNode } from "react";
import { Link } from "wouter";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { State } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { AskLink } from "../ui/links.tsx";
import { ProgressLine } from "../ui/progress.tsx";
import { titleOf } from "../ui/visible.tsx";
import { TaskState } from "./task-state.tsx";

function RelatedAsk({ id }: { id: string }): ReactNode {
  const { repo } = useRepo();
  const { data: task, error } = useRead("task_get", { repo, task: id });
  const { data: ask } = useRead("ask_get", { repo, ask: id }, { enabled: !!error });
  return (
    <li>
      <span className="grow">
        {task ? (
          <Link className="title" href={paths.ask(repo, id)}>
            {titleOf(task.description)}
          </Link>
        ) : (
          ask && <AskLink id={id} />
        )}
      </span>
      {task?.progress && <ProgressLine of={task.progress} />}
      {task ? <TaskState task={task} /> : ask && <State state={ask.state} />}
    </li>
  );
}

/** Each row has its own query, which is made again on every entry, so a long list shows its first rows only. */
export function RelatedAsks({ ids }: { ids: string[] }): ReactNode {
  return <ExpandableList items={ids}>{(id) => <RelatedAsk key={id} id={id} />}</ExpandableList>;
}
