import { type Checkout, commitOf, mergeBase } from "../../checkout/checkout.ts";
import { isAncestor } from "../../checkout/lineage.ts";
import { fetchCommit } from "../../checkout/transfer.ts";
import { ROOT_LANE } from "../../protocol/names.ts";
import type { Changeset } from "../../protocol/nouns/changeset.ts";
import type { Task } from "../../protocol/nouns/task.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { conflict } from "../../protocol/refusal.ts";
import { shellWord } from "../../protocol/words/plain.ts";
import type { Context } from "../context.ts";
import {
  fetchTarget,
  originOfCheckout,
  type TargetHead,
  targetNamed,
  targetOfCheckout,
  targetsOfRepo,
} from "./checkout-target.ts";
import { accessTo } from "./git-access.ts";

type Hosted = Output<"repo_get">;

/** Where a checkout's change starts, and where it is to land. */
export interface Start {
  checkout: Checkout;
  target: string;
  /** Undefined while zz's repo is empty. */
  base: string | undefined;
  /** HEAD, and the other side of a merge that is not committed yet. */
  parents: string[];
}

/** A task or a Lane has its own target. Work from another one would bring all of that branch's commits with it. */
async function targetFor(
  context: Context,
  hosted: Hosted,
  owner: Task | Lane | undefined,
  named: string | undefined,
): Promise<TargetHead> {
  if (!owner || named !== undefined) return targetOfCheckout(context, hosted, named);
  const targets = await targetsOfRepo(context, hosted);
  const target = targetNamed(targets, owner.target);
  const origin = targets.length > 1 ? await originOfCheckout(context, hosted, targets) : target;
  if ("doubt" in origin || origin === target || !origin.head || !target.head) return target;
  const checkout = await context.checkout();
  for (const each of [origin, target]) await fetchTarget(context, hosted, each);
  const fork = await mergeBase(checkout, origin.head, "HEAD");
  if (!fork || (await isAncestor(checkout, fork, target.head))) return target;
  throw conflict(
    "wrong_target",
    `${owner.id} is for ${target.name}, and this checkout has commits of ${origin.name} that ${target.name} lacks.`,
    `Move your own commits there first: git rebase --onto ${target.head} ${fork}`,
  );
}

async function forkFromTarget(
  context: Context,
  hosted: Hosted,
  target: TargetHead,
  parents: string[],
): Promise<string | undefined> {
  if (!target.head) return undefined;
  await fetchTarget(context, hosted, target);
  const base = parents.length > 0 ? await mergeBase(await context.checkout(), target.head, ...parents) : undefined;
  if (base) return base;
  throw conflict(
    "unrelated_history",
    `This checkout's HEAD shares no history with ${target.name} of ${hosted.slug}.`,
    `Work in a checkout made by \`zz repo clone ${shellWord(hosted.slug)}\`.`,
  );
}

/** The newest commit of the Lane's branch that the checkout has. */
async function forkFromLane(
  context: Context,
  hosted: Hosted,
  lane: Lane | undefined,
  parents: string[],
): Promise<string | undefined> {
  if (!lane?.branch || !lane.head || parents.length === 0) return undefined;
  const checkout = await context.checkout();
  await fetchCommit(checkout, await accessTo(context, hosted, "read"), lane.branch, lane.head);
  return mergeBase(checkout, lane.head, ...parents);
}

/** The heads of the Changesets that work on a task may have been built on. */
async function headsBelow(context: Context, task: Task): Promise<(string | null | undefined)[]> {
  const { client, repo } = await context.inRepo();
  const get = (changeset: string): Promise<Changeset> =>
    client.call("changeset_get", { repo, changeset, analyse: false });
  const { claim, payload } = await client.call("ask_get", { repo, ask: task.ask });
  const declared = task.on && (await client.call("task_get", { repo, task: task.on })).changeset;
  const earlierId = task.changeset ?? payload.changeset ?? payload.draft;
  const earlier = typeof earlierId === "string" ? await get(earlierId) : undefined;
  return [earlier?.on && earlier.base, declared && (await get(declared)).head, claim?.on?.head];
}

type Lane = Output<"lane_get">;

/** Finds the newest commit of the checkout that zz has as a base: of the target, the Lane's branch, or a change below. */
export async function readStart(context: Context, ask: string | undefined, named?: string): Promise<Start> {
  const { client, repo } = await context.inRepo();
  const [checkout, hosted] = [await context.checkout(), await client.call("repo_get", { repo })];
  const heads = await Promise.all([commitOf(checkout, "HEAD"), commitOf(checkout, "MERGE_HEAD")]);
  const parents = heads.filter((commit) => commit !== undefined);
  const task = ask ? await client.call("task_get", { repo, task: ask }) : undefined;
  const laneId = task?.lane ?? context.lane ?? ROOT_LANE;
  const lane = laneId === ROOT_LANE ? undefined : await client.call("lane_get", { repo, lane: laneId });
  const isLaneBound = lane && (lane.branch !== null || lane.target !== hosted.default_branch);
  const target = await targetFor(context, hosted, task ?? (isLaneBound ? lane : undefined), named);
  let base = await forkFromTarget(context, hosted, target, parents);
  const onLane = await forkFromLane(context, hosted, lane, parents);
  if (onLane && (!base || (await isAncestor(checkout, base, onLane)))) base = onLane;
  for (const head of task && base ? await headsBelow(context, task) : []) {
    const isInCheckout = head && (await mergeBase(checkout, head, ...parents)) === head;
    if (isInCheckout && (await isAncestor(checkout, base as string, head))) base = head;
  }
  return { checkout, target: target.name, parents, base };
}
