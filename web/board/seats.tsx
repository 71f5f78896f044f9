import { type ReactNode, useState } from "react";
import type { Seat } from "../../src/protocol/nouns/board.ts";
import { useRead, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Badge } from "../ui/badge.tsx";
import { Action, Dialog } from "../ui/dialog.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Field } from "../ui/form.tsx";
import { AgentLink, AskLink } from "../ui/links.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Facts, Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Letter } from "./letter.tsx";

const FRONT_MATTER = /^---\r?\n.*?\n---\r?\n/s;

function RoleDocument({ letter, onClose }: { letter: string; onClose(): void }): ReactNode {
  const seat = useRead("seat_get", { repo: useRepo().repo, seat: letter });
  return (
    <Dialog title={`The role of seat ${letter}`} onClose={onClose}>
      <Loaded read={seat}>{({ role_document }) => <Markdown text={role_document.replace(FRONT_MATTER, "")} />}</Loaded>
      <div>
        <button type="button" onClick={onClose}>
          Close
        </button>
      </div>
    </Dialog>
  );
}

export function Seats({ seats, coordinates }: { seats: Seat[]; coordinates: boolean }): ReactNode {
  const { repo } = useRepo();
  const end = useWrite("seat_leave");
  const [reading, setReading] = useState<string>();
  return (
    <Panel title="Seats" flush>
      <ExpandableList items={seats} empty={<Empty title="No seat is taken at this board." />}>
        {({ letter, concern, agent, owns, status, next, waiting, claims, role_lacks }) => (
          <li key={letter} className="entry">
            <div className="row">
              <Letter of={letter} />
              <h3 className="grow">{concern}</h3>
              {waiting && <Badge>waiting</Badge>}
            </div>
            <Facts
              facts={{
                Agent: <AgentLink name={agent} />,
                Owns: owns.length > 0 && <code>{owns.join(", ")}</code>,
                Status: status,
                Next: next,
                Holds:
                  claims.length > 0 &&
                  claims.map((id) => (
                    <div key={id}>
                      <AskLink id={id} />
                    </div>
                  )),
                "Role lacks": role_lacks.join(", "),
              }}
            />
            <div className="row">
              <button type="button" onClick={() => setReading(letter)}>
                Role
              </button>
              {coordinates && (
                <Action
                  label="End"
                  title={`End seat ${letter}`}
                  action="End the seat"
                  danger
                  onSubmit={({ reason }) => end.mutateAsync({ repo, seat: letter, reason })}
                >
                  <p>It no longer owns “{concern}”, and its letter is never used again.</p>
                  <Field label="Reason" hint="optional">
                    <input name="reason" />
                  </Field>
                </Action>
              )}
            </div>
          </li>
        )}
      </ExpandableList>
      {reading && <RoleDocument letter={reading} onClose={() => setReading(undefined)} />}
    </Panel>
  );
}
