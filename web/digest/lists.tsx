import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Digest, Failure, Landed, Shortlist } from "../../src/protocol/nouns/digest.ts";
import type { Need } from "../../src/protocol/nouns/need.ts";
import { counted } from "../../src/protocol/text.ts";
import { emptySectionsText, FAILURE_WORDS } from "../../src/protocol/words/digest.ts";
import { inWords } from "../../src/protocol/words/plain.ts";
import { useRepo } from "../data/repo.ts";
import { detailOf, pathOfNeed } from "../home/needs.tsx";
import { paths } from "../paths.ts";
import { Badge, State } from "../ui/badge.tsx";
import { CommitLink } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { OtherTarget } from "../ui/targets.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { Prose } from "../ui/visible.tsx";
import { More } from "./more.tsx";

interface RowProps {
  title: string;
  href: string;
  detail: ReactNode;
  at: string | null;
  /** Badges. */
  children?: ReactNode;
}

function Row({ title, href, detail, at, children }: RowProps): ReactNode {
  return (
    <>
      <div className="grow digest-item">
        <Link href={href} className="title">
          <Prose text={title || "No title"} />
        </Link>
        <span className="muted">{typeof detail === "string" ? <Prose text={detail} /> : detail}</span>
      </div>
      {children}
      <span className="muted">{at && <Time at={at} />}</span>
    </>
  );
}

interface ListProps<Item> {
  title: string;
  list: Shortlist<Item>;
  longer?: string;
  /** Without it, an empty list is left out. */
  empty?: string;
  children(item: Item): ReactNode;
}

function List<Item>({ title, list, longer, empty, children }: ListProps<Item>): ReactNode {
  if (list.total === 0 && !empty) return null;
  return (
    <Panel title={title} actions={<Badge>{list.total.toLocaleString()}</Badge>} flush>
      {list.total === 0 && empty ? (
        <Empty title={empty} />
      ) : (
        <ul className="rows">
          {list.items.map((item, index) => (
            <li key={index}>{children(item)}</li>
          ))}
        </ul>
      )}
      <More list={list} longer={longer} />
    </Panel>
  );
}

function needRow(need: Need): ReactNode {
  return (
    <Row title={need.title} href={pathOfNeed(need)} detail={detailOf(need)} at={need.at}>
      {need.kind !== "question" && <Badge tone={need.kind === "review" ? "busy" : "warn"}>{inWords(need.kind)}</Badge>}
    </Row>
  );
}

function landedRow(repo: string, landed: Landed): ReactNode {
  const { commit, changeset, title, author, target, merged_via, reverted, at } = landed;
  const href = changeset ? paths.changeset(repo, changeset) : paths.commit(repo, commit);
  const detail = (
    <>
      <CommitLink commit={commit} /> · <Agent name={author} /> · {inWords(merged_via)}
    </>
  );
  return (
    <Row title={title} href={href} detail={detail} at={at}>
      {target && <OtherTarget target={target} />}
      {reverted && <Badge tone="bad">reverted</Badge>}
    </Row>
  );
}

function failureRow(repo: string, { cause, reason, task, from, at }: Failure): ReactNode {
  const what = FAILURE_WORDS[cause];
  if (!task)
    return (
      <Row title={cause === "paused" ? `${what}: ${from}` : what} href={paths.repo(repo)} detail={reason} at={at} />
    );
  return (
    <Row title={task.title} href={paths.ask(repo, task.id)} detail={`${what}: ${reason}`} at={at}>
      <State state={task.state} />
    </Row>
  );
}

interface ColumnProps {
  digest: Digest;
  longer?: string;
}

/** What needs a person, and what went wrong. */
export function Waiting({ digest, longer }: ColumnProps): ReactNode {
  const { repo } = useRepo();
  return (
    <div className="stack">
      <List title="Needs a person" list={digest.needs} longer={longer} empty="Nothing needs a person.">
        {needRow}
      </List>
      <List title="Questions" list={digest.questions} longer={longer}>
        {needRow}
      </List>
      <List title="Failures" list={digest.failures} longer={longer}>
        {(failure) => failureRow(repo, failure)}
      </List>
    </div>
  );
}

export function Happenings({ digest, longer }: ColumnProps): ReactNode {
  const { repo } = useRepo();
  const { landed, flaky_checks, tripwires, incidents } = digest;
  const empty = emptySectionsText([
    { title: "Flaky checks", ...flaky_checks },
    { title: "Tripwires", ...tripwires },
    { title: "Incidents", ...incidents },
  ]);
  return (
    <div className="stack">
      <List title="Landed" list={landed} longer={longer} empty="Nothing landed in this period.">
        {(landing) => landedRow(repo, landing)}
      </List>
      <List title="Flaky checks" list={flaky_checks} longer={longer}>
        {({ check, landings, commit, at }) => (
          <Row
            title={check}
            href={paths.commit(repo, commit)}
            detail={`It passed only when run again, for ${counted(landings, "landing")}.`}
            at={at}
          />
        )}
      </List>
      <List title="Tripwires" list={tripwires} longer={longer}>
        {({ tripwire, action, why, at }) => (
          <Row title={tripwire} href={paths.governance(repo, "tripwires")} detail={why} at={at}>
            <Badge tone="warn">{inWords(action)}</Badge>
          </Row>
        )}
      </List>
      <List title="Incidents" list={incidents} longer={longer}>
        {({ type, summary, from, at }) => (
          <Row title={summary} href={paths.governance(repo)} detail={<Agent name={from} />} at={at}>
            <Badge tone="bad">{type}</Badge>
          </Row>
        )}
      </List>
      {empty && <p className="muted">{empty}</p>}
    </div>
  );
}
