import { accountOf, mayActAs, ROOT_LANE } from "../names.ts";
import type { AskRecord } from "../nouns/ask.ts";
import type { Draft } from "../nouns/entry.ts";
import type { Hold, LaneRecord } from "../nouns/lane.ts";
import { atLeast } from "../nouns/role.ts";
import { conflict, forbidden, type Refusal } from "../refusal.ts";
import { quotedWord } from "../words/plain.ts";
import { type ActorContext, automatic, coordinates, type RuleContext, requireRole } from "./context.ts";

/** Stopping an account stops its managed agents. */
export function isStopped(stopped: readonly string[], agent: string): boolean {
  return stopped.includes(agent) || stopped.includes(accountOf(agent));
}

export function agentStopped(agent: string): Refusal {
  return forbidden(
    "stopped",
    `${agent} is stopped in this repo.`,
    `An owner can lift that: zz resume --agent ${quotedWord(agent)}`,
  );
}

export function laneStopped(lane: string): Refusal {
  return forbidden("stopped", `The Lane ${lane} is stopped.`, `An owner can lift that: zz resume --lane ${lane}`);
}

export function askHeld(ask: AskRecord): Refusal {
  return conflict(
    "held",
    `${ask.id} is held: ${ask.frozen ?? `${ask.claim?.hold?.by} has paused its claim`}.`,
    `See who can lift that with: zz ask show ${ask.id}`,
  );
}

function notYours(what: string): Refusal {
  return forbidden("out_of_scope", `Only a coordinator may ${what}.`, "See who they are with: zz lane show");
}

/** A coordinator's HOLD replaces a worker's own, so that the worker can no longer lift it. */
function holding(
  context: ActorContext,
  lane: LaneRecord,
  current: Hold | undefined,
  about: { ask?: string; reason?: string },
): Draft[] {
  const firm = coordinates(context, lane);
  return current && (current.firm || !firm)
    ? []
    : [{ type: "HOLD", lane: lane.id, from: context.agent, firm, ...about }];
}

/** `workers` are those with a claim or an unlanded Changeset in the Lane or its descendants. */
export function holdLane(
  context: ActorContext,
  lane: LaneRecord,
  workers: readonly string[],
  reason: string | undefined,
): Draft[] {
  const alone = workers.length > 0 && workers.every((worker) => mayActAs(context.agent, worker));
  if (!coordinates(context, lane) && !(alone && lane.id !== ROOT_LANE && atLeast(context.role, "contributor"))) {
    throw notYours(`hold the Lane ${lane.id}, or a contributor who works it alone,`);
  }
  return holding(context, lane, lane.hold, { reason });
}

export function holdClaim(
  context: ActorContext,
  { ask, lane }: { ask: AskRecord; lane: LaneRecord },
  reason: string | undefined,
): Draft[] {
  if (!coordinates(context, lane)) {
    requireRole(context, "contributor", "Holding a claim");
    if (ask.claim && !mayActAs(context.agent, ask.claim.holder)) throw notYours("hold someone else's claim");
  }
  if (!ask.claim)
    throw conflict(
      "not_claimed",
      `${ask.id} is not claimed, so there is no claim to hold.`,
      `Hold its Lane instead: zz hold --lane ${lane.id}`,
    );
  return holding(context, lane, ask.claim.hold, { ask: ask.id, reason });
}

/** A HOLD that zz puts on a Lane, for a budget or a tripwire. */
export function holdAutomatically(context: RuleContext, lane: LaneRecord, reason: string): Draft[] {
  return lane.hold?.firm ? [] : [automatic({ type: "HOLD", lane: lane.id, from: context.owner, firm: true, reason })];
}

function checkMayLift(context: ActorContext, lane: LaneRecord, hold: Hold | undefined): void {
  if (!coordinates(context, lane) && (!hold || hold.firm || !mayActAs(context.agent, hold.by)))
    throw notYours("lift a HOLD that is not the caller's own");
}

export function resumeClaim(
  context: ActorContext,
  { ask, lane }: { ask: AskRecord; lane: LaneRecord },
  reason: string | undefined,
): Draft[] {
  checkMayLift(context, lane, ask.claim?.hold);
  return ask.claim?.hold ? [{ type: "RESUME", lane: lane.id, from: context.agent, ask: ask.id, reason }] : [];
}

export function resumeLane(context: ActorContext, lane: LaneRecord, reason: string | undefined): Draft[] {
  if (lane.stop) requireRole(context, "owner", "Lifting a STOP");
  else checkMayLift(context, lane, lane.hold);
  if (lane.hold || lane.stop) return [{ type: "RESUME", lane: lane.id, from: context.agent, reason }];
  if (!lane.frozen) return [];
  throw conflict(
    "held_above",
    `The Lane ${lane.id} is ${lane.frozen.status} because ${lane.frozen.by} is.`,
    `Run: zz resume --lane ${lane.frozen.by}`,
  );
}

export function resumeAgent(
  context: ActorContext,
  stopped: readonly string[],
  agent: string,
  reason: string | undefined,
): Draft[] {
  requireRole(context, "owner", "Lifting a STOP");
  if (stopped.includes(agent)) return [{ type: "RESUME", lane: ROOT_LANE, from: context.agent, agent, reason }];
  if (!isStopped(stopped, agent)) return [];
  throw conflict(
    "held_above",
    `${agent} is stopped because its account is.`,
    `Run: zz resume --agent ${accountOf(agent)}`,
  );
}
