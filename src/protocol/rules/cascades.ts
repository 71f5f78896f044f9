import {
  type CascadeRecord,
  type CascadeTarget,
  isSettled,
  type NewCascade,
  type OtherRepo,
  type Progress,
} from "../nouns/cascade.ts";
import type { Proposal } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord, LaneStatus } from "../nouns/lane.ts";
import type { Policy } from "../nouns/policy.ts";
import { fenced, titleOf } from "../text.ts";
import { type ActorContext, automatic, type RuleContext } from "./context.ts";
import { openLane } from "./lanes.ts";

/** Ahead of routine work, and behind reverts. */
const URGENT_PRIORITY = 1_000_000;

function cascadeLane(
  context: ActorContext,
  id: string,
  description: string,
  starter: string,
  origin?: LaneRecord,
): Draft<"LANE"> {
  const lane = openLane(context, id, origin, { repo: "", name: titleOf(description), objective: description });
  return { ...lane, opened: { ...lane.opened, trigger: { kind: "cascade", proposed_by: starter } } };
}

export function startCascade(
  context: ActorContext,
  id: string,
  origin: LaneRecord | undefined,
  cascade: NewCascade,
): Draft[] {
  return [
    cascadeLane(context, id, cascade.description, context.agent, origin),
    { type: "CASCADE", lane: id, from: context.agent, cascade },
  ];
}

interface Arrival {
  cascade: CascadeRecord;
  source: OtherRepo;
  /** The dependent's own id. */
  target: string;
  /** Whether the starter may post in the dependent. */
  mayPost: boolean;
  /** The patch, if it applies. */
  draft: Omit<Proposal, "task"> | undefined;
}

/**
 * Returns the entries that open a cascade's Lane and task in a dependent repo. If the starter may not post there, the
 * task is posted in the owner's name, and parked until a coordinator accepts it.
 */
export function openInDependent(context: RuleContext, { cascade, source, target, mayPost, draft }: Arrival): Draft[] {
  const { id, patch } = cascade;
  const by = { lane: id, from: mayPost ? cascade.from : context.owner };
  const task = context.newId("ask");
  const lane = cascadeLane({ ...context, agent: by.from, role: "contributor" }, id, cascade.description, cascade.from);
  const description = [
    cascade.description,
    `This is part of a cascade that ${cascade.from} started in ${source.name === source.id ? "a private repo" : source.name}, which this repo depends on.`,
    ...(patch && !draft ? ["Its patch does not apply here as it is:", fenced(patch, "diff")] : []),
  ].join("\n\n");
  const upstream = { ...source, target, task, accepted: mayPost };
  const drafts: Draft[] = [
    { ...lane, opened: { ...lane.opened, upstream } },
    {
      type: "ASK",
      ...by,
      id: task,
      kind: "work",
      payload: { description },
      ...(cascade.urgent && { priority: URGENT_PRIORITY }),
    },
  ];
  if (draft) drafts.push({ type: "CHANGESET", ...by, changeset: { ...draft, task }, draft: true });
  if (!mayPost) {
    const reason = `${cascade.from} may not post here, so a coordinator must accept it: zz cascade accept ${id}`;
    drafts.push({ type: "PARK", ...by, task, reason });
  }
  return drafts.map(automatic);
}

export function spentOn(targets: readonly Progress[]): number {
  return Math.round(targets.reduce((total, { spent_usd }) => total + spent_usd, 0) * 1e6) / 1e6;
}

export function isOverBudget({ cascade }: Policy, targets: readonly Progress[]): boolean {
  return cascade.budget_cap_usd !== null && spentOn(targets) >= cascade.budget_cap_usd;
}

/**
 * Returns the queued targets to open now. A target that waits for a person does not count towards the concurrency
 * limit.
 */
export function nextTargets(policy: Policy, targets: readonly CascadeTarget[]): CascadeTarget[] {
  const settled = new Set(targets.filter(isSettled).map(({ id }) => id));
  const busy = targets.filter(({ state }) => state === "active" || state === "held").length;
  return targets
    .filter(({ state, through }) => state === "queued" && through.every((id) => settled.has(id)))
    .slice(0, Math.max(policy.cascade.max_concurrent_asks - busy, 0));
}

/** The status of the cascade's own Lane. */
export function cascadeStatus(policy: Policy, { targets, rolled }: CascadeRecord): LaneStatus {
  if (rolled) return "closed";
  if (targets.every(isSettled)) return "merged";
  const isStuck = ({ state }: Progress): boolean =>
    state === "needs_human" || (state === "queued" && isOverBudget(policy, targets));
  return targets.some(isStuck) ? "needs_human" : "active";
}
