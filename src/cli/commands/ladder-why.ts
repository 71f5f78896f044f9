import { Command } from "commander";
import type { Decision, Review } from "../../protocol/nouns/changeset.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { inWords } from "../../protocol/words/plain.ts";
import {
  bold,
  dim,
  fields,
  headline,
  indented,
  pathText,
  shortCommit,
  type Text,
  yellow,
} from "../../terminal/text.ts";
import { parseCount } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";

type Change = Output<"ladder_why">["changes"][number];

function decisionText(decision: Decision | null): string {
  if (!decision) return "None. It is older than zz here, or came in behind a commit that was pushed.";
  const { merged_via, reason, by, at, checks } = decision;
  const passed = checks.length > 0 ? `; passed ${checks.join(", ")}` : "";
  return `${inWords(merged_via)}, by ${by} on ${at.slice(0, 10)}${passed}${reason ? ` (${reason})` : ""}`;
}

function reviewText({ verdict, agent, model, reason, lazy }: Review): string {
  if (lazy) return "nobody objected in time";
  return `${verdict === "approve" ? "approved" : "denied"} by ${agent}${model ? ` (${headline(model)})` : ""}${reason ? `: ${headline(reason)}` : ""}`;
}

function changeLines({ commit, author, at, message, summary, decision, changeset, parts, task }: Change): Text[] {
  const facts = fields({
    Summary: summary?.replace(/\s+/g, " "),
    Task: task && `${task.id}  ${headline(task.description)} (from ${task.from})`,
    Feedback: task?.feedback.map(({ from, text }) => `${from}: ${headline(text)}`).join("; "),
    Changeset: changeset?.id,
    Parts: parts?.map(({ id, author }) => `${id} by ${author}`).join("; "),
    Review: changeset && (changeset.reviews.map(reviewText).join("; ") || "None."),
    Decision: decisionText(decision),
  });
  const heading = [yellow(shortCommit(commit)), "  ", bold(headline(message)), dim(`  ${author}, ${at.slice(0, 10)}`)];
  return ["", heading, ...facts.map((line) => ["  ", line])];
}

async function why(context: Context, place: string, { limit }: { limit?: number }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const [, path = place, line] = /^(.+):(\d+)$/s.exec(place) ?? [];
  const result = await client.call("ladder_why", { repo, path, line: line ? Number(line) : undefined, limit });
  context.output.result(result, () => [
    bold(pathText(place)),
    ...(result.line ? indented(result.line.text) : []),
    ...result.changes.flatMap(changeLines),
  ]);
}

export function ladderWhyCommand(): Command {
  return new Command("why")
    .description("Show the task, review and Decision behind some code")
    .argument("<path>", "from the repo's root: a folder, a file, or FILE:LINE as it is at zz's head")
    .option("--limit <n>", "the most commits to show for a file or folder (default: 5)", parseCount)
    .action(withContext(why));
}
