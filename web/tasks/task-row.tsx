import "./tasks.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import type { Task } from "../../src/protocol/nouns/task.ts";
import { counted, titleOf } from "../../src/protocol/text.ts";
import { usdText } from "../../src/protocol/words/plain.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { LaneLink } from "../ui/links.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { attentionOf, TaskState } from "./task-state.tsx";

function notesOf(task: Task): string {
  const { state, priority, depends_on, parts, cost } = task;
  const notes = [
    attentionOf(task),
    priority !== 0 && `priority ${priority}`,
    state === "open" && depends_on.length > 0 && `after ${counted(depends_on.length, "other")}`,
    task.parent && "a part",
    parts && counted(parts.length, "part"),
    cost.usd > 0 && usdText(cost.usd),
  ];
  return notes.filter(Boolean).join(" · ");
}

export function TaskRow({ task, showsLane }: { task: Task; showsLane?: boolean }): ReactNode {
  const { repo } = useRepo();
  return (
    <li className="task-row">
      <span className="task-state">
        <TaskState task={task} />
      </span>
      <span className="grow row">
        <Link className="title" href={paths.ask(repo, task.id)}>
          {titleOf(task.description)}
        </Link>
        <small className="muted">{notesOf(task)}</small>
      </span>
      {task.holder && <Agent name={task.holder} />}
      {showsLane && task.lane !== ROOT_LANE && !task.parent && <LaneLink lane={task.lane} />}
      <span className="age">
        <Time at={task.at} />
      </span>
    </li>
  );
}
