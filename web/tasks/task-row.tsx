import { Linked } from "../ui/links.tsx";
import { ProgressLine } from "../ui/progress.tsx";
import { PullRequestState } from "../ui/pull-request.tsx";
import { OtherTarget } from "../ui/targets.tsx";
import "./tasks.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import type { Task } from "../../src/protocol/nouns/task.ts";
import { counted } from "../../src/protocol/text.ts";
import { usdText } from "../../src/protocol/words/plain.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { LaneLink } from "../ui/links.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { titleOf } from "../ui/visible.tsx";
import { attentionOf, TaskState } from "./task-state.tsx";

function notesOf(task: Task): string {
  const { state, priority, depends_on, cost } = task;
  const notes = [
    priority !== 0 && `priority ${priority}`,
    task.on && "stacked",
    state === "open" && depends_on.length > 0 && `after ${counted(depends_on.length, "other")}`,
    task.parent && "a part",
    cost.usd > 0 && usdText(cost.usd),
  ];
  return notes.filter(Boolean).join(" · ");
}

export function TaskRow({
  task,
  showsLane,
  children,
}: {
  task: Task;
  showsLane?: boolean;
  children?: ReactNode;
}): ReactNode {
  const { repo } = useRepo();
  return (
    <li className="task-row">
      {children}
      <span className="task-state">
        <TaskState task={task} />
      </span>
      <span className="grow row">
        <Link className="title" href={paths.ask(repo, task.id)}>
          {titleOf(task.description)}
        </Link>
        {task.attention && (
          <small className="muted">
            <Linked text={attentionOf(task)} />
          </small>
        )}
        <small className="muted">{notesOf(task)}</small>
        {task.progress && <ProgressLine of={task.progress} />}
      </span>
      {task.pull_request?.state === "open" && (
        <small className="muted">
          <PullRequestState pull={task.pull_request} />
        </small>
      )}
      <OtherTarget target={task.target} />
      {task.holder && <Agent name={task.holder} />}
      {showsLane && task.lane !== ROOT_LANE && !task.parent && <LaneLink lane={task.lane} />}
      <span className="age">
        <Time at={task.at} />
      </span>
    </li>
  );
}
