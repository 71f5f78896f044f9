import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Incident } from "../../src/protocol/operations/governance.ts";
import { some } from "../../src/protocol/text.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { State } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { AskLink, ChangesetLink, CommitLink, Linked } from "../ui/links.tsx";
import { Empty } from "../ui/states.tsx";
import { OtherTarget } from "../ui/targets.tsx";

export function hasEffect({ dry_run: _dryRun, ...lists }: Incident): boolean {
  return Object.values(lists).some(({ length }) => length > 0);
}

function Group<Item>({ title, of, row }: { title: string; of: Item[]; row(item: Item): ReactNode }): ReactNode {
  if (of.length === 0) return null;
  return (
    <div>
      <h3 className="effects">
        {title} <span className="count">{of.length.toLocaleString()}</span>
      </h3>
      <ExpandableList items={of}>{(item, index) => <li key={index}>{row(item)}</li>}</ExpandableList>
    </div>
  );
}

type Item = Incident["commits"][number] & { repo?: string };

export function RevertRow({ commit, target, title, revert, why, kept_for, ...item }: Item): ReactNode {
  const here = useRepo().repo;
  const repo = item.repo ?? here;
  return (
    <>
      <CommitLink repo={repo} commit={commit} />
      <div className="grow with-detail">
        <span>{title}</span>
        {why && <span className="muted">{repo === here ? <Linked text={why} /> : why}</span>}
        {kept_for && <span className="muted">It keeps what {some(kept_for)} also did.</span>}
      </div>
      {repo === here && <OtherTarget target={target} />}
      {repo !== here && <span className="muted">{repo}</span>}
      {revert && <Link href={paths.changeset(repo, revert)}>Its revert</Link>}
    </>
  );
}

/**
 * Shows a revert with its live state, since a ROLL returns before its reverts land. The open incidents say why one has
 * not landed.
 */
function Ordered(item: Item): ReactNode {
  const { repo } = useRepo();
  const input = { repo: item.repo ?? repo, changeset: item.revert ?? "", analyse: false };
  const state = useRead("changeset_get", input, { enabled: !!item.revert }).data?.state ?? item.state;
  return (
    <>
      <RevertRow {...item} why={null} />
      {state && <State state={state} />}
    </>
  );
}

/** What an order would do, or did. */
export function Effects({ incident }: { incident: Incident }): ReactNode {
  const { dry_run, stopped, claims, seats, changesets, tasks, commits, downstream } = incident;
  const Row = dry_run ? RevertRow : Ordered;
  if (!hasEffect(incident)) return <Empty title={dry_run ? "It would change nothing." : "Nothing was left to do."} />;
  return (
    <>
      <Group title="Stopped" of={stopped} row={(name) => name} />
      <Group title="Claims ended" of={claims} row={(id) => <AskLink id={id} />} />
      <Group title="Seats ended" of={seats} row={(letter) => `Seat ${letter}`} />
      <Group title="Changesets ended" of={changesets} row={(id) => <ChangesetLink id={id} />} />
      <Group title="Tasks offered again" of={tasks} row={(id) => <AskLink id={id} />} />
      <Group title="Commits to revert" of={commits} row={(each) => <Row {...each} />} />
      <Group title="Commits to revert downstream" of={downstream} row={(each) => <Row {...each} />} />
    </>
  );
}
