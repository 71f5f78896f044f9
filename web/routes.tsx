import type { ComponentType, ReactNode } from "react";
import { Link, Route, Switch } from "wouter";
import { Account } from "./account/account.tsx";
import { SignInLink } from "./account/link.tsx";
import { Login } from "./account/login.tsx";
import { SignIn } from "./account/sign-in.tsx";
import { boardView } from "./board/index.ts";
import { CodePage } from "./code/code.tsx";
import { CommitPage, CommitsPage } from "./code/commits.tsx";
import { ComparePage } from "./code/compare.tsx";
import { RungPage } from "./code/rung.tsx";
import { ShardsPage } from "./code/shards.tsx";
import { digestView } from "./digest/index.ts";
import { type FeatureView, RepoFrame } from "./frame/repo-frame.tsx";
import { Incidents } from "./governance/incidents.tsx";
import { Governance } from "./governance/overview.tsx";
import { Reports } from "./governance/reports.tsx";
import { Tripwires } from "./governance/tripwires.tsx";
import { Trust } from "./governance/trust.tsx";
import { Votes } from "./governance/votes.tsx";
import { GraphPage } from "./graph/index.tsx";
import { Explore } from "./home/explore.tsx";
import { Home } from "./home/home.tsx";
import { LanePage } from "./lanes/lane-page.tsx";
import { LanesPage } from "./lanes/lanes-page.tsx";
import { LivePage } from "./live/live-page.tsx";
import { ChangesetPage } from "./review/changeset.tsx";
import { ReviewsPage } from "./review/list.tsx";
import { SearchPage } from "./search/search-page.tsx";
import { PolicySettings, Settings } from "./settings/settings.tsx";
import { AskPage } from "./tasks/ask-page.tsx";
import { TasksPage } from "./tasks/tasks-page.tsx";
import { Page } from "./ui/page.tsx";
import { Empty } from "./ui/states.tsx";

/** Each pattern is what a function of paths.ts makes. */
const PAGES: Record<string, ComponentType> = {
  "/sign-in": SignIn,
  "/sign-in/link": SignInLink,
  "/login": Login,
  "/account": Account,

  "/": Home,
  "/explore": Explore,
};

/** The views of optional features. To remove one, delete its folder and its item here. */
const FEATURE_VIEWS: FeatureView[] = [digestView, boardView];

/** Like `PAGES`, but below `/OWNER/NAME`. */
const REPO_PAGES: Record<string, ComponentType> = {
  ...Object.fromEntries(FEATURE_VIEWS.map(({ path, page }) => [path, page])),
  "/governance": Governance,
  "/governance/votes": Votes,
  "/governance/trust": Trust,
  "/governance/tripwires": Tripwires,
  "/governance/reports": Reports,
  "/governance/incidents": Incidents,
  "/settings": Settings,
  "/settings/policy": PolicySettings,
  "": LivePage,
  "/tasks": TasksPage,
  "/asks/:id": AskPage,
  "/lanes": LanesPage,
  "/lanes/:lane": LanePage,
  "/graph": GraphPage,
  "/changes": ReviewsPage,
  "/changes/:id": ChangesetPage,
  "/code": CodePage,
  "/compare": ComparePage,
  "/search": SearchPage,
  "/ladder": RungPage,
  "/commits": CommitsPage,
  "/commits/:commit": CommitPage,
  "/shards": ShardsPage,
};

function NotFound(): ReactNode {
  return (
    <Page title="Not found">
      <Empty title="There is no page at this address.">
        <Link href="/explore">See the repos</Link>
      </Empty>
    </Page>
  );
}

function routesOf(pages: Record<string, ComponentType>, prefix = ""): ReactNode[] {
  return Object.entries(pages).map(([path, Shown]) => (
    <Route key={path} path={prefix + path}>
      <Shown />
    </Route>
  ));
}

export function Routes(): ReactNode {
  return (
    <Switch>
      {routesOf(PAGES)}
      <Route path={/^\/(?<slug>[^/]+@[^/]+\/[^/]+)/}>
        {({ slug = "" }) => (
          <RepoFrame key={slug} slug={slug} features={FEATURE_VIEWS}>
            <Switch>
              {routesOf(REPO_PAGES, "/:owner/:name")}
              <Route component={NotFound} />
            </Switch>
          </RepoFrame>
        )}
      </Route>
      <Route component={NotFound} />
    </Switch>
  );
}
