import { fullName, ROOT_LANE } from "../names.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { atLeast } from "../nouns/role.ts";
import type { Parsed } from "../operations/registry.ts";
import { conflict, forbidden } from "../refusal.ts";
import { type ActorContext, coordinates } from "./context.ts";
import { checkIsTarget, type TargetContext } from "./targets.ts";

const LANE_ID_LENGTH = 48;

export function targetOfLane(context: TargetContext, lane: Pick<LaneRecord, "target">): string {
  return lane.target ?? context.defaultBranch;
}

export function checkOpen(lane: LaneRecord): void {
  if (lane.status !== "closed") return;
  throw conflict(
    "lane_closed",
    `The Lane ${lane.id} is closed.`,
    "Use another, or have a coordinator set its status to active.",
  );
}

/** A Lane's id, for one that was given only a name. */
export function laneIdFor(name: string): string {
  const words = name
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, LANE_ID_LENGTH).replace(/-$/, "") ?? "lane";
}

function names(context: ActorContext, principals: readonly string[]): string[] {
  return [...new Set(principals.map((principal) => fullName(principal, context.agent)))];
}

/** A maintainer's own power comes from its Role and goes with it, so it never appoints itself. */
function appointed(context: ActorContext, list: string[], named: string[], before: string[]): string[] {
  const appointing = atLeast(context.role, "maintainer") ? named.filter((name) => name !== context.agent) : [];
  return list.filter((name) => before.includes(name) || appointing.includes(name));
}

export function rootLane(owner: string, slug: string, objective: string): Draft<"LANE"> {
  const nobody = { maintainers: [], coordinators: [] };
  const trigger = { kind: "manual", proposed_by: owner };
  const opened = { name: slug, objective, origin: null, scope: ["**"], trigger, ...nobody, appointed: nobody };
  return { type: "LANE", lane: ROOT_LANE, from: owner, automatic: true, opened: { ...opened, status: "active" } };
}

export function openLane(
  context: ActorContext,
  id: string,
  origin: LaneRecord | undefined,
  command: Parsed<"lane_create">,
): Draft<"LANE"> {
  if (origin) checkOpen(origin);
  const target = command.target ?? origin?.target;
  if (target !== undefined) checkIsTarget(context, target);
  const coordinators = names(context, [context.agent, ...(command.coordinators ?? [])]);
  const maintainers = command.maintainers ? names(context, command.maintainers) : coordinators;
  return {
    type: "LANE",
    lane: id,
    from: context.agent,
    opened: {
      name: command.name,
      objective: command.objective,
      origin: origin?.id ?? ROOT_LANE,
      status: "active",
      scope: command.scope ?? ["**"],
      review_gate: command.review_gate ?? context.policy.review.review_gate,
      ...(target !== undefined && { target }),
      trigger: { kind: "manual", proposed_by: context.agent },
      coordinators,
      maintainers,
      appointed: {
        coordinators: appointed(context, coordinators, coordinators, []),
        maintainers: appointed(context, maintainers, maintainers, []),
      },
      ...(command.budget && { budget: { ...command.budget, spent_usd: 0 } }),
    },
  };
}

/** `inFlight` names a claimed Ask of the Lane, or that of a Changeset that has yet to land. */
export function checkMayChangeGate(
  lane: LaneRecord,
  gate: LaneRecord["review_gate"],
  inFlight: string | undefined,
): void {
  if (gate === (lane.review_gate ?? "per_changeset")) return;
  if (lane.id === ROOT_LANE) {
    throw conflict(
      "root_lane",
      "The root Lane never ends, so each of its changes is reviewed by itself.",
      "Open another: zz lane create NAME --review-gate end_of_lane",
    );
  }
  if (lane.gathers_in) {
    throw conflict(
      "shared_branch",
      `The Lane ${lane.id} is part of the work of ${lane.gathers_in}, and is reviewed with it.`,
      `See that one with: zz lane show ${lane.gathers_in}`,
    );
  }
  if (!inFlight) return;
  throw conflict(
    "lane_in_flight",
    `The Lane ${lane.id} has ${inFlight} in flight, so its review gate can't change.`,
    `See what is left with: zz ask list --lane ${lane.id}`,
  );
}

/** `unfinished` names a task or Changeset of the Lane that has neither landed nor been closed. */
export function updateLane(
  context: ActorContext,
  lane: LaneRecord,
  unfinished: string | undefined,
  command: Parsed<"lane_update">,
): Draft[] {
  if (!coordinates(context, lane)) {
    throw forbidden(
      "out_of_scope",
      `Only a coordinator of the Lane ${lane.id} may change it.`,
      `See who they are with: zz lane show ${lane.id}`,
    );
  }
  if (command.status === "closed" && lane.id === ROOT_LANE) {
    throw conflict("root_lane", "The root Lane never closes.", "To remove the whole repo: zz repo delete");
  }
  if (command.status === "closed" && unfinished) {
    throw conflict(
      "lane_not_done",
      `The Lane ${lane.id} still has ${unfinished}.`,
      `See what is left with: zz ask list --lane ${lane.id}`,
    );
  }
  const { name, objective, scope, status, budget, review_gate } = command;
  const changes: Draft<"LANE_UPDATE">["changes"] = { name, objective, scope, status, review_gate };
  if (budget) changes.budget = { spent_usd: 0, ...lane.budget, ...budget };
  for (const list of ["coordinators", "maintainers"] as const) {
    if (!command[list]) continue;
    const next = names(context, command[list]);
    // Only names that this change adds are appointed, so that a maintainer can't confirm someone else's list unawares.
    const added = next.filter((member) => !lane[list].includes(member));
    changes[list] = next;
    changes.appointed = {
      ...lane.appointed,
      ...changes.appointed,
      [list]: appointed(context, next, added, lane.appointed[list]),
    };
  }
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  return given.length > 0
    ? [{ type: "LANE_UPDATE", lane: lane.id, from: context.agent, changes: Object.fromEntries(given) }]
    : [];
}
