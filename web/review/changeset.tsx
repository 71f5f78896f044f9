import "./review.css";
import { type ReactNode, useState } from "react";
import { Link, Redirect, useParams, useSearch } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Changes } from "../diff/changes.tsx";
import { useKeys } from "../diff/keys.ts";
import { useParameter } from "../diff/query.ts";
import type { Place } from "../diff/rows.ts";
import { bodyOf, subjectOf, visible } from "../diff/visible.tsx";
import { paths } from "../paths.ts";
import { State } from "../ui/badge.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { CommentBox } from "./comment-box.tsx";
import { ChecksPanel, EarlierReviews, FindingsPanel, ReviewsPanel, TaskPanel, TrustPanel } from "./context.tsx";
import { isSamePlace, useDrafts } from "./drafts.ts";
import { useRights } from "./rights.ts";
import { Verdicts } from "./verdicts.tsx";

function Review({ changeset }: { changeset: Output<"changeset_get"> }): ReactNode {
  const { id, head, message, state, author, at, lane, commit, task, revises, last_seen, out_of_scope } = changeset;
  const { repo } = useRepo();
  const rights = useRights(changeset);
  const drafts = useDrafts(id);
  const [wanted, setWanted] = useState<Place>();
  const [full, setFull] = useParameter("full");
  const toggleFull = (): void => setFull(full ? undefined : "1");
  useKeys({ f: !!last_seen && toggleFull });

  function startComment(place: Place): void {
    drafts.write(place, drafts.at(place)?.text ?? "");
    setWanted(place);
  }

  function commentAt(place: Place): ReactNode {
    const comment = drafts.at(place);
    return (
      comment && (
        <CommentBox
          comment={comment}
          drafts={drafts}
          takesFocus={isSamePlace(place, wanted)}
          onFocus={() => setWanted(undefined)}
        />
      )
    );
  }

  const lead = (
    <>
      <State state={state} />
      <Agent name={author} />
      <Time at={at} />
      <code>{id}</code>
      {lane !== ROOT_LANE && <Link href={paths.lane(repo, lane)}>{lane}</Link>}
      {commit && <Link href={paths.commit(repo, commit)}>Landed as {shortCommit(commit)}</Link>}
    </>
  );
  return (
    <Page title={subjectOf(message)} lead={lead} width="full">
      <Verdicts changeset={changeset} rights={rights} drafts={drafts} />
      <div className="with-side">
        <aside className="stack beside-diff" aria-label="About this change">
          {task && <TaskPanel task={task} />}
          <ReviewsPanel changeset={changeset} />
          {revises && <EarlierReviews id={revises} />}
          {task && <FindingsPanel task={task} />}
          <ChecksPanel changeset={changeset} />
          <TrustPanel changeset={changeset} />
        </aside>
        <div className="stack">
          {bodyOf(message) && <p className="panel panel-body verbatim">{bodyOf(message)}</p>}
          {out_of_scope.length > 0 && (
            <p className="notice" data-tone="warn">
              Outside the scope of the Lane {lane}: {out_of_scope.map(visible).join(", ")}
            </p>
          )}
          {!!changeset.reported?.length && (
            <p className="notice" data-tone="bad">
              <Link href={paths.governance(repo, "reports")}>A report keeps this from landing.</Link>
            </p>
          )}
          {last_seen && (
            <div className="notice" data-tone="busy">
              <p>{full ? "This is the whole change." : `This is only what changed since you reviewed ${last_seen}.`}</p>
              <button type="button" onClick={toggleFull}>
                {full ? "Show what changed since your review" : "Show the whole change"}
              </button>
            </div>
          )}
          <Changes
            of={{ changeset: id, since: (!full && last_seen) || undefined }}
            head={head}
            outOfScope={out_of_scope}
            onComment={rights.refuse ? startComment : undefined}
            below={commentAt}
          />
        </div>
      </div>
    </Page>
  );
}

export function ChangesetPage(): ReactNode {
  const { repo } = useRepo();
  const { id = "" } = useParams();
  const search = useSearch();
  const read = useRead("changeset_get", { repo, changeset: id, analyse: false });
  const found = read.data;
  if (!found)
    return (
      <Page title="Changeset">
        <Loaded read={read}>{() => null}</Loaded>
      </Page>
    );
  // A task's id names its newest Changeset, which must not change under a reviewer.
  if (found.id !== id) return <Redirect replace href={paths.changeset(repo, found.id) + (search && `?${search}`)} />;
  return <Review key={id} changeset={found} />;
}
