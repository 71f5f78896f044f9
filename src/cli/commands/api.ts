import { Command } from "commander";
import type { Operation } from "../../protocol/operations/define.ts";
import { quote } from "../../protocol/refusal.ts";
import { bold, jsonText, table } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import { parseJsonObject } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";

async function readInput(name: string, json: string | undefined): Promise<Record<string, unknown>> {
  const text = json === "-" ? await readText("-") : (json ?? "{}");
  try {
    return parseJsonObject(text);
  } catch (error) {
    const hint = `See what it takes with \`zz api ${name} --schema\`.`;
    throw wrongUsage(`Can't use the input for ${name}. ${(error as Error).message}`, hint);
  }
}

/** Adds the repo and Lane from the command line or the checkout, where the input lacks them. */
async function withRepoAndLane(
  context: Context,
  operation: Operation,
  input: Record<string, unknown>,
): Promise<unknown> {
  const { repo, lane } = operation.input.shape;
  const filled = lane && context.lane !== undefined ? { lane: context.lane, ...input } : input;
  if (repo && typeof input.repo === "string") return { ...filled, repo: await context.repo(input.repo) };
  const wanted =
    repo && !("repo" in input) && (context.options.repo !== undefined || !repo.safeParse(undefined).success);
  return wanted ? { repo: await context.repo(), ...filled } : filled;
}

async function api(
  context: Context,
  name: string | undefined,
  json: string | undefined,
  options: { schema?: boolean },
): Promise<void> {
  const { isOperationName, operations } = await import("../../protocol/operations/registry.ts");
  const show = (value: unknown): void => context.output.result(value, () => [jsonText(value, 2)]);
  if (name === undefined) {
    const items = Object.entries(operations).map(([name, { summary, writes }]) => ({ name, summary, writes }));
    return context.output.result({ items, next_cursor: null }, () =>
      table(items.map(({ name, summary }) => [bold(name), summary])),
    );
  }
  if (!isOperationName(name)) {
    const { closest } = await import("fastest-levenshtein");
    const nearest = closest(name, Object.keys(operations));
    throw wrongUsage(`There is no operation ${quote(name)}.`, `Did you mean ${nearest}? \`zz api\` lists them all.`);
  }
  const operation: Operation = operations[name];
  if (options.schema) return show(operation.input.toJSONSchema({ io: "input", unrepresentable: "any" }));
  const input = await withRepoAndLane(context, operation, await readInput(name, json));
  show(await (await context.client()).call(name, input as never));
}

export function apiCommand(): Command {
  return new Command("api")
    .summary("Call any operation by name")
    .description(
      "Call any operation by name, and print its result as JSON. `repo` is filled in from -R or the checkout. " +
        "With no operation, list them.",
    )
    .argument("[operation]", "such as ask_list")
    .argument("[json]", "its input as a JSON object, or - to read that from standard input")
    .option("--schema", "print the JSON Schema of its input, and don't call it")
    .action(withContext(api));
}
