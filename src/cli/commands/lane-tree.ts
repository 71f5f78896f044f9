import { Command } from "commander";
import { groupBy } from "../../protocol/groups.ts";
import type { Lane, LaneStatus, RelatedLane } from "../../protocol/nouns/lane.ts";
import { type Task, TaskState } from "../../protocol/nouns/task.ts";
import { exactUsdText } from "../../protocol/words/plain.ts";
import { dim, headline, type Text, table } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { collect } from "../paging.ts";
import { stateText } from "../views/state.ts";

/** A Lane of another repo has only its status. */
interface LaneNode {
  repo: string;
  lane: string;
  status: LaneStatus;
  name?: string;
  tasks?: Partial<Record<TaskState, number>>;
  /** Includes the spending of its descendants. */
  spent_usd?: number;
  children: LaneNode[];
}

function keyOf({ repo, lane }: { repo: string; lane: string }): string {
  return `${repo} ${lane}`;
}

function buildTree(top: Lane, related: RelatedLane[], lanes: Map<string, Lane>, tasks: Map<string, Task[]>): LaneNode {
  const below = groupBy(related, ({ origin }) => keyOf(origin));
  function branch({ repo, lane, status }: Omit<RelatedLane, "origin">): LaneNode {
    const children = (below.get(keyOf({ repo, lane })) ?? []).map(branch);
    const own = repo === top.repo ? lanes.get(lane) : undefined;
    if (!own) return { repo, lane, status, children };
    const counts: LaneNode["tasks"] = {};
    for (const { state } of tasks.get(lane) ?? []) counts[state] = (counts[state] ?? 0) + 1;
    return { repo, lane, status, name: own.name, tasks: counts, spent_usd: own.budget?.spent_usd ?? 0, children };
  }
  return branch({ repo: top.repo, lane: top.id, status: top.status });
}

function rowsOf(branch: LaneNode, home: string, lead = "", indent = ""): Text[][] {
  const { repo, lane, status, name = "", tasks, spent_usd, children } = branch;
  const counts = TaskState.options.flatMap((state) =>
    tasks?.[state] ? `${tasks[state]} ${state.replace("_", " ")}` : [],
  );
  const id = [dim(lead), repo === home ? lane : `${repo} ${lane}`];
  return [
    [id, stateText(status), counts.join(", "), spent_usd ? exactUsdText(spent_usd) : "", headline(name)],
    ...children.flatMap((child, index) =>
      index < children.length - 1
        ? rowsOf(child, home, `${indent}├─ `, `${indent}│  `)
        : rowsOf(child, home, `${indent}└─ `, `${indent}   `),
    ),
  ];
}

async function tree(context: Context, id: string | undefined): Promise<void> {
  const { client, repo } = await context.inRepo();
  const lanes = await collect(client.list("lane_list", { repo }));
  const byId = new Map(lanes.map((lane) => [lane.id, lane]));
  const tasks = groupBy(await collect(client.list("task_list", { repo })), ({ lane }) => lane);
  const named = id ?? context.lane;
  const tops = named ? [named] : lanes.filter(({ origin, repo }) => origin?.repo !== repo).map((lane) => lane.id);
  const trees: LaneNode[] = [];
  for (const lane of tops) {
    const top = await client.call("lane_get", { repo, lane });
    trees.push(buildTree(top, top.related_lanes, byId, tasks));
  }
  context.output.result({ lanes: trees }, () => table(trees.flatMap((top) => rowsOf(top, top.repo))));
}

export function laneTreeCommand(): Command {
  return new Command("tree")
    .description("Draw a Lane and its descendants, with their status, tasks and spend")
    .argument("[lane]", "its id (default: every Lane)")
    .action(withContext(tree));
}
