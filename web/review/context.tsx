import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Changeset } from "../../src/client/index.ts";
import { checkNamesFor, differencesText } from "../../src/protocol/nouns/checks.ts";
import { EVERY_TOPIC, ROOT_TOPIC, trustIn } from "../../src/protocol/nouns/trust.ts";
import { knownFailures } from "../../src/protocol/rules/known-failures.ts";
import { knownFailureLine } from "../../src/protocol/words/checks.ts";
import { taskEditLine } from "../../src/protocol/words/review.ts";
import { useList, useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Terminal } from "../tasks/output.tsx";
import { Badge } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { ChangesetLink, Linked } from "../ui/links.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Facts, Panel } from "../ui/page.tsx";
import { Loaded, Rows } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { Prose, visible } from "../ui/visible.tsx";
import type { LineComment } from "./drafts.ts";

interface Props {
  changeset: Changeset;
}

export function TaskPanel({ task }: { task: string }): ReactNode {
  const { repo } = useRepo();
  return (
    <Panel title="Task" actions={<Link href={paths.ask(repo, task)}>Open the task</Link>}>
      <Loaded read={useRead("task_get", { repo, task })}>{({ description }) => <Markdown text={description} />}</Loaded>
    </Panel>
  );
}

export function TrustPanel({ changeset: { author, topics } }: Props): ReactNode {
  const { repo } = useRepo();
  return (
    <Panel title="The author's Trust" actions={<Link href={paths.trust(repo, author)}>Its record</Link>}>
      <Loaded read={useRead("trust_get", { repo, agent: author })}>
        {({ by_topic, stopped }) => {
          const scores = new Map(Object.entries(by_topic));
          const facts = topics.map((topic) => [
            topic === ROOT_TOPIC ? "Root files" : visible(topic),
            (scores.get(topic) ?? scores.get(EVERY_TOPIC) ?? trustIn(undefined, topic)).toFixed(2),
          ]);
          return (
            <>
              {stopped && <Badge tone="bad">stopped</Badge>}
              <Facts facts={Object.fromEntries(facts)} />
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}

/** Goes right below the verdicts, so that nobody approves without having seen it. */
export function KnownFailures({ changeset }: Props): ReactNode {
  return knownFailures(changeset).map((failure) => (
    <section
      key={`${failure.changeset} ${failure.found_by} ${failure.check}`}
      className="notice known-failure"
      data-tone="bad"
      aria-label="A known failure"
    >
      <strong>
        <Linked text={knownFailureLine(failure)} />
      </strong>
      {failure.differences && <p className="verbatim">{differencesText(failure.differences)}</p>}
      {failure.output.trim() && <Terminal label={`Output of ${failure.check}`} text={failure.output} />}
    </section>
  ));
}

/** Also right below the verdicts: the change may do what the task no longer asks. */
export function TaskEdited({ changeset: { id, task_edited: edit } }: Props): ReactNode {
  if (!edit) return null;
  return (
    <section className="notice" data-tone="warn" aria-label="The task was edited">
      <p>
        <strong>
          <Linked text={taskEditLine(id, edit)} />
        </strong>{" "}
        <Time at={edit.at} />
      </p>
      <details>
        <summary>What it said before</summary>
        <Markdown text={edit.was} />
      </details>
    </section>
  );
}

export function ChecksPanel({ changeset }: Props): ReactNode {
  const { own_checks, fast_path, write_set, target } = changeset;
  const { repo } = useRepo();
  const { checks = [], failure } = own_checks ?? {};
  const required = useRead("policy_get", { repo, target }).data?.checks;
  const passed = checks.length > 0 ? <Badge tone="good">{checks.join(", ")} passed</Badge> : "Nothing";
  return (
    <Panel title="Checks">
      <Facts
        facts={{
          "Author reports": failure ? <Badge tone="bad">{failure.check} failed</Badge> : passed,
          "Queue runs": required && (checkNamesFor(required, write_set).join(", ") || "No checks"),
          "Fast path": fast_path && `${fast_path.applies ? "Yes" : "No"}, since ${fast_path.why}`,
        }}
      />
    </Panel>
  );
}

export function FindingsPanel({ task }: { task: string }): ReactNode {
  const list = useList("findings_list", { repo: useRepo().repo, task });
  if (!list.error && !list.data?.length) return null;
  return (
    <Panel title="Findings" flush>
      <Rows list={list} empty={null}>
        {({ seq, findings, assumptions, deviations, open_questions }) => (
          <li key={seq}>
            <div className="stack grow">
              {findings.map(({ text, place, evidence }) => (
                <details key={place + text}>
                  <summary>
                    <Prose text={text} /> <code>{visible(place)}</code>
                  </summary>
                  <p className="verbatim muted">
                    <Prose text={evidence} />
                  </p>
                </details>
              ))}
              <div className="verbatim">
                <Facts
                  facts={{
                    Assumed: assumptions.join("\n"),
                    Deviated: deviations.join("\n"),
                    Asks: open_questions.join("\n"),
                  }}
                />
              </div>
            </div>
          </li>
        )}
      </Rows>
    </Panel>
  );
}

export function CommentList({ comments }: { comments: LineComment[] }): ReactNode {
  return comments.map(({ path, line, text }) => (
    <p key={`${path}:${line}:${text}`} className="verbatim">
      <code className="muted">{`${visible(path)}:${line}`}</code> <Prose text={text} />
    </p>
  ));
}

/** The verdicts on a Changeset. `withComments` lists its line comments, for a page that doesn't show them at their lines. */
export function ReviewsPanel({
  changeset: { id, reviews, review_ask },
  title = "Reviews",
  withComments,
}: Props & { title?: string; withComments?: boolean }): ReactNode {
  const { repo } = useRepo();
  const payload = useRead("ask_get", { repo, ask: review_ask }, { enabled: !!review_ask }).data?.answer?.payload;
  if (reviews.length === 0) return null;
  return (
    <Panel
      title={title}
      actions={
        <Link href={paths.changeset(repo, id)} aria-label={`Open: ${title}`}>
          Open
        </Link>
      }
    >
      {reviews.map(({ seq, agent, verdict, reason, model, lazy, carried_from, at }) => (
        <div key={seq}>
          <p className="row">
            {verdict === "approve" ? (
              <Badge tone="good">{lazy ? "no objection" : "approved"}</Badge>
            ) : (
              <Badge tone="bad">{payload?.revise ? "sent back" : "denied"}</Badge>
            )}
            <Agent name={agent} />
            <span className="muted">
              {model} <Time at={at} />
            </span>
          </p>
          {carried_from && (
            <p className="muted">
              <Linked text={`Carried over from ${carried_from}, whose changed lines are the same.`} />
            </p>
          )}
          {reason && <Markdown text={reason} />}
        </div>
      ))}
      {withComments && reviews.some(({ verdict }) => verdict === "deny") && Array.isArray(payload?.comments) && (
        <CommentList comments={payload.comments} />
      )}
    </Panel>
  );
}

/** The changes that a Lane gathered into this one. */
export function PartsPanel({ changeset: { parts } }: Props): ReactNode {
  return (
    parts && (
      <Panel title="Its parts" flush>
        <ExpandableList items={parts}>
          {(part) => (
            <li key={part}>
              <ChangesetLink id={part} />
            </li>
          )}
        </ExpandableList>
      </Panel>
    )
  );
}

const REVISIONS_SHOWN = 5;

export function EarlierReviews({ id, depth = 1 }: { id: string; depth?: number }): ReactNode {
  return (
    <Loaded read={useRead("changeset_get", { repo: useRepo().repo, changeset: id, analyse: false })}>
      {(earlier) => (
        <>
          <ReviewsPanel changeset={earlier} title={depth === 1 ? "Previous revision" : `${depth} revisions ago`} />
          {earlier.revises && depth < REVISIONS_SHOWN && <EarlierReviews id={earlier.revises} depth={depth + 1} />}
        </>
      )}
    </Loaded>
  );
}
