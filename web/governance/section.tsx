import "./governance.css";
import type { ReactNode } from "react";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Page } from "../ui/page.tsx";
import { Tabs } from "../ui/tabs.tsx";

interface Props {
  title: string;
  lead: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

/** One of the pages under Governance. */
export function Section({ children, ...page }: Props): ReactNode {
  const { repo, is } = useRepo();
  const restraints = useRead("repo_status", { repo }).data?.restraints;
  const incidents = restraints?.incidents.length;
  const votes = useRead("vote_list", { repo, state: "open" }).data?.items;
  return (
    <Page {...page}>
      <Tabs
        label="Governance"
        tabs={[
          { href: paths.governance(repo), label: "Overview", exact: true },
          { href: paths.governance(repo, "votes"), label: "Votes", count: votes?.length },
          { href: paths.governance(repo, "trust"), label: "Trust" },
          { href: paths.governance(repo, "tripwires"), label: "Tripwires", count: restraints?.fired.length },
          { href: paths.governance(repo, "reports"), label: "Reports", count: restraints?.reports.length },
          ...(is("owner") || incidents
            ? [{ href: paths.governance(repo, "incidents"), label: "Incidents", count: incidents }]
            : []),
        ]}
      />
      {children}
    </Page>
  );
}
