import type { ReactNode } from "react";
import type { Ask } from "../../src/protocol/nouns/ask.ts";
import { splitFailureText } from "../../src/protocol/nouns/checks.ts";
import type { Task } from "../../src/protocol/nouns/task.ts";
import { firstLine } from "../../src/protocol/text.ts";
import { attentionText, costText, failedDependencyOf, openQuestion } from "../../src/protocol/words/ask.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";
import { ChangeState, State } from "../ui/badge.tsx";
import { ChangesetLink, CommitLink, LaneLink, Linked } from "../ui/links.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Facts, Page, Panel } from "../ui/page.tsx";
import { ProgressLine } from "../ui/progress.tsx";
import { PullRequestState } from "../ui/pull-request.tsx";
import { withoutCommand } from "../ui/screen-words.ts";
import { Prose, titleOf, visible } from "../ui/visible.tsx";
import { TaskActions } from "./actions.tsx";
import { By, Related, Waits } from "./ask-parts.tsx";
import { Findings } from "./findings.tsx";
import { Output, Terminal } from "./output.tsx";
import { TaskState } from "./task-state.tsx";
import { WaitingParts } from "./waiting-parts.tsx";

function Attention({ task }: { task: Task }): ReactNode {
  const question = openQuestion(task);
  return (
    <div className="notice" data-tone="warn">
      <strong>{question ? "Its worker has a question" : "It needs attention"}</strong>
      <p className="verbatim">
        <Linked
          text={question?.text ?? withoutCommand(attentionText(firstLine(task.attention ?? "")))}
          asWritten={!!question}
        />
      </p>
    </div>
  );
}

function FeedbackText({ kind, text }: Pick<Task["feedback"][number], "kind" | "text">): ReactNode {
  if (kind === "failed_run") return <Terminal label="What failed" text={text} />;
  if (kind === "secret") return <p className="verbatim">{text}</p>;
  if (kind !== "failed_checks") return <Markdown text={text} />;
  // The terminal shows the end of a long output, so what comes before it would be out of sight there.
  const { summary, output } = splitFailureText(text);
  return (
    <>
      <p className="verbatim">
        <Prose text={summary} />
      </p>
      {output && <Terminal label="What failed" text={output} />}
    </>
  );
}

function Feedback({ task }: { task: Task }): ReactNode {
  return (
    <Panel title="Feedback" flush>
      <ul className="rows">
        {task.feedback.map(({ kind, from, at, text, changeset }, index) => (
          <li key={index}>
            <div className="stack grow">
              <p className="row muted">
                <State state={kind} />
                <By agent={from} at={at} />
                {changeset && <ChangesetLink id={changeset} />}
              </p>
              <FeedbackText kind={kind} text={text} />
            </div>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function Details({ task, newest }: { task: Task; newest?: Ask }): ReactNode {
  const { repo } = useRepo();
  const { data: changeset } = useRead(
    "changeset_get",
    { repo, changeset: task.changeset ?? "", analyse: false },
    { enabled: !!task.changeset },
  );
  const facts = {
    Lane: <LaneLink lane={task.lane} />,
    Target: <code>{visible(task.target)}</code>,
    Priority: task.priority,
    Holder: newest?.claim && <By agent={newest.claim.holder} at={newest.claim.at} />,
    "Failed attempts": task.attempts,
    Conflicts: task.conflicts || null,
    Cost: costText(task.cost),
    Changeset: task.changeset && (
      <span className="row">
        <Linked text={task.changeset} /> {changeset && <ChangeState of={changeset} />}
      </span>
    ),
    Draft: task.draft && <Linked text={task.draft} />,
    Commit: task.commit && <CommitLink commit={task.commit} />,
    Cancelled: task.cancelled?.reason,
  };
  return (
    <Panel title="Details">
      <Facts facts={facts} />
    </Panel>
  );
}

export function TaskPage({ task }: { task: Task }): ReactNode {
  const { repo } = useRepo();
  const { data: me } = useMe();
  const { data: newest } = useRead("ask_get", { repo, ask: task.ask });
  const isStuck = !!newest && !!failedDependencyOf(task, newest);
  const isAbandoned =
    task.state === "closed" &&
    (task.cancelled ? !task.cancelled.unblock : newest?.state === "denied" || !!task.changeset);
  const lead = (
    <>
      <TaskState task={task} />
      <code>{task.id}</code>
      <By agent={task.from} at={task.at} />
      {task.pull_request && <PullRequestState pull={task.pull_request} />}
    </>
  );
  return (
    <Page
      title={titleOf(task.description)}
      lead={lead}
      actions={<TaskActions task={task} isAbandoned={isAbandoned} isStuck={isStuck} />}
    >
      {task.attention ? <Attention task={task} /> : newest && <Waits ask={newest} />}
      {task.attention && task.parts && <p className="muted">Open that part to retry it, or to go ahead without it.</p>}
      <WaitingParts task={task} />
      <div className="with-side">
        <div className="stack">
          <Panel title="Task">
            <Markdown text={task.description} />
          </Panel>
          <Related title="Parts" ids={task.parts} actions={task.progress && <ProgressLine of={task.progress} />} />
          {task.feedback.length > 0 && <Feedback task={task} />}
          <Findings task={task.id} />
          {me && <Output ask={task.id} claim={newest?.claim?.id} />}
        </div>
        <div className="stack">
          <Details task={task} newest={newest} />
          <Related title="Part of" ids={task.parent ? [task.parent] : []} />
          <Related title="Built on" ids={task.on ? [task.on] : []} />
          <Related title="Depends on" ids={task.depends_on.filter((id) => id !== task.on)} />
        </div>
      </div>
    </Page>
  );
}
