import { Command } from "commander";
import type { Task, TaskState } from "../../protocol/nouns/task.ts";
import { shownStateOf } from "../../protocol/words/ask.ts";
import { headline } from "../../protocol/words/plain.ts";
import type { Text } from "../../terminal/text.ts";
import { dim, listing } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { withContext } from "../context.ts";
import type { PageOptions } from "../paging.ts";
import { paged, showList } from "../paging.ts";
import { stateText } from "../views/state.ts";

interface FindOptions extends PageOptions {
  state?: TaskState;
  blocked?: boolean;
  agent?: string;
  target?: string;
}

function taskTable(tasks: readonly Task[]): Text[] {
  const rows = tasks.map((task) => [
    task.id,
    stateText(shownStateOf(task)),
    task.lane,
    [headline(task.description), dim(task.worker ? ` (${task.worker})` : "")],
  ]);
  return listing(["ID", "STATE", "LANE", "TASK"], rows, "No task matches.");
}

async function find(context: Context, words: string[], options: FindOptions): Promise<void> {
  const { client, repo } = await context.inRepo();
  const { state, blocked, agent, target } = options;
  const which = { repo, query: words.join(" "), lane: context.lane, state, blocked, agent, target, newest_first: true };
  await showList(context.output, options, (paging) => client.call("task_list", { ...which, ...paging }), taskTable);
}

export function askFindCommand(): Command {
  return paged(new Command("find").description("Find tasks by their words, newest first"))
    .argument("[words...]", "all must be in the task's text, in any order and letter case")
    .option("--state <state>", "only open, in_flight, needs_attention, landed or closed")
    .option("--blocked", "only open tasks that wait for something")
    .option("--agent <agent>", "only those that it holds, or made the newest change for")
    .option("--target <branch>", "only those that land on this branch")
    .action(withContext(find));
}
