import { type ReactNode, useMemo } from "react";
import { useLocation, useSearchParams } from "wouter";
import type { Task } from "../../src/protocol/nouns/task.ts";
import type { Output } from "../../src/protocol/operations/registry.ts";
import { counted } from "../../src/protocol/text.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { parentOf } from "../lanes/tree.ts";
import { paths } from "../paths.ts";
import { LaneSelect } from "../tasks/lane-select.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loading, Problem } from "../ui/states.tsx";
import { Drawing } from "./drawing.tsx";
import { graphOf } from "./model.ts";

/** How many of each list are read, to choose from. */
const READ = 200;

interface Lists {
  /** The chosen Lane's newest tasks, which may be too old to be in `recent`. */
  own: Output<"task_list">;
  recent: Output<"task_list">;
  stalled: Output<"task_list">;
  begun: Output<"task_list">;
  lanes: Output<"lane_list">;
  cascades: Output<"cascade_list">;
}

const URGENCY: Task["state"][] = ["needs_attention", "in_flight", "open", "landed", "closed"];

function Picture({
  lane,
  total,
  own,
  recent,
  stalled,
  begun,
  lanes,
  cascades,
}: Lists & { lane?: string; total?: number }): ReactNode {
  const { repo } = useRepo();
  const graph = useMemo(() => {
    // A Lane is newer than the one above it, so one pass from the oldest finds the whole family.
    const family = new Set<string | null | undefined>([lane]);
    for (const one of lanes.items.toReversed()) if (family.has(parentOf(one))) family.add(one.id);
    const isWanted = (id: string): boolean => !lane || family.has(id);
    const read = new Map([stalled, begun, own, recent].flatMap(({ items }) => items).map((task) => [task.id, task]));
    const tasks = [...read.values()]
      .filter((task) => isWanted(task.lane))
      .sort((one, other) => URGENCY.indexOf(one.state) - URGENCY.indexOf(other.state));
    return graphOf({ repo, tasks, lanes: lanes.items.filter(({ id }) => isWanted(id)), cascades: cascades.items });
  }, [repo, lane, own, recent, stalled, begun, lanes, cascades]);
  if (graph.nodes.length === 0)
    return (
      <Empty title="There is nothing to draw yet.">
        Tasks, Lanes and cascades show here, with what waits for what.
      </Empty>
    );

  const { leftOut } = graph;
  const tasks = lane || !total ? leftOut.tasks : total - graph.nodes.filter(({ kind }) => kind === "task").length;
  const missing = [
    tasks > 0 && counted(tasks, "task"),
    lane && recent.next_cursor && `tasks older than the newest ${READ}`,
    leftOut.lanes > 0 && counted(leftOut.lanes, "Lane"),
    lanes.next_cursor && `Lanes older than the newest ${READ}`,
    leftOut.repos > 0 && counted(leftOut.repos, "dependent repo"),
    cascades.next_cursor && `the repos of cascades after the first ${READ}`,
    leftOut.dependencies > 0 && `${counted(leftOut.dependencies, "arrow")} from what is not drawn`,
  ].filter(Boolean);
  return (
    <>
      {missing.length > 0 && <p className="notice">Left out: {missing.join("; ")}. Choose a Lane to see more of it.</p>}
      <Drawing graph={graph} />
    </>
  );
}

export function GraphPage(): ReactNode {
  const { repo } = useRepo();
  const [query] = useSearchParams();
  const [, navigate] = useLocation();
  const lane = query.get("lane") || undefined;
  const newest = { repo, newest_first: true, limit: READ };
  const reads = {
    own: useRead("task_list", { ...newest, lane }),
    recent: useRead("task_list", newest),
    stalled: useRead("task_list", { ...newest, state: "needs_attention" }),
    begun: useRead("task_list", { ...newest, state: "in_flight" }),
    lanes: useRead("lane_list", newest),
    cascades: useRead("cascade_list", { repo, limit: READ }),
  };
  const { data: status } = useRead("repo_status", { repo });
  const total = status && Object.values(status.tasks).reduce((sum, count) => sum + count);
  const lacking = Object.values(reads).find(({ data }) => !data);
  const lists = Object.fromEntries(Object.entries(reads).map(([name, { data }]) => [name, data])) as unknown as Lists;
  const filter = (
    <LaneSelect
      aria-label="Draw the Lane"
      className="lane-filter"
      none="Every Lane"
      value={lane ?? ""}
      onChange={({ target }) => navigate(paths.graph(repo, target.value))}
    />
  );
  return (
    <Page
      title="Graph"
      width="full"
      lead="An arrow leads to what waits. A dashed line leads to what is within."
      actions={filter}
    >
      {!lacking && <Picture {...lists} lane={lane} total={total} />}
      {lacking && (lacking.error ? <Problem error={lacking.error} retry={lacking.refetch} /> : <Loading />)}
    </Page>
  );
}
