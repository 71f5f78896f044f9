import "./home.css";
import { type ReactNode, useEffect, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useList } from "../data/operations.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { Page, Panel } from "../ui/page.tsx";
import { Empty, Rows } from "../ui/states.tsx";
import { withoutTrailers } from "../ui/text.tsx";
import { NewRepo, Repos } from "./repos.tsx";

function Results({ query }: { query: string }): ReactNode {
  const results = useList("ladder_search", { query, limit: 30 });
  return (
    <Panel title="Results" actions={<Link href={paths.explore()}>Back to the repos</Link>} flush>
      <Rows list={results} empty={<Empty title="Nothing matches.">Try fewer words, an identifier or a path.</Empty>}>
        {({ repo, path, kind, summary, stale }) => (
          <li key={`${repo} ${kind} ${path}`}>
            <div className="grow with-detail">
              <Link href={paths.rung(repo, path, kind)} className="title">
                {path.replace(/^[0-9a-f]{40}/, shortCommit) || repo}
              </Link>
              <span className="muted">{withoutTrailers(summary)}</span>
            </div>
            <span className="muted">{repo}</span>
            {stale && <Badge tone="warn">stale</Badge>}
            <Badge>{kind}</Badge>
          </li>
        )}
      </Rows>
    </Panel>
  );
}

export function Explore(): ReactNode {
  const { data: me } = useMe();
  const [, navigate] = useLocation();
  const query = useSearchParams()[0].get("q")?.trim() ?? "";
  const [typed, setTyped] = useState(query);
  useEffect(() => setTyped(query), [query]);
  return (
    <Page title="Explore" actions={me && <NewRepo />}>
      <search>
        <form
          className="row"
          onSubmit={(event) => {
            event.preventDefault();
            navigate(paths.explore(typed.trim()));
          }}
        >
          <input
            type="search"
            className="grow"
            aria-label="Search every repo"
            placeholder="Search the code, commits and Insights of every repo"
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
          <button type="submit">Search</button>
        </form>
      </search>
      {query ? <Results query={query} /> : <Repos title="Repos" />}
    </Page>
  );
}
