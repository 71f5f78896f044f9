import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import type { Decision, Input, Output } from "../../src/client/index.ts";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useParameter } from "../data/address.ts";
import { useList, useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Changes } from "../diff/changes.tsx";
import { paths } from "../paths.ts";
import { PartsPanel, ReviewsPanel, TaskPanel } from "../review/context.tsx";
import { Badge } from "../ui/badge.tsx";
import { ChangesetLink } from "../ui/links.tsx";
import { Facts, Page, Panel } from "../ui/page.tsx";
import { Empty, Loaded, Rows } from "../ui/states.tsx";
import { Agent, Time, withoutTrailers } from "../ui/text.tsx";
import { bodyOf, subjectOf, visible } from "../ui/visible.tsx";
import { RefPicker, useNamedRef } from "./refs.tsx";

const MERGED_VIA_TEXT: Record<Decision["merged_via"], string> = {
  review: "reviewed",
  lazy_consensus: "no objection",
  occ_fast_path: "fast path",
  merge_grant: "merge grant",
  no_review_required: "no review required",
  direct_push: "pushed",
  mirror: "from the mirror",
  pull_request: "merged upstream",
  roll: "rollback",
};

export function MergedViaBadge({ decision: { merged_via, reverted_by, reverted } }: { decision: Decision }): ReactNode {
  return (
    <>
      {reverted_by && <Badge tone="bad">{reverted ? "reverted" : "to be reverted"}</Badge>}{" "}
      <Badge tone={merged_via === "review" ? "good" : undefined}>{MERGED_VIA_TEXT[merged_via]}</Badge>
    </>
  );
}

export function CommitRows({ empty, ...which }: Omit<Input<"commit_list">, "repo"> & { empty: ReactNode }): ReactNode {
  const { repo } = useRepo();
  return (
    <Rows list={useList("commit_list", { repo, ...which })} empty={empty}>
      {({ commit, message, author, at, decision }) => (
        <li key={commit}>
          <div className="grow">
            <Link className="title" href={paths.commit(repo, commit)}>
              {subjectOf(message)}
            </Link>
            <div className="muted">
              {decision?.changeset ? <Agent name={decision.author} /> : visible(author)} · <Time at={at} />
              {!!decision?.checks.length && ` · passed ${decision.checks.join(", ")}`}
            </div>
          </div>
          {decision && <MergedViaBadge decision={decision} />}
          <code className="muted">{shortCommit(commit)}</code>
        </li>
      )}
    </Rows>
  );
}

export function CommitsPage(): ReactNode {
  const { repo } = useRepo();
  const [path] = useParameter("path");
  const { ref, read } = useNamedRef();
  const empty = (
    <Empty title={path ? "No commit has changed this path." : "No commits yet."}>
      <Link href={paths.code(repo)}>Go to the code</Link>
    </Empty>
  );
  const rows = (commit?: string): ReactNode => <CommitRows path={path} commit={commit} empty={empty} />;
  return (
    <Page
      title={path ? `Commits to ${visible(path)}` : "Commits"}
      lead={<RefPicker chosen={ref} hrefOf={(ref) => paths.commits(repo, { path, ref })} />}
      actions={(path || ref) && <Link href={paths.commits(repo)}>All commits</Link>}
    >
      <div className="panel">{ref ? <Loaded read={read}>{({ commit }) => rows(commit)}</Loaded> : rows()}</div>
    </Page>
  );
}

function DecisionPanel({ decision }: { decision: Decision }): ReactNode {
  const { reason, by, at, checks, flaky, structural, llm_judge, changeset, reverted_by, reconciled } = decision;
  const link = (id?: string | null): ReactNode => id && <ChangesetLink id={id} />;
  return (
    <Panel title="Decision">
      <Facts
        facts={{
          How: reconciled ? (
            "Not known: it was restored from the commit's trailers"
          ) : (
            <MergedViaBadge decision={decision} />
          ),
          Why: reason,
          By: <Agent name={by} />,
          When: <Time at={at} />,
          Checks: checks.join(", ") || "None ran",
          Flaky: flaky,
          "Kept both sides": structural?.map(visible).join(", "),
          Judge: llm_judge && `${llm_judge.model}: ${llm_judge.verdict}`,
          Changeset: link(changeset),
          [decision.reverted ? "Reverted by" : "To be reverted by"]: link(reverted_by),
        }}
      />
    </Panel>
  );
}

function Origin({ id }: { id: string }): ReactNode {
  return (
    <Loaded read={useRead("changeset_get", { repo: useRepo().repo, changeset: id, analyse: false })}>
      {(changeset) => (
        <>
          {changeset.task && <TaskPanel task={changeset.task} />}
          <PartsPanel changeset={changeset} />
          <ReviewsPanel changeset={changeset} withComments />
        </>
      )}
    </Loaded>
  );
}

function CommitView({ commit, message, author, at, parents, decision }: Output<"commit_get">): ReactNode {
  const { repo } = useRepo();
  const body = bodyOf(decision?.changeset ? withoutTrailers(message) : message);
  const lead = (
    <>
      <code>{shortCommit(commit)}</code>
      <span>{visible(author)}</span>
      <Time at={at} />
      {parents.map((parent) => (
        <Link key={parent} href={paths.commit(repo, parent)}>
          Parent {shortCommit(parent)}
        </Link>
      ))}
    </>
  );
  return (
    <Page
      title={subjectOf(message)}
      lead={lead}
      width="full"
      actions={
        <Link className="button" href={paths.code(repo, { ref: commit })}>
          Files at this commit
        </Link>
      }
    >
      <div className="with-side">
        <aside className="stack beside-diff" aria-label="Why it landed">
          {decision ? (
            <DecisionPanel decision={decision} />
          ) : (
            <p className="notice">
              It has no Decision: it is older than zz, came in behind a pushed commit, or has not landed.
            </p>
          )}
          {decision?.changeset && <Origin id={decision.changeset} />}
        </aside>
        <div className="stack">
          {body && <p className="panel panel-body verbatim">{body}</p>}
          {parents.length > 1 && <p className="notice">A merge. The diff is from its first parent.</p>}
          <Changes of={{ commit }} head={commit} />
        </div>
      </div>
    </Page>
  );
}

export function CommitPage(): ReactNode {
  const { commit = "" } = useParams();
  const read = useRead("commit_get", { repo: useRepo().repo, commit });
  if (read.data) return <CommitView {...read.data} />;
  return (
    <Page title="Commit">
      <Loaded read={read}>{() => null}</Loaded>
    </Page>
  );
}
