import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Changeset } from "../../src/protocol/nouns/changeset.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { By } from "../tasks/ask-parts.tsx";
import { Linked } from "../ui/links.tsx";
import { Markdown } from "../ui/markdown.tsx";

function headingOf({ state, sent_back }: Changeset): string | undefined {
  if (state === "denied") return sent_back ? "It was sent back for a revision." : "It was denied.";
  if (state === "failed_checks") return "The merge queue sent it back, since a check failed.";
  if (state === "conflicted") return "The merge queue sent it back, since it conflicts with what has landed.";
  return state === "vetoed" || state === "dropped" ? `It was ${state}.` : undefined;
}

/** Says why a change has ended without landing, and what came of it. A failed check's output follows it on the page. */
export function SentBack({ changeset }: { changeset: Changeset }): ReactNode {
  const { repo } = useRepo();
  const { state, submit_ask, revised_by, task } = changeset;
  const heading = headingOf(changeset);
  const answer = useRead("ask_get", { repo, ask: submit_ask }, { enabled: !!heading && !!submit_ask }).data?.answer;
  if (!heading) return null;
  // The queue answers in the name of whoever approved the change, who had no part in sending it back.
  const isByQueue = state === "failed_checks" || state === "conflicted";
  const reason = answer?.payload.reason;
  return (
    <section className="notice" data-tone="warn" aria-label="Why it ended">
      <p className="row">
        <strong>{heading}</strong>
        {answer && !isByQueue && (
          <span className="muted">
            <By agent={answer.from} at={answer.at} />
          </span>
        )}
      </p>
      {typeof reason === "string" && state === "conflicted" && (
        <p className="verbatim">
          <Linked text={reason} />
        </p>
      )}
      {typeof reason === "string" && !isByQueue && <Markdown text={reason} />}
      {revised_by ? (
        <Link className="button" href={paths.changeset(repo, revised_by)}>
          Go to its revision
        </Link>
      ) : (
        task && (
          <p>
            It has no revision. <Link href={paths.ask(repo, task)}>See how its task stands</Link>
          </p>
        )
      )}
    </section>
  );
}
