import { REPOS_POLL_MS } from "./repos.tsx";
import "./home.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Repo } from "../../src/client/index.ts";
import { counted } from "../../src/protocol/text.ts";
import { isRefusal } from "../data/client.ts";
import { useLive } from "../data/live.ts";
import { useList } from "../data/operations.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Page, Panel } from "../ui/page.tsx";
import { Empty, Loaded, Loading, Problem } from "../ui/states.tsx";
import { FirstSteps, Welcome } from "./first-steps.tsx";
import { MOST_FOLLOWED, POLL_SECONDS, useInboxes } from "./inboxes.ts";
import { Needs } from "./needs.tsx";
import { NewRepo, RepoLink } from "./repos.tsx";

const REPOS_AT_A_TIME = 100;

function Follow({ repo }: { repo: string }): ReactNode {
  useLive(repo);
  return null;
}

function headline(count: number, isComplete: boolean): string {
  if (count === 0) return isComplete ? "Nothing needs you" : "Home";
  return `${count.toLocaleString()} ${count === 1 ? "thing needs" : "things need"} you`;
}

/** `readMore` is there while some watched repos have not been looked at. */
function Inbox({ repos, readMore }: { repos: Repo[]; readMore?: () => unknown }): ReactNode {
  const inboxes = useInboxes(repos.map(({ slug }) => slug));
  const needs = inboxes.flatMap(({ data }) => data?.items ?? []);
  const isPending = inboxes.some((inbox) => inbox.isPending);
  const failed = inboxes.find(({ data, error }) => error && !(data && isRefusal(error, "unavailable")));
  const isComplete = !isPending && !failed && !readMore;
  const watched = repos
    .map((repo, index) => ({ repo, count: inboxes[index]?.data?.items.length ?? 0 }))
    .sort((one, other) => other.count - one.count);
  const lead = `In ${readMore ? "the first" : "the"} ${counted(repos.length, "repo")} that you watch or vote in.`;
  const pace = ` ${MOST_FOLLOWED} are followed live, and the rest are asked every ${POLL_SECONDS} seconds.`;
  return (
    <Page
      title={headline(needs.length, isComplete)}
      lead={repos.length > MOST_FOLLOWED ? lead + pace : lead}
      actions={
        <>
          {readMore && (
            <button type="button" onClick={() => readMore()}>
              Look in more repos
            </button>
          )}
          <NewRepo />
        </>
      }
    >
      {repos.slice(0, MOST_FOLLOWED).map(({ slug }) => (
        <Follow key={slug} repo={slug} />
      ))}
      <div className="with-side">
        <div className="stack">
          {failed && <Problem error={failed.error} retry={failed.refetch} />}
          <Needs needs={needs} />
          {isPending && <Loading />}
          {needs.length === 0 && !isPending && !failed && (
            <div className="panel">
              <Empty title="All clear.">Reviews, votes, questions and reports show here as they arise.</Empty>
            </div>
          )}
        </div>
        <Panel title="Watching" actions={<Link href={paths.explore()}>Find more</Link>} flush>
          <ExpandableList items={watched}>
            {({ repo, count }) => (
              <li key={repo.slug}>
                <span className="grow">
                  <RepoLink repo={repo} />
                </span>
                {count > 0 && <Badge tone="busy">{count}</Badge>}
              </li>
            )}
          </ExpandableList>
        </Panel>
      </div>
    </Page>
  );
}

export function Home(): ReactNode {
  const me = useMe();
  const watched = useList(
    "watch_list",
    { or_voting: true, limit: REPOS_AT_A_TIME },
    { enabled: !!me.data, everyMs: REPOS_POLL_MS },
  );
  if (me.data === null) return <Welcome />;
  if (!me.data || !watched.data)
    return (
      <Page title="Home">
        <Loaded<unknown> read={me.data ? watched : me}>{() => null}</Loaded>
      </Page>
    );
  if (watched.data.length === 0) return <FirstSteps />;
  return <Inbox repos={watched.data} readMore={watched.hasNextPage ? watched.fetchNextPage : undefined} />;
}
