import type { ReactNode } from "react";
import { type Blocker, type Item, readersLeft, type Seat } from "../../src/protocol/nouns/board.ts";
import { useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Badge } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Field } from "../ui/form.tsx";
import { AskLink } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { Time } from "../ui/text.tsx";
import { Prose } from "../ui/visible.tsx";
import { Letter } from "./letter.tsx";

export function Blockers({ blockers, coordinates }: { blockers: Blocker[]; coordinates: boolean }): ReactNode {
  const { repo } = useRepo();
  const clear = useWrite("blocker_clear");
  if (blockers.length === 0) return null;
  return (
    <Panel title="Blockers" flush>
      <ExpandableList items={blockers}>
        {({ id, seat, text, ask, at }) => (
          <li key={id} className="entry">
            <div className="row">
              <Letter of={seat} />
              <Badge tone="bad">blocks the seated</Badge>
              <span className="grow muted">
                <Time at={at} />
              </span>
              {coordinates && (
                <Action
                  label="Clear"
                  title={`Clear the blocker of seat ${seat}`}
                  action="Clear the blocker"
                  onSubmit={({ reason }) => clear.mutateAsync({ repo, blocker: id, reason })}
                >
                  <Field label="Reason" hint="optional">
                    <input name="reason" />
                  </Field>
                </Action>
              )}
            </div>
            <p className="verbatim">
              <Prose text={text} />
            </p>
            {ask && (
              <p className="muted">
                It waits for <AskLink id={ask} />
              </p>
            )}
          </li>
        )}
      </ExpandableList>
    </Panel>
  );
}

export function Items({
  items,
  seats,
  coordinates,
}: {
  items: Item[];
  seats: Seat[];
  coordinates: boolean;
}): ReactNode {
  const { repo } = useRepo();
  const decline = useWrite("board_decline");
  const isStranded = (item: Item): boolean => !seats.some(({ letter }) => readersLeft(item).includes(letter));
  return (
    <Panel title="Items" flush>
      <ExpandableList items={items} empty={<Empty title="No seat is waiting on another." />}>
        {(item) => (
          <li key={item.id} className="entry">
            <div className="row">
              <Letter of={item.from} />
              <span className="muted">to {item.to.join(item.all ? " and " : " or ")}</span>
              <Badge>{item.kind}</Badge>
              {isStranded(item) && <Badge tone="warn">no active reader</Badge>}
              <span className="grow muted">
                {item.id} · <Time at={item.at} />
              </span>
              {coordinates && (
                <Action
                  label="Decline"
                  title={`Decline ${item.id}`}
                  action="Decline the item"
                  onSubmit={({ reason = "" }) =>
                    decline.mutateAsync({ repo, item: item.id, reason, version: item.version })
                  }
                >
                  <Field label="Reason">
                    <textarea name="reason" required />
                  </Field>
                </Action>
              )}
            </div>
            <p className="verbatim">
              <Prose text={item.text} />
            </p>
            {item.expects && (
              <p className="muted">
                Expects <code>{item.expects}</code>
              </p>
            )}
            {item.handled.map(({ seat, how, note, reference }) => (
              <p key={seat} className="muted">
                {seat ?? "A coordinator"} has {how} it. {note} <code>{reference}</code>
              </p>
            ))}
          </li>
        )}
      </ExpandableList>
    </Panel>
  );
}
