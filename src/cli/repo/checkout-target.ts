import { commitOf, currentBranch } from "../../checkout/checkout.ts";
import { branchLeftFor, nearestBranches, upstreamOf } from "../../checkout/lineage.ts";
import { fetchCommit, hostedRefs } from "../../checkout/transfer.ts";
import { branchRef } from "../../protocol/names.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { conflict, quote } from "../../protocol/refusal.ts";
import { some } from "../../protocol/text.ts";
import { shellWord } from "../../protocol/words/plain.ts";
import type { Context } from "../context.ts";
import { collect } from "../paging.ts";
import { preparePrompts } from "../prompts.ts";
import { accessTo } from "./git-access.ts";

type Hosted = Output<"repo_get">;

/** A target, with its head as zz has it now. */
export interface TargetHead {
  name: string;
  head: string | null;
}

export async function targetsOfRepo(context: Context, hosted: Hosted): Promise<TargetHead[]> {
  return collect((await context.client()).list("target_list", { repo: hosted.slug }));
}

export function targetNamed(targets: readonly TargetHead[], name: string): TargetHead {
  const found = targets.find((target) => target.name === name);
  if (found) return found;
  throw conflict(
    "not_a_target",
    `${quote(name)} is not a target, or zz has no such branch. The targets are ${some(
      targets.map((each) => each.name),
      10,
    )}.`,
    `An owner can declare it: zz target add ${shellWord(name)}`,
  );
}

export async function fetchTarget(context: Context, hosted: Hosted, { name, head }: TargetHead): Promise<void> {
  if (head) await fetchCommit(await context.checkout(), await accessTo(context, hosted, "read"), branchRef(name), head);
}

/** The target that the checkout's commits come from, or else a sentence that says why that is not clear. */
export async function originOfCheckout(
  context: Context,
  hosted: Hosted,
  targets: readonly TargetHead[],
): Promise<TargetHead | { doubt: string }> {
  const checkout = await context.checkout();
  const current = await currentBranch(checkout);
  const own = targets.find(({ name }) => name === current);
  if (own) return own;
  const [main] = targets as [TargetHead];
  const upstream = current && (await upstreamOf(checkout, current));
  const branches = current ? await hostedRefs(checkout, await accessTo(context, hosted, "read")) : undefined;
  const other = [current, upstream].find(
    (name) => name && branches?.has(branchRef(name)) && !targets.some((target) => target.name === name),
  );
  if (other) return { doubt: `This checkout follows ${other}, a branch of ${hosted.slug} that is not a target.` };
  if (targets.length === 1 || !(await commitOf(checkout, "HEAD"))) return main;

  for (const target of targets) await fetchTarget(context, hosted, target);
  const nearest = await nearestBranches(
    checkout,
    new Map(targets.flatMap(({ name, head }) => (head ? [[name, head]] : []))),
  );
  const likely = [
    nearest.length === 1 ? nearest[0] : undefined,
    upstream,
    await branchLeftFor(checkout, current),
    main.name,
  ];
  const name = likely.find((each) => each && nearest.includes(each));
  return name ? targetNamed(targets, name) : { doubt: "This checkout's commits could come from more than one target." };
}

/** The target that was named, or else the one that the checkout came from. If that is not clear, it asks. */
export async function targetOfCheckout(
  context: Context,
  hosted: Hosted,
  named: string | undefined,
): Promise<TargetHead> {
  const targets = await targetsOfRepo(context, hosted);
  if (named !== undefined) return targetNamed(targets, named);
  const origin = await originOfCheckout(context, hosted, targets);
  if (!("doubt" in origin)) return origin;
  const refusal = conflict(
    "target_unclear",
    origin.doubt,
    `Say which branch is meant: --target ${targets
      .map(({ name }) => shellWord(name))
      .slice(0, 5)
      .join(", or --target ")}`,
  );
  if (!context.output.interactive) throw refusal;
  const { select } = await preparePrompts();
  const options = targets.map(({ name }) => ({ value: name }));
  const choice = await select({ message: `${origin.doubt} Which branch is meant?`, options });
  if (typeof choice !== "string") throw refusal;
  return targetNamed(targets, choice);
}
