import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { counted, startOf } from "../../src/protocol/text.ts";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useSettled } from "../data/settled.ts";
import { paths } from "../paths.ts";
import { By } from "../tasks/ask-parts.tsx";
import { LaneLink } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { bodyOf, subjectOf, titleOf, visible } from "../ui/visible.tsx";
import { MergedViaBadge } from "./commits.tsx";
import { rungPathOf } from "./names.ts";

type Why = Output<"ladder_why">;
type Change = Why["changes"][number];

const EXCERPT_CHARACTERS = 280;

function Step({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <li>
      <h3 className="muted">{title}</h3>
      {children}
    </li>
  );
}

function TaskStep({ task: { id, from, description, feedback } }: { task: NonNullable<Change["task"]> }): ReactNode {
  const rest = bodyOf(description);
  const setbacks = feedback.filter(({ kind }) => kind !== "note").length;
  return (
    <Step title="Task">
      <Link href={paths.ask(useRepo().repo, id)}>{titleOf(description)}</Link>
      {rest && (
        <p>
          {startOf(rest, EXCERPT_CHARACTERS)}
          {rest.length > EXCERPT_CHARACTERS && "…"}
        </p>
      )}
      <p className="muted">
        Posted by <Agent name={from} />
        {setbacks > 0 && `, and tried again ${counted(setbacks, "time")}`}
      </p>
    </Step>
  );
}

function ReviewStep({
  changeset,
  decision,
  parts,
}: Pick<Change, "decision" | "parts"> & { changeset: NonNullable<Change["changeset"]> }): ReactNode {
  const approvals = changeset.reviews.filter(({ verdict }) => verdict === "approve");
  return (
    <Step title="Review">
      <Link href={paths.changeset(useRepo().repo, changeset.id)}>{parts ? "The Lane's one review" : "Its review"}</Link>
      {parts && decision && (
        <p className="muted">
          Of all that <LaneLink lane={decision.lane} /> had gathered
        </p>
      )}
      {approvals.map(({ seq, agent, reason, lazy }) => (
        <p key={seq}>
          {lazy ? (
            "Nobody objected in time."
          ) : (
            <>
              Approved by <Agent name={agent} />
            </>
          )}
          {reason && `: ${titleOf(reason)}`}
        </p>
      ))}
      {decision && (
        <p className="row muted">
          <MergedViaBadge decision={decision} />
          {decision.checks.length > 0 ? `passed ${decision.checks.join(", ")}` : "no checks ran"}
        </p>
      )}
    </Step>
  );
}

function Story({ line, changes: [change] }: Why): ReactNode {
  const { repo } = useRepo();
  if (!change) return null;
  const { commit, message, author, at, summary, decision, changeset, parts, task } = change;
  const made = parts?.at(-1) ?? changeset;
  const previous = line?.previous;
  return (
    <ol className="line-story">
      {task && <TaskStep task={task} />}
      {made && (
        <Step title="Run">
          <p>
            <By agent={made.author} at={made.at} />
          </p>
          <p className="row">
            {task && <Link href={paths.run(repo, task.id, made.at)}>See the run</Link>}
            {made !== changeset && <Link href={paths.changeset(repo, made.id)}>Its part of the Lane's change</Link>}
          </p>
        </Step>
      )}
      {changeset && <ReviewStep changeset={changeset} decision={decision} parts={parts} />}
      <Step title="Commit">
        <Link href={paths.commit(repo, commit)}>{subjectOf(message)}</Link>
        {summary && <p>{titleOf(summary)}</p>}
        <p className="muted">
          <code>{shortCommit(commit)}</code> · {visible(author)} · <Time at={at} />
        </p>
        {!changeset &&
          (decision ? (
            <MergedViaBadge decision={decision} />
          ) : (
            <p className="muted">It did not land through zz, so it has no task or review.</p>
          ))}
        {previous && (
          <p>
            <Link
              href={paths.code(repo, {
                path: previous.path,
                ref: previous.commit,
                lines: [previous.line, previous.line],
              })}
            >
              The file before this
            </Link>
          </p>
        )}
      </Step>
    </ol>
  );
}

/** Why a line is there: the task that asked for it, the run that wrote it, its review and its commit. */
export function LineStory({ path, commit, line }: { path: string; commit: string; line: number }): ReactNode {
  const settled = useSettled(line);
  const read = useRead(
    "ladder_why",
    { repo: useRepo().repo, path: rungPathOf(path), commit, line: settled },
    { fixed: true },
  );
  return (
    <Panel title={`Why line ${settled} is there`}>
      <Loaded read={read}>{(why) => <Story {...why} />}</Loaded>
    </Panel>
  );
}
