import { Command } from "commander";
import type { Parts } from "../../protocol/operations/parts.ts";
import { subjectOf } from "../../protocol/words/ask.ts";
import { bold, counted, dim, headline, table } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { stateText } from "../views/state.ts";

/** Reads the parts from a checklist. An item refers to other items by their keys, and to existing Asks by their ids. */
async function partsIn(file: string): Promise<Parts> {
  const [{ parseChecklist }, { textKeysOf }] = await Promise.all([
    import("../../backlog/checklist.ts"),
    import("../../backlog/checklist-item.ts"),
  ]);
  const items = parseChecklist(await readText(file), file);
  if (items.length === 0)
    throw wrongUsage(`${file} has no open item.`, "A line reads: - [ ] api: Add the endpoint (after: schema)");
  const isAsk = (name: string): boolean => name.startsWith("ask-") && !items.some(({ key }) => key === name);
  return items.map(({ key, after, ...part }) => ({
    ...part,
    id: key === textKeysOf(part.description).key && !items.some((other) => other.after.includes(key)) ? undefined : key,
    after: after.filter((name) => !isAsk(name)),
    depends_on: after.filter(isAsk),
  }));
}

async function decompose(context: Context, id: string, texts: string[], { file }: { file?: string }): Promise<void> {
  if (texts.length > 0 === (file !== undefined))
    throw wrongUsage(
      "Give the parts either as arguments or with --file.",
      `Try: zz ask decompose ${id} "First" "Second"`,
    );
  const parts = file === undefined ? texts : await partsIn(file);
  const { client, repo } = await context.inRepo();
  const { ask } = await client.call("task_get", { repo, task: id });
  const split = await client.call("ask_decompose", { repo, ask, parts });
  context.output.result(split, () => [
    ["Split ", bold(split.task ?? split.id), ` into ${counted(split.parts.length, "part")}:`],
    ...table(
      split.parts.map((part) => [`  ${part.id}`, part.lane, stateText(part.state), headline(subjectOf(part.payload))]),
    ),
    dim(`Follow them with: zz lane tree ${split.lane}`),
  ]);
}

export function askDecomposeCommand(): Command {
  return new Command("decompose")
    .description("Split a task into parts, each in a Lane of its own")
    .argument("<id>", "the task's id, or that of any of its Asks")
    .argument("[part...]", "what to do in each")
    .option("--file <file>", "a checklist of the parts, or - for standard input")
    .action(withContext(decompose));
}
