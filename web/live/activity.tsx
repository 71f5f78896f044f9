import type { ReactNode } from "react";
import { Link, useSearchParams } from "wouter";
import { Span } from "../../src/protocol/operations/activity.ts";
import { inWords, shortCommit, usdText } from "../../src/protocol/words/plain.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths, withQuery } from "../paths.ts";
import { Panel } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Chart } from "./chart.tsx";
import { SHORT, Shortlist } from "./shortlist.tsx";

/** The charts move on with the clock, whether or not anything happens. */
const CHART_POLL_MS = 30_000;

function useActivity(): ReturnType<typeof useRead<"repo_activity">> {
  const [query] = useSearchParams();
  const input = { repo: useRepo().repo, span: Span.safeParse(query.get("span")).data, landings: SHORT };
  return useRead("repo_activity", input, { everyMs: CHART_POLL_MS });
}

export function Activity(): ReactNode {
  const { repo } = useRepo();
  const activity = useActivity();
  const spans = (
    <nav className="spans" aria-label="Span of the charts">
      {Span.options.map((span) => (
        <Link
          key={span}
          href={withQuery(paths.repo(repo), { span })}
          replace
          aria-current={span === activity.data?.span}
        >
          {span}
        </Link>
      ))}
    </nav>
  );
  return (
    <Panel title="Activity" actions={spans}>
      <Loaded read={activity}>
        {({ periods, period_seconds }) => (
          <div className="columns charts">
            <Chart
              title="landed or pushed"
              tone="good"
              periodSeconds={period_seconds}
              points={periods.map(({ start, landed }) => ({ start, value: landed }))}
              format={(value) => value.toLocaleString()}
            />
            <Chart
              title="spent"
              tone="busy"
              periodSeconds={period_seconds}
              points={periods.map(({ start, spent_usd }) => ({ start, value: spent_usd }))}
              format={usdText}
            />
          </div>
        )}
      </Loaded>
    </Panel>
  );
}

export function Landings(): ReactNode {
  const { repo } = useRepo();
  const { data, error } = useActivity();
  const items = data?.landings.map(({ commit, title, merged_via, by, at }) => ({
    href: paths.commit(repo, commit),
    title: title || shortCommit(commit),
    note: merged_via !== "review" && inWords(merged_via.replace("occ_", "")),
    by,
    at,
  }));
  return (
    <Shortlist
      title="Latest landings"
      items={items}
      error={error}
      all={paths.commits(repo)}
      empty="Nothing has landed yet."
    />
  );
}
