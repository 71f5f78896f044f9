import type { ReactNode } from "react";
import { Link } from "wouter";
import { useParameter } from "../data/address.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { Results } from "./results.tsx";

export function SearchPage(): ReactNode {
  const { repo, name } = useRepo();
  const [query] = useParameter("q");
  return (
    <Page
      title={query ? `“${query}” in ${name}` : "Search"}
      actions={
        query && (
          <Link className="button" href={paths.explore(query)}>
            Search every repo
          </Link>
        )
      }
    >
      {query ? (
        <Results query={query} repo={repo} />
      ) : (
        <Empty title="Type in the box at the top to find tasks, changes and code." />
      )}
    </Page>
  );
}
