import type { ReactNode } from "react";
import { Link } from "wouter";
import { useParameter } from "../data/address.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { Results } from "../search/results.tsx";
import { Page } from "../ui/page.tsx";
import { NewRepo, Repos } from "./repos.tsx";
import "./home.css";

export function Explore(): ReactNode {
  const { data: me } = useMe();
  const [query] = useParameter("q");
  return query ? (
    <Page title={`“${query}” in every repo`} actions={<Link href={paths.explore()}>Back to the repos</Link>}>
      <Results query={query} />
    </Page>
  ) : (
    <Page title="Explore" actions={me && <NewRepo />}>
      <Repos title="Repos" />
    </Page>
  );
}
