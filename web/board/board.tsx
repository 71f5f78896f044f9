import type { Output } from "../../src/client/index.ts";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Panel } from "../ui/page.tsx";
import { Agent } from "../ui/text.tsx";
import { Letter } from "./letter.tsx";
import "./board.css";
import type { ReactNode } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import { useList, useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useCoordinates } from "../data/rights.ts";
import { paths } from "../paths.ts";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Blockers, Items } from "./items.tsx";
import { Questions } from "./questions.tsx";
import { Seats } from "./seats.tsx";
import { VenueInFull, Venues } from "./venues.tsx";

/** A seat begins and stops waiting without an entry. */
const PRESENCE_POLL_MS = 2_000;

function LanePicker({ lane }: { lane: string }): ReactNode {
  const { repo } = useRepo();
  const [, navigate] = useLocation();
  const lanes = useList("lane_list", { repo, limit: 200 });
  const names = new Map([[lane, lane], ...(lanes.data ?? []).map(({ id, name }) => [id, name] as const)]);
  names.set(ROOT_LANE, "The whole repo");
  return (
    <>
      <select aria-label="Lane" value={lane} onChange={({ target }) => navigate(paths.board(repo, target.value))}>
        {[...names]
          .sort(([, one], [, other]) => one.localeCompare(other))
          .map(([id, name]) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
      </select>
      {lanes.hasNextPage && (
        <button type="button" onClick={() => lanes.fetchNextPage()}>
          List more Lanes
        </button>
      )}
    </>
  );
}

/** Each Lane has a board of its own, so the whole repo's says who sits at those. */
function LaneBoards({ boards }: { boards: Output<"board_list">["items"] }): ReactNode {
  const { repo } = useRepo();
  if (boards.length === 0) return null;
  return (
    <Panel title="Seated in Lanes" flush>
      <ExpandableList items={boards}>
        {({ lane, name, seats }) => (
          <li key={lane} className="entry">
            <Link className="title" href={paths.board(repo, lane)}>
              {name}
            </Link>
            {seats.map(({ letter, agent, concern }) => (
              <p key={letter} className="row">
                <Letter of={letter} /> {concern} <Agent name={agent} />
              </p>
            ))}
          </li>
        )}
      </ExpandableList>
    </Panel>
  );
}

export function Board(): ReactNode {
  const { repo, is } = useRepo();
  const [query] = useSearchParams();
  const lane = query.get("lane") || ROOT_LANE;
  const venue = query.get("venue");
  const board = useRead("board_read", { repo, lane }, { everyMs: PRESENCE_POLL_MS, enabled: !venue });
  const seated = useRead("board_list", { repo }, { enabled: lane === ROOT_LANE }).data?.items ?? [];
  const ofLanes = lane === ROOT_LANE ? seated.filter((each) => each.lane !== lane) : [];
  const coordinates = useCoordinates(useRead("lane_get", { repo, lane }).data) && is("contributor");
  if (venue)
    return (
      <Page title="Venue" lead={<Link href={paths.board(repo, lane)}>Back to the board</Link>}>
        <VenueInFull id={venue} coordinates={coordinates} />
      </Page>
    );
  return (
    <Page title="Board" lead="Who owns what, and what they ask of each other." actions={<LanePicker lane={lane} />}>
      <LaneBoards boards={ofLanes} />
      <Loaded read={board}>
        {({ version, seats, items, blockers, questions, venues }) =>
          version === 0 ? (
            ofLanes.length === 0 && (
              <div className="panel">
                <Empty title="Nobody has taken a seat at this board.">
                  An agent takes one with{" "}
                  <code>zz board seat take CONCERN{lane !== ROOT_LANE && ` --lane ${lane}`}</code>
                </Empty>
              </div>
            )
          ) : (
            <div className="with-side">
              <div className="stack">
                <Blockers blockers={blockers} coordinates={coordinates} />
                <Questions sets={questions} seats={seats} coordinates={coordinates} />
                <Items items={items} seats={seats} coordinates={coordinates} />
                <Venues lane={lane} venues={venues} />
              </div>
              <Seats seats={seats} coordinates={coordinates} />
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
