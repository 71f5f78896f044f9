import type { ReactNode } from "react";
import { Link } from "wouter";
import type { CommentThread } from "../../src/protocol/nouns/changeset.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { By } from "../tasks/ask-parts.tsx";
import { Badge } from "../ui/badge.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Visible } from "../ui/visible.tsx";

interface Props {
  thread: CommentThread;
  /** The revision that is being shown. */
  shown: string;
  onReply?: () => void;
}

/** The comments on one line, from every revision so far. */
export function LineThread({ thread: { path, line, comments }, shown, onReply }: Props): ReactNode {
  const { repo } = useRepo();
  return (
    <section className="thread stack" aria-label={`Comments on ${path}${line ? `:${line}` : ""}`}>
      {comments.map(({ from, at, text, changeset, was }, index) => (
        <div key={index}>
          <p className="row muted">
            <By agent={from} at={at} />
            {changeset !== shown && <Link href={paths.changeset(repo, changeset)}>on an earlier revision</Link>}
            {changeset !== shown && (
              <Badge tone={was === undefined ? "warn" : "good"}>
                {was === undefined ? "line unchanged" : "line changed since"}
              </Badge>
            )}
          </p>
          {was?.trim() && (
            <pre className="verbatim">
              <Visible text={was} />
            </pre>
          )}
          <Markdown text={text} />
        </div>
      ))}
      {onReply && (
        <div>
          <button type="button" onClick={onReply}>
            Reply
          </button>
        </div>
      )}
    </section>
  );
}

/** A thread, or an unsent comment, whose line the diff doesn't have. */
export function OutsideDiff({
  path,
  line,
  children,
}: {
  path: string;
  line: number | null;
  children: ReactNode;
}): ReactNode {
  return (
    <>
      <p className="diff-hunk">
        <Visible text={path} />
        {line ? `, line ${line}, which this diff doesn't show` : ", which this revision doesn't have"}
      </p>
      {children}
    </>
  );
}
