import type { WorkProgress } from "../../src/protocol/nouns/task.ts";
import { NO_PROGRESS } from "../../src/protocol/rules/progress.ts";
import { ProgressLine } from "../ui/progress.tsx";
import { StartCascade } from "./cascades.tsx";
import { NewLane } from "./lane-form.tsx";
import { LaneState, useLaneProgress } from "./standing.tsx";
import "./lanes.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Lane } from "../../src/protocol/nouns/lane.ts";
import { useList } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { laneName } from "../ui/links.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { titleOf } from "../ui/visible.tsx";
import { Budget } from "./budget.tsx";
import { type Branches, branchesOf } from "./tree.ts";

const PAGE_SIZE = 200;

function Tree({
  branches,
  progress,
  below,
}: {
  branches: Branches;
  progress: Map<string, WorkProgress>;
  below: Lane | null;
}): ReactNode {
  const { repo } = useRepo();
  const lanes = branches.get(below?.id ?? null);
  if (!lanes) return null;
  return (
    <ul className="lane-tree">
      {lanes.map((lane) => (
        <li key={lane.id}>
          <div className="row lane-row">
            <span className="grow">
              <Link className="title" href={paths.lane(repo, lane.id)}>
                {laneName(lane)}
              </Link>
              {titleOf(lane.objective) !== lane.name && <small className="muted">{titleOf(lane.objective)}</small>}
            </span>
            <ProgressLine of={progress.get(lane.id) ?? NO_PROGRESS} />
            <span>
              <Budget budget={lane.budget} />
            </span>
            <span className="lane-status">
              <LaneState {...lane} />
            </span>
          </div>
          <Tree branches={branches} progress={progress} below={lane} />
        </li>
      ))}
    </ul>
  );
}

export function LanesPage(): ReactNode {
  const { repo } = useRepo();
  const list = useList("lane_list", { repo, newest_first: true, limit: PAGE_SIZE });
  const progress = useLaneProgress(list.data?.map(({ id }) => id) ?? []);
  return (
    <Page
      title="Lanes"
      lead="Workstreams, each below the one that it came from."
      actions={
        <>
          <StartCascade />
          <NewLane />
        </>
      }
    >
      <div className="panel">
        <Loaded read={list}>
          {(lanes) => (
            <>
              <Tree branches={branchesOf(lanes)} progress={progress} below={null} />
              {lanes.length === 1 && (
                <Empty title="All work is in the root Lane.">
                  Open one for a stream of work. A task that is split opens one for each part.
                </Empty>
              )}
            </>
          )}
        </Loaded>
        {list.hasNextPage && (
          <button type="button" className="more" onClick={() => list.fetchNextPage()}>
            Show older Lanes
          </button>
        )}
      </div>
    </Page>
  );
}
