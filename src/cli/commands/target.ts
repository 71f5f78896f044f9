import { Command } from "commander";
import { REMOTE } from "../../checkout/checkout.ts";
import { matchesBranch, without } from "../../protocol/globs.ts";
import type { Policy, TargetRule } from "../../protocol/nouns/policy.ts";
import type { TargetStatus } from "../../protocol/operations/targets.ts";
import { conflict, missing, quote } from "../../protocol/refusal.ts";
import { patternOf } from "../../protocol/rules/targets.ts";
import { some } from "../../protocol/text.ts";
import { shortCommit } from "../../protocol/words/plain.ts";
import type { Text } from "../../terminal/text.ts";
import { dim, listing, red } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { collect, type PageOptions, paged, showList } from "../paging.ts";

function targetCells({ name, head, waiting, red_head, overrides }: TargetStatus): Text[] {
  const queue = [
    waiting > 0 ? `${waiting} approved` : "empty",
    red_head ? red(`, and the head fails ${red_head.check}`) : "",
  ];
  return [name, head ? shortCommit(head) : "", queue, overrides.join(", ")];
}

async function list(context: Context, options: PageOptions): Promise<void> {
  const { client, repo } = await context.inRepo();
  await showList(
    context.output,
    options,
    (paging) => client.call("target_list", { repo, ...paging }),
    (targets) => listing(["TARGET", "HEAD", "QUEUE", "OVERRIDES"], targets.map(targetCells), "No more targets."),
  );
}

/** Changes the Policy's `targets`, and returns the names of the branches that are targets before and after. */
async function changeTargets(
  context: Context,
  change: (rules: TargetRule[]) => TargetRule[],
): Promise<{ policy: Policy; before: string[]; after: string[] }> {
  const { client, repo } = await context.inRepo();
  const names = async (): Promise<string[]> =>
    (await collect(client.list("target_list", { repo }))).map(({ name }) => name);
  const [{ targets }, before] = [await client.call("policy_get", { repo }), await names()];
  const policy = await client.call("policy_set", { repo, policy: { targets: change(targets) }, was: { targets } });
  return { policy, before, after: await names() };
}

async function add(context: Context, pattern: string): Promise<void> {
  const declare = (rules: TargetRule[]): TargetRule[] =>
    rules.some((rule) => patternOf(rule) === pattern) ? rules : [...rules, pattern];
  const { policy, after } = await changeTargets(context, declare);
  const matched = after.filter((name) => matchesBranch(pattern, name));
  context.output.result(policy, () =>
    matched.length > 0
      ? [`Changes can now land on ${some(matched, 10)}, which can no longer be rewritten or deleted.`]
      : [
          `Declared ${pattern}. No branch matches it yet.`,
          dim(`To start one: git push ${REMOTE} HEAD:refs/heads/NAME`),
        ],
  );
}

/** A branch that a later entry also matches would stay a target, and lose its own checks and reviews unnoticed. */
function checkRetires(branches: readonly string[], kept: readonly TargetRule[]): void {
  for (const branch of branches) {
    const other = kept.map(patternOf).find((pattern) => matchesBranch(pattern, branch));
    if (other)
      throw conflict(
        "still_a_target",
        `${branch} would stay a target, under the rules of ${quote(other)}, so nothing was changed.`,
        "Narrow or retire that entry first. To drop only this entry's rules, edit targets with: zz repo policy set",
      );
  }
}

async function retire(context: Context, pattern: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const own = (await collect(client.list("target_list", { repo }))).filter((target) => target.pattern === pattern);
  const { policy, before, after } = await changeTargets(context, (rules) => {
    const kept = rules.filter((rule) => patternOf(rule) !== pattern);
    checkRetires(
      own.map(({ name }) => name),
      kept,
    );
    if (kept.length < rules.length) return kept;
    throw missing(
      "target_not_found",
      `The Policy's targets has no entry ${quote(pattern)}.`,
      rules.length > 0
        ? `Its entries are ${some(rules.map(patternOf), 10)}.`
        : "It has none, and the default branch is always a target.",
    );
  });
  const retired = without(before, after);
  context.output.result(policy, () => [
    retired.length > 0
      ? `Retired ${some(retired, 10)}. Changes for a retired branch are held, and its tasks need attention: zz status`
      : `Removed ${pattern} from the targets, which retires no branch.`,
  ]);
}

export function targetCommand(): Command {
  const target = new Command("target").description("List, declare and retire the branches that changes land on");
  paged(target.command("list").description("List the targets, with their heads and queues")).action(withContext(list));
  target
    .command("add")
    .description("Let changes land on more branches, which are then protected as the default branch is")
    .argument("<pattern>", "a branch, or a pattern such as 'release/*'")
    .action(withContext(add));
  target
    .command("retire")
    .description("Take an entry out of the Policy's targets. The branches stay")
    .argument("<pattern>", "the entry, as it was declared")
    .action(withContext(retire));
  return target;
}
