import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Changeset } from "../../src/client/index.ts";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import { ChangesetState, isLive } from "../../src/protocol/nouns/changeset.ts";
import { knownFailures } from "../../src/protocol/rules/known-failures.ts";
import { counted } from "../../src/protocol/text.ts";
import { useParameter } from "../data/address.ts";
import { useList } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Badge, ChangeState } from "../ui/badge.tsx";
import { LaneLink } from "../ui/links.tsx";
import { Page, Panel } from "../ui/page.tsx";
import { Empty, Rows } from "../ui/states.tsx";
import { OtherTarget } from "../ui/targets.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { subjectOf } from "../ui/visible.tsx";

function ChangesetRow({ changeset }: { changeset: Changeset }): ReactNode {
  const { id, message, author, at, files, lane, revises, target, on, held_below } = changeset;
  const [failure] = knownFailures(changeset);
  return (
    <li>
      <div className="grow">
        <Link className="title" href={paths.changeset(useRepo().repo, id)}>
          {subjectOf(message)}
        </Link>
        <div className="muted">
          <Agent name={author} /> · {counted(files.length, "file")}
          {lane !== ROOT_LANE && (
            <>
              {" "}
              · <LaneLink lane={lane} />
            </>
          )}{" "}
          · <Time at={at} />
        </div>
      </div>
      {failure && <Badge tone="bad">{failure.check} failed</Badge>}
      <OtherTarget target={target} />
      {on && isLive(changeset) && (
        <Badge tone={held_below ? "warn" : undefined}>{held_below ? "held by its stack" : "stacked"}</Badge>
      )}
      {revises && <Badge>revision</Badge>}
      <ChangeState of={changeset} />
    </li>
  );
}

export function ReviewsPage(): ReactNode {
  const { repo } = useRepo();
  const [given, setState] = useParameter("state");
  const [query, setQuery] = useParameter("q");
  const state = ChangesetState.safeParse(given).data;
  const waiting = useList("changeset_list", { repo, state: "in_review" });
  const recent = useList("changeset_list", { repo, state, query, newest_first: true });
  const first = waiting.data?.[0];
  const row = (changeset: Changeset): ReactNode => <ChangesetRow key={changeset.id} changeset={changeset} />;
  const filter = (
    <select aria-label="State" value={state ?? ""} onChange={({ target }) => setState(target.value)}>
      <option value="">Any state</option>
      {ChangesetState.options.map((option) => (
        <option key={option} value={option}>
          {option.replace("_", " ")}
        </option>
      ))}
    </select>
  );
  return (
    <Page
      title="Review"
      actions={
        first && (
          <Link className="button primary" href={paths.changeset(repo, first.id)}>
            Start with the oldest
          </Link>
        )
      }
    >
      {!query && (
        <Panel title="Waiting for review" flush>
          <Rows
            list={waiting}
            empty={<Empty title="Nothing is waiting.">Changesets show here as workers submit them.</Empty>}
          >
            {row}
          </Rows>
        </Panel>
      )}
      <Panel
        title={query ? `Changesets with “${query}”` : "All Changesets, newest first"}
        actions={
          <>
            {query && (
              <button type="button" onClick={() => setQuery()}>
                Show all
              </button>
            )}
            {filter}
          </>
        }
        flush
      >
        <Rows list={recent} empty={<Empty title={state || query ? "No Changeset matches." : "No Changesets yet."} />}>
          {row}
        </Rows>
      </Panel>
    </Page>
  );
}
