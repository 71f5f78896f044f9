import { unionHintText } from "../../src/protocol/words/union.ts";
import { FirstPush } from "../code/first-push.tsx";
import { taskCounts } from "../tasks/task-state.tsx";
import { Prose } from "../ui/visible.tsx";
import "./live.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { usdText } from "../../src/protocol/words/plain.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { NewTask } from "../tasks/actions.tsx";
import type { Tone } from "../ui/badge.tsx";
import { CommitLink } from "../ui/links.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Activity, Landings } from "./activity.tsx";
import { InReview, MergeQueue } from "./changes.tsx";
import { Requests } from "./requests.tsx";
import { Restraints } from "./restraints.tsx";
import { Work } from "./work.tsx";

type Status = Output<"repo_status">;

function Totals({ status }: { status: Status }): ReactNode {
  const [{ reviews, restraints }, tasks] = [status, taskCounts(status)];
  const { repo } = useRepo();
  const { spent_usd, cap_usd, exhausted } = restraints.budget;
  const totals: [label: string, total: number, href: string, tone?: Tone][] = [
    ["Open", tasks.open, paths.tasks(repo, { state: "open" })],
    ["In flight", tasks.in_flight, paths.tasks(repo, { state: "in_flight" }), "busy"],
    ["Gathered", tasks.gathered, paths.tasks(repo, { state: "gathered" }), "busy"],
    ["To review", reviews, paths.reviews(repo), "busy"],
    ["Need attention", tasks.needs_attention, paths.tasks(repo, { state: "needs_attention" }), "warn"],
    ["Landed", tasks.landed, paths.tasks(repo, { state: "landed" }), "good"],
  ];
  return (
    <div className="totals">
      {totals
        .filter(([label, total]) => total > 0 || label !== "Gathered")
        .map(([label, total, href, tone]) => (
          <Link key={label} href={href} data-tone={total > 0 ? tone : undefined}>
            <strong>{total.toLocaleString()}</strong> {label}
          </Link>
        ))}
      <p data-tone={exhausted ? "bad" : undefined}>
        <strong>{usdText(spent_usd)}</strong>{" "}
        {cap_usd === null ? "Known cost this month" : `of ${usdText(cap_usd)} this month`}
      </p>
    </div>
  );
}

export function LivePage(): ReactNode {
  const { repo, name, description, default_branch, head } = useRepo();
  const read = useRead("repo_status", { repo });
  const lead = (
    <>
      {description && <span>{description} ·</span>}
      <span>
        {default_branch} {head ? "at" : "has no commits yet"}
      </span>
      {head && <CommitLink commit={head} />}
    </>
  );
  return (
    <Page title={name} lead={lead} actions={<NewTask />}>
      {!head && <FirstPush />}
      <Loaded read={read}>
        {(status) => (
          <>
            <Totals status={status} />
            <Restraints status={status} />
            {status.union_hints.map((hint) => (
              <p key={hint.path} className="notice" data-tone="warn">
                <Prose text={unionHintText(hint)} />
              </p>
            ))}
            <Activity />
            <div className="columns">
              <div className="stack live-column">
                <Work status={status} />
              </div>
              <div className="stack live-column">
                <Requests />
                <InReview total={status.reviews} />
                <MergeQueue queue={status.queue} />
                <Landings />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
