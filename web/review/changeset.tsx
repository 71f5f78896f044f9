import { ChangeState } from "../ui/badge.tsx";
import { LaneLink } from "../ui/links.tsx";
import { PullRequestState } from "../ui/pull-request.tsx";
import { visible } from "../ui/visible.tsx";
import { useLineComments } from "./comments.tsx";
import { PartsPanel } from "./context.tsx";
import { SentBack } from "./sent-back.tsx";
import { Backport, HeldOrMoved, StackPanel } from "./stack.tsx";
import "./review.css";
import type { ReactNode } from "react";
import { Link, Redirect, useParams, useSearch } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useParameter } from "../data/address.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Changes } from "../diff/changes.tsx";
import { paths } from "../paths.ts";
import { useKeys } from "../ui/keys.ts";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { bodyOf, subjectOf } from "../ui/visible.tsx";
import {
  ChecksPanel,
  EarlierReviews,
  FindingsPanel,
  KnownFailures,
  ReviewsPanel,
  TaskEdited,
  TaskPanel,
  TrustPanel,
} from "./context.tsx";
import { useDrafts } from "./drafts.ts";
import { useRights } from "./rights.ts";
import { Verdicts } from "./verdicts.tsx";
import { OutOfScopePaths, RevisedRevert, WaitsPanel } from "./waits.tsx";

function Review({ changeset }: { changeset: Output<"changeset_get"> }): ReactNode {
  const { id, head, message, author, at, lane, commit, task, revises, last_seen, out_of_scope } = changeset;
  const { repo } = useRepo();
  const rights = useRights(changeset);
  const drafts = useDrafts(id);
  const lineComments = useLineComments(id, drafts, !!rights.refuse);
  const [full, setFull] = useParameter("full");
  const toggleFull = (): void => setFull(full ? undefined : "1");
  useKeys({ f: !!last_seen && toggleFull });

  const lead = (
    <>
      <ChangeState of={changeset} />
      <Agent name={author} />
      <Time at={at} />
      <code>{id}</code>
      <span>
        for <code>{visible(changeset.target)}</code>
      </span>
      {changeset.backports && <Link href={paths.commit(repo, changeset.backports.commit)}>Its original</Link>}
      {lane !== ROOT_LANE && <LaneLink lane={lane} />}
      {changeset.pull_request && <PullRequestState pull={changeset.pull_request} />}
      {commit && <Link href={paths.commit(repo, commit)}>Landed as {shortCommit(commit)}</Link>}
    </>
  );
  return (
    <Page title={subjectOf(message)} lead={lead} actions={<Backport changeset={changeset} />} width="full">
      <Verdicts changeset={changeset} rights={rights} drafts={drafts} />
      <SentBack changeset={changeset} />
      <HeldOrMoved changeset={changeset} />
      <RevisedRevert changeset={changeset} />
      <KnownFailures changeset={changeset} />
      <TaskEdited changeset={changeset} />
      <div className="with-side">
        <aside className="stack beside-diff" aria-label="About this change">
          <WaitsPanel changeset={changeset} />
          <StackPanel changeset={changeset} />
          {task && <TaskPanel task={task} />}
          <PartsPanel changeset={changeset} />
          <ReviewsPanel changeset={changeset} />
          {revises && <EarlierReviews id={revises} />}
          {task && <FindingsPanel task={task} />}
          <ChecksPanel changeset={changeset} />
          <TrustPanel changeset={changeset} />
        </aside>
        <div className="stack">
          {bodyOf(message) && <p className="panel panel-body verbatim">{bodyOf(message)}</p>}
          <OutOfScopePaths changeset={changeset} />
          {!!changeset.reported?.length && (
            <p className="notice" data-tone="bad">
              <Link href={paths.governance(repo, "reports")}>A report keeps this from landing.</Link>
            </p>
          )}
          {last_seen && (
            <div className="notice" data-tone="busy">
              <p>
                {full ? (
                  "This is the whole change."
                ) : (
                  <>
                    This is only what changed since{" "}
                    <Link href={paths.changeset(repo, last_seen)}>the revision that you reviewed</Link>.
                  </>
                )}
              </p>
              <button type="button" onClick={toggleFull}>
                {full ? "Show what changed since your review" : "Show the whole change"}
              </button>
            </div>
          )}
          <Changes
            of={{ changeset: id, since: (!full && last_seen) || undefined }}
            writeSet={changeset.write_set}
            head={head}
            outOfScope={[...out_of_scope, ...changeset.outside_task_paths]}
            {...lineComments}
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
  // Redirect to the Changeset's own id. A task's id means its newest Changeset, which could change while someone
  // reviews it.
  if (found.id !== id) return <Redirect replace href={paths.changeset(repo, found.id) + (search && `?${search}`)} />;
  return <Review key={id} changeset={found} />;
}
