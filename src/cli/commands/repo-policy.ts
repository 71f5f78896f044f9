import { Command } from "commander";
import { patternsOfPolicy } from "../../protocol/words/matches.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { noteMatches } from "../matches.ts";

const FILE = ["--file <path>", "change the keys that this YAML file has; - is standard input"] as const;

async function policy(
  context: Context,
  assignments: string[],
  file: string | undefined,
  target?: string,
): Promise<void> {
  const { changeFromAssignments, changeFromFile, policyText } = await import("../repo/policy-text.ts");
  if (file !== undefined && assignments.length > 0)
    throw wrongUsage("Give either KEY=VALUE or --file, not both.", "See `zz repo policy set --help`.");
  const change =
    file === undefined ? assignments.length > 0 && changeFromAssignments(assignments) : await changeFromFile(file);
  const { client, repo } = await context.inRepo();
  const now = change
    ? await client.call("policy_set", { repo, policy: change })
    : await client.call("policy_get", { repo, target });
  context.output.result(now, () => [policyText(now)]);
  if (change) await noteMatches(context, patternsOfPolicy(change));
}

async function set(context: Context, assignments: string[], { file }: { file?: string }): Promise<void> {
  if (assignments.length === 0 && file === undefined)
    throw wrongUsage("There is nothing to set.", "For example: zz repo policy set review.max_attempts=5");
  await policy(context, assignments, file);
}

export function repoPolicyCommand(): Command {
  const command = new Command("policy")
    .description("Show the repo's Policy as YAML, or change it")
    .option(...FILE)
    .action(withContext((context, { file }: { file?: string }) => policy(context, [], file)));
  command
    .command("show")
    .description("Show the Policy as YAML")
    .option("--target <branch>", "as it applies to this target")
    .action(withContext((context, { target }: { target?: string }) => policy(context, [], undefined, target)));
  command
    .command("set")
    .summary("Change some keys of the Policy")
    .description("Change some keys of the Policy. A section is merged key by key, and a list is replaced whole.")
    .argument(
      "[key=value...]",
      "a dotted key and a YAML value, such as review.max_attempts=5; text is taken as typed, and null clears it",
    )
    .option(...FILE)
    .action(withContext(set));
  return command;
}
