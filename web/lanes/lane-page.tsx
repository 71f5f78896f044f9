import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import type { Lane } from "../../src/protocol/nouns/lane.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { TaskRow } from "../tasks/task-row.tsx";
import { Badge } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { ChangesetLink, LaneLink, Linked, laneName } from "../ui/links.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Facts, Page, Panel } from "../ui/page.tsx";
import { ProgressLine } from "../ui/progress.tsx";
import { Empty, Loaded, Loading } from "../ui/states.tsx";
import { Agent } from "../ui/text.tsx";
import { visible } from "../ui/visible.tsx";
import { LaneActions } from "./actions.tsx";
import { Budget } from "./budget.tsx";
import { CascadeRepos, IncomingCascade, isOwnCascade } from "./cascades.tsx";
import { History } from "./history.tsx";
import { LaneState, useLaneProgress } from "./standing.tsx";
import { parentOf } from "./tree.ts";

const MOST_TASKS = 10;

function Paused({ lane: { hold, stop, status } }: { lane: Lane }): ReactNode {
  if (status !== "held" && status !== "stopped") return null;
  const order = stop ?? hold;
  return (
    <div className="notice" data-tone={status === "held" ? "warn" : "bad"}>
      <p>
        {order
          ? `It is ${status} by ${!stop && hold?.automatic ? "zz" : order.by}${order.reason ? `: ${order.reason}` : "."}`
          : `It is ${status} because a Lane above it is.`}
      </p>
    </div>
  );
}

function LaneTasks({ lane }: { lane: string }): ReactNode {
  const { repo } = useRepo();
  const read = useRead("task_list", { repo, lane, newest_first: true, limit: MOST_TASKS });
  return (
    <Panel title="Newest tasks" actions={<Link href={paths.tasks(repo, { lane })}>See all</Link>} flush>
      <Loaded read={read}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title="This Lane has no tasks of its own." />
          ) : (
            <ul className="rows">
              {items.map((task) => (
                <TaskRow key={task.id} task={task} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Panel>
  );
}

/** A cascade's Lanes in other repos are left to the panel of its repos. */
function Below({ lanes }: { lanes: Output<"lane_get">["related_lanes"] }): ReactNode {
  const { repo: own } = useRepo();
  const shown = lanes.filter(({ repo }) => repo === own);
  if (shown.length === 0) return null;
  return (
    <Panel title="Lanes below" flush>
      <ExpandableList items={shown}>
        {({ lane, status }) => (
          <li key={lane}>
            <span className="grow">
              <LaneLink lane={lane} />
            </span>
            <LaneState id={lane} status={status} />
          </li>
        )}
      </ExpandableList>
    </Panel>
  );
}

function agentsOf(names: string[]): ReactNode {
  return (
    names.length > 0 &&
    names.map((name) => (
      <div key={name}>
        <Agent name={name} />
      </div>
    ))
  );
}

function Details({ lane }: { lane: Output<"lane_get"> }): ReactNode {
  const parent = parentOf(lane);
  const facts = {
    Below: parent && <LaneLink lane={parent} />,
    "Part of": lane.part_of && <Linked text={lane.part_of} />,
    Target: <code>{visible(lane.target)}</code>,
    Spent: lane.budget && <Budget budget={lane.budget} />,
    Review: lane.review_gate === "end_of_lane" ? "Once, at its end" : "Of each Changeset",
    Scope: lane.scope.length > 0 && <code>{lane.scope.join(" ")}</code>,
    Coordinators: agentsOf(lane.coordinators),
    Maintainers: agentsOf(lane.maintainers),
  };
  return (
    <Panel title="Details">
      {lane.objective && <Markdown text={lane.objective} />}
      <Facts facts={facts} />
    </Panel>
  );
}

export function LanePage(): ReactNode {
  const { repo } = useRepo();
  const { lane: id = "" } = useParams();
  const read = useRead("lane_get", { repo, lane: id });
  const { data: lane } = read;
  const progress = useLaneProgress([id]).get(id);
  if (!lane && !read.error) return <Loading />;
  const lead = lane && (
    <>
      <LaneState id={id} status={lane.status} />
      {lane.trigger.kind === "cascade" ? <Badge>cascade</Badge> : id !== ROOT_LANE && <code>{id}</code>}
      {progress && <ProgressLine of={progress} />}
    </>
  );
  const actions = lane && (
    <>
      <Link className="button" href={paths.graph(repo, id)}>
        See the graph
      </Link>
      <LaneActions lane={lane} />
    </>
  );
  return (
    <Page title={laneName(lane ?? { id })} lead={lead} actions={actions}>
      <Loaded read={read}>
        {(lane) => (
          <>
            <Paused lane={lane} />
            <IncomingCascade lane={lane} />
            <div className="with-side">
              <div className="stack">
                {isOwnCascade(lane) && <CascadeRepos id={id} />}
                <LaneTasks lane={id} />
                {lane.gathered.length > 0 && (
                  <Panel title="Gathered on its branch" flush>
                    <ExpandableList items={lane.gathered}>
                      {(part) => (
                        <li key={part}>
                          <ChangesetLink id={part} />
                        </li>
                      )}
                    </ExpandableList>
                  </Panel>
                )}
                <History entries={lane.history} />
              </div>
              <div className="stack">
                <Details lane={lane} />
                <Below lanes={lane.related_lanes} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
