import type { ComponentType, ReactNode } from "react";
import { Link } from "wouter";
import { useAddress } from "../data/address.ts";
import { isRefusal } from "../data/client.ts";
import { useLive } from "../data/live.ts";
import { useRead } from "../data/operations.ts";
import { RepoContext, useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { Page } from "../ui/page.tsx";
import { Loading, Problem } from "../ui/states.tsx";
import { type Tab, Tabs } from "../ui/tabs.tsx";

/** An optional feature's page, which gets a tab in every repo. */
export interface FeatureView {
  /** Below `/OWNER/NAME`. */
  path: string;
  label: string;
  page: ComponentType;
}

function tabsOf(repo: string, features: FeatureView[], counts: { tasks?: number; reviews?: number }): Tab[] {
  return [
    { href: paths.repo(repo), label: "Live", exact: true },
    { href: paths.tasks(repo), label: "Tasks", count: counts.tasks, also: [paths.ask(repo, "")] },
    { href: paths.reviews(repo), label: "Review", count: counts.reviews },
    { href: paths.code(repo), label: "Code", also: [paths.shards(repo), paths.rung(repo, ""), paths.compare(repo)] },
    { href: paths.commits(repo), label: "Commits" },
    { href: paths.lanes(repo), label: "Lanes" },
    { href: paths.graph(repo), label: "Graph" },
    ...features.map(({ path, label }) => ({ href: paths.repo(repo) + path, label })),
    { href: paths.governance(repo), label: "Governance" },
    { href: paths.settings(repo), label: "Settings" },
  ];
}

function RepoBar({ features }: { features: FeatureView[] }): ReactNode {
  const { repo, owner, name, visibility } = useRepo();
  const { data: status } = useRead("repo_status", { repo });
  useLive(repo);
  const tasks = status && status.tasks.open + status.tasks.in_flight + status.tasks.needs_attention;
  return (
    <section className="repo-bar" aria-label="Repo">
      <p className="row">
        <Link href={paths.repo(repo)} className="repo-name">
          <span className="muted">{owner} /</span> {name}
        </Link>
        <Badge>{visibility}</Badge>
      </p>
      <Tabs label="Views of the repo" tabs={tabsOf(repo, features, { tasks, reviews: status?.reviews })} />
    </section>
  );
}

/** Loads a repo, follows its history, and puts its tabs above its pages. */
export function RepoFrame({
  slug,
  features,
  children,
}: {
  slug: string;
  features: FeatureView[];
  children: ReactNode;
}): ReactNode {
  const { data, error, refetch } = useRead("repo_get", { repo: slug });
  const { data: me } = useMe();
  const address = useAddress();
  if (error && !(data && isRefusal(error, "unavailable")))
    return (
      <Page title={slug}>
        <Problem error={error} retry={refetch} />
        {me === null && (
          <p>
            If it is private, <Link href={paths.signIn(address)}>sign in</Link> to see it.
          </p>
        )}
      </Page>
    );
  if (!data) return <Loading />;
  return (
    <RepoContext value={data}>
      <RepoBar features={features} />
      {children}
    </RepoContext>
  );
}
