import { ROOT_LANE } from "../../src/protocol/names.ts";
import type { Cascade } from "../../src/protocol/nouns/cascade.ts";
import type { Lane } from "../../src/protocol/nouns/lane.ts";
import type { Task, WorkProgress } from "../../src/protocol/nouns/task.ts";
import { shownStateOf } from "../../src/protocol/words/ask.ts";
import { parentOf } from "../lanes/tree.ts";
import { paths } from "../paths.ts";
import { laneName } from "../ui/links.tsx";
import { titleOf } from "../ui/visible.tsx";

const MOST = { tied: 200, tasks: 60, lanes: 40, repos: 20 };

export interface Node {
  id: string;
  kind: "task" | "Lane" | "cascade" | "repo";
  title: string;
  state: string;
  progress?: WorkProgress;
  /** Absent for a repo that the viewer can't read. */
  href?: string;
}

export interface Edge {
  from: string;
  to: string;
  /** `to` waits for `from`, or else is within it. */
  waits: boolean;
}

export interface Graph {
  nodes: Node[];
  edges: Edge[];
  /** Counts of what was not drawn, including the dependencies on tasks that were not drawn. */
  leftOut: { tasks: number; lanes: number; repos: number; dependencies: number };
}

interface Sources {
  repo: string;
  /** Most wanted first. */
  tasks: Task[];
  lanes: Lane[];
  cascades: Cascade[];
}

/**
 * Chooses the tasks to draw. Tasks with dependencies or parts come before unconnected ones, which a list shows just as
 * well.
 */
function chooseTasks(tasks: Task[]): Task[] {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const tied = tasks.flatMap((task) => {
    const others = [...task.depends_on, ...(task.parts ?? []), ...(task.parent ? [task.parent] : [])];
    return others.length > 0 ? [task, ...others.flatMap((id) => byId.get(id) ?? [])] : [];
  });
  const begun = tasks.filter(({ state }) => state === "needs_attention" || state === "in_flight");
  const first = [...new Set([...begun.slice(0, MOST.tasks / 2), ...tied])].slice(0, MOST.tied);
  return [...new Set([...first, ...tasks])].slice(0, Math.max(first.length, MOST.tasks));
}

export function graphOf({ repo, cascades, ...given }: Sources): Graph {
  const tasks = chooseTasks(given.tasks);
  // Don't draw the Lane that was opened for a part, since the part's own node represents it.
  const folded = new Set(tasks.flatMap(({ parent, lane }) => (parent ? lane : [])));
  const used = new Set(tasks.map(({ lane }) => lane));
  const own = given.lanes.filter(({ id, part_of }) => id !== ROOT_LANE && !(part_of && folded.has(id)));
  const lanes = own
    .toSorted((one, other) => Number(used.has(other.id)) - Number(used.has(one.id)))
    .slice(0, MOST.lanes);
  const targets = cascades
    .filter(({ id }) => lanes.some((lane) => lane.id === id))
    .flatMap(({ id, targets }) => targets.map((target) => ({ ...target, lane: String(id) })));

  const nodes: Node[] = [];
  const edges: Edge[] = [];
  for (const lane of lanes) {
    const { id, status, part_of } = lane;
    const cascade = cascades.find((each) => each.id === id);
    nodes.push({
      id: `lane ${id}`,
      kind: cascade ? "cascade" : "Lane",
      title: laneName(lane),
      state: cascade?.rolled ? "rolled" : status,
      href: paths.lane(repo, id),
    });
    edges.push({ from: part_of ?? `lane ${parentOf(lane)}`, to: `lane ${id}`, waits: false });
  }
  for (const task of tasks) {
    const { id, description, lane, parent, depends_on, progress } = task;
    nodes.push({
      id,
      kind: "task",
      title: titleOf(description),
      state: shownStateOf(task),
      progress,
      href: paths.ask(repo, id),
    });
    for (const from of depends_on) edges.push({ from, to: id, waits: true });
    // Draw the edge from a Lane or parent only to the first task of a chain.
    const follows = tasks.some(
      (other) => depends_on.includes(other.id) && (parent ? other.parent === parent : other.lane === lane),
    );
    if (!follows) edges.push({ from: parent ?? `lane ${lane}`, to: id, waits: false });
  }
  for (const { repo: other, lane, state, through } of targets.slice(0, MOST.repos)) {
    const id = `${lane} in ${other}`;
    const isReadable = other.includes("/");
    nodes.push({
      id,
      kind: "repo",
      state,
      title: isReadable ? other : "A private repo",
      href: isReadable ? paths.lanes(other) : undefined,
    });
    if (through.length === 0) edges.push({ from: `lane ${lane}`, to: id, waits: false });
    for (const first of through) edges.push({ from: `${lane} in ${first}`, to: id, waits: true });
  }

  const shown = new Set(nodes.map(({ id }) => id));
  return {
    nodes,
    edges: edges.filter(({ from }) => shown.has(from)),
    leftOut: {
      tasks: given.tasks.length - tasks.length,
      lanes: own.length - lanes.length,
      repos: Math.max(0, targets.length - MOST.repos),
      dependencies: edges.filter(({ from, waits }) => waits && !shown.has(from)).length,
    },
  };
}
