import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { formatChecklist } from "../../backlog/checklist-notes.ts";
import type { Item } from "../../backlog/item.ts";
import { openFolder } from "../../folders/folder.ts";
import type { Part } from "../../protocol/operations/parts.ts";
import { conflict, Refusal } from "../../protocol/refusal.ts";
import { laneIdFor } from "../../protocol/rules/lanes.ts";
import { exactUsdText } from "../../protocol/words/plain.ts";
import { counted, dim, shellWord, yellow } from "../../terminal/text.ts";
import { commandRunner } from "../../worker/agent/command-runner.ts";
import { FailedRun, type RunCost } from "../../worker/agent/result.ts";
import { planParts } from "../../worker/plan.ts";
import type { Context } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { interruptible } from "../interrupt.ts";
import { accessTo } from "../repo/git-access.ts";

const OUTPUT_TAIL_CHARACTERS = 2_000;

/**
 * Converts parts to checklist items. An agent's ids can be any text, so they are turned into single-word keys. A part
 * with no id gets no key.
 */
function itemsOf(parts: readonly Part[]): Item[] {
  const keys = new Map<string, string>();
  return parts.map(({ id, description, after = [], priority, not_before, paths, decompose }) => {
    let key = "";
    if (id !== undefined) {
      key = laneIdFor(id);
      for (let number = 2; [...keys.values()].includes(key); number++) key = `${laneIdFor(id)}-${number}`;
      keys.set(id, key);
    }
    return {
      key,
      description,
      after: after.map((name) => keys.get(name) as string),
      priority,
      not_before,
      paths,
      decompose,
    };
  });
}

async function plan(context: Context, task: string, agent: string, signal: AbortSignal): ReturnType<typeof planParts> {
  const runner = commandRunner({ agent, path: process.env.PATH });
  const { client, repo } = await context.inRepo();
  const hosted = await client.call("repo_get", { repo });
  const access = await accessTo(context, hosted, "read");
  const machine = await context.machine(hosted);
  const folder = await openFolder({ machine, repo: hosted, access, purpose: "plan", keep: [], signal });
  let tail = "";
  const onOutput = (text: string): void => {
    tail = (tail + text).slice(-OUTPUT_TAIL_CHARACTERS);
  };
  const onCost = (cost: RunCost): Promise<void> =>
    client.call("cost_report", { repo, ...cost }).then(
      () => {},
      (error: Error) => {
        // A viewer can't record costs, which needs no warning. No other failure may lose a plan that has been paid for.
        if (error instanceof Refusal && error.kind === "forbidden") return;
        context.output.note(yellow(`The cost was not recorded: ${error.message}`));
      },
    );
  try {
    await folder.clone({ branch: hosted.default_branch, base: hosted.head, head: hosted.head, agent: "zz" });
    return await planParts({ task, runner, folder, signal, onOutput, onCost });
  } catch (error) {
    if (!(error instanceof FailedRun)) throw error;
    const message = `${error.message}\n${tail}`.trimEnd();
    throw new Refusal("broken", "agent_failed", message, "Nothing was posted. Run it again, or try another --agent.");
  } finally {
    folder.release();
  }
}

/** Has an agent write a task's parts as a checklist, and posts nothing. */
export async function draftChecklist(
  context: Context,
  task: string,
  { agent, out }: { agent?: string; out?: string },
): Promise<void> {
  if (!agent?.trim()) throw wrongUsage("--draft needs an agent to write it.", "Add --agent CMD, as for `zz work`.");
  if (out !== undefined && existsSync(out))
    throw conflict("file_exists", `${out} exists already.`, "Remove it, or give --out another name.");
  const { output } = context;
  const { parts, costUsd } = await interruptible((signal) =>
    output.progress("Planning", () => plan(context, task, agent, signal)),
  );
  const checklist = formatChecklist(itemsOf(parts));
  const lines = checklist.trimEnd().split("\n");
  if (out !== undefined) {
    await writeFile(out, checklist, { flag: "wx" }).catch((error: unknown) => {
      // The run has been paid for, so the plan is printed and not lost.
      output.print(lines);
      throw error;
    });
  }
  output.result({ parts, checklist, cost_usd: costUsd }, () =>
    out === undefined ? lines : [`Wrote ${counted(parts.length, "part")} to ${out}.`],
  );
  const cost = costUsd === null ? "unknown" : exactUsdText(costUsd);
  output.note(dim(`Cost: ${cost}. Nothing is posted until you run: zz repo ask --file ${shellWord(out ?? "FILE")}`));
}
