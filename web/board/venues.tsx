import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Venue } from "../../src/protocol/nouns/board.ts";
import { shownStateOf } from "../../src/protocol/words/ask.ts";
import { useList, useRead, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { State } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Field, Form } from "../ui/form.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Facts, Panel } from "../ui/page.tsx";
import { Empty, Loaded, Rows } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { titleOf } from "../ui/visible.tsx";
import { Letter } from "./letter.tsx";

function VenueRow({ venue }: { venue: Omit<Venue, "remarks"> }): ReactNode {
  const { id, lane, subject, participants, state } = venue;
  return (
    <li>
      <Link href={paths.venue(useRepo().repo, id, lane)} className="title grow">
        {subject}
      </Link>
      <span className="muted">{participants.join(", ")}</span>
      <State state={state} />
    </li>
  );
}

export function Venues({ lane, venues }: { lane: string; venues: Omit<Venue, "remarks">[] }): ReactNode {
  const archived = useList("venue_list", { repo: useRepo().repo, lane, state: "archived", limit: 5 });
  return (
    <>
      <Panel title="Venues" flush>
        <ExpandableList items={venues} empty={<Empty title="Nothing is under discussion." />}>
          {(venue) => <VenueRow key={venue.id} venue={venue} />}
        </ExpandableList>
      </Panel>
      {!!archived.data?.length && (
        <Panel title="Archived venues" flush>
          <Rows list={archived} empty={null}>
            {(venue) => <VenueRow key={venue.id} venue={venue} />}
          </Rows>
        </Panel>
      )}
    </>
  );
}

function ChecklistLine({ ask, owner, text }: Venue["checklist"][number]): ReactNode {
  const { repo } = useRepo();
  const { data: task } = useRead("task_get", { repo, task: ask });
  return (
    <li>
      <Letter of={owner} />
      <Link href={paths.ask(repo, ask)} className="title grow">
        {titleOf(text)}
      </Link>
      {task && <State state={shownStateOf(task)} />}
    </li>
  );
}

export function VenueInFull({ id, coordinates }: { id: string; coordinates: boolean }): ReactNode {
  const { repo } = useRepo();
  const venue = useRead("venue_get", { repo, venue: id });
  const say = useWrite("venue_say");
  return (
    <Loaded read={venue}>
      {({ subject, state, participants, remarks, outcome, signed, checklist }) => (
        <div className="columns">
          <Panel title={subject} actions={<State state={state} />}>
            {remarks.length === 0 && <Empty title="Nobody has spoken yet." />}
            <ol className="remarks">
              {remarks.map(({ seat, from, text, at }, index) => (
                <li key={index}>
                  <p className="muted">
                    {seat && <Letter of={seat} />} <Agent name={from} /> · <Time at={at} />
                  </p>
                  <Markdown text={text} />
                </li>
              ))}
            </ol>
            {coordinates && state === "open" && (
              <Form action="Say it" onSubmit={({ text = "" }) => say.mutateAsync({ repo, venue: id, text })}>
                <Field label="Your remark">
                  <textarea name="text" required />
                </Field>
              </Form>
            )}
          </Panel>
          <div className="stack">
            <Panel title="Outcome">
              {outcome ? <Markdown text={outcome} /> : <p className="muted">None has been written yet.</p>}
              <Facts facts={{ Among: participants.join(", "), "Signed by": outcome && signed.join(", ") }} />
            </Panel>
            <Panel title="Checklist" flush>
              <ExpandableList
                items={checklist}
                empty={
                  <Empty
                    title={
                      outcome && signed.length >= participants.length
                        ? "None has been posted."
                        : "It gets one after everyone has signed."
                    }
                  />
                }
              >
                {(line) => <ChecklistLine key={line.ask} {...line} />}
              </ExpandableList>
            </Panel>
          </div>
        </div>
      )}
    </Loaded>
  );
}
