import { mayActAs } from "../names.ts";
import { type Action, ASK_KINDS, type AskKind, type AskRecord, type Payload } from "../nouns/ask.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { atLeast, type PathRoles, type Role } from "../nouns/role.ts";
import { forbidden } from "../refusal.ts";
import { quotedWord } from "../words/plain.ts";
import { hasRoleSomewhere, maintainsAny, patternsText } from "./path-roles.ts";
import type { TargetContext } from "./targets.ts";

/** What every rule is given. Time and randomness come in here, so rules are pure. */
export interface RuleContext extends TargetContext {
  /** The Agent in the repo's slug. */
  owner: string;
  nowMs: number;
  newId(prefix: string): string;
}

/** The context of a rule that an Agent's own action triggers. */
export interface ActorContext extends RuleContext {
  agent: string;
  /** The Agent's Role in the whole repo. `byPath` has any Roles that it has on some paths only. */
  role: Role;
  byPath?: PathRoles | undefined;
}

type RoleHolder = Pick<ActorContext, "agent" | "role" | "byPath">;

/** Whether the Agent counts as a member of one of a Lane's lists. Repo maintainers always do. */
export function isOnList(who: RoleHolder, list: readonly string[]): boolean {
  return atLeast(who.role, "maintainer") || list.some((name) => mayActAs(who.agent, name));
}

export function coordinates(who: RoleHolder, lane: Pick<LaneRecord, "coordinators">): boolean {
  return isOnList(who, lane.coordinators);
}

export function isInScope(
  who: RoleHolder,
  kind: AskKind,
  lane: Pick<LaneRecord, "coordinators" | "maintainers">,
): boolean {
  const { scope } = ASK_KINDS[kind];
  if (scope === "addressed") return false;
  return scope === "open" || isOnList(who, scope === "maintainer" ? lane.maintainers : lane.coordinators);
}

/** Like `isInScope`, for one Ask. A review is also for whoever maintains some of the paths that it is about. */
export function mayAnswer(
  who: RoleHolder,
  { kind, payload }: Pick<AskRecord, "kind" | "payload">,
  lane: Pick<LaneRecord, "coordinators" | "maintainers">,
): boolean {
  return isInScope(who, kind, lane) || (kind === "changeset_review" && maintainsAny(who, payload.files as string[]));
}

export function requireRole(who: RoleHolder, least: Role, doing: string): void {
  if (atLeast(who.role, least)) return;
  const standing = hasRoleSomewhere(who, least)
    ? ` in the whole repo, and ${who.agent} has it only on ${patternsText(who, least)}`
    : `, and ${who.agent} is a ${who.role}`;
  throw forbidden(
    "role_required",
    `${doing} needs the Role ${least}${standing}.`,
    `An owner can run: zz repo grant ${quotedWord(who.agent)} ${least}`,
  );
}

/** The coordinator on whose behalf zz acts in a Lane. */
export function defaultCoordinatorOf(context: RuleContext, lane: LaneRecord): string {
  return lane.coordinators[0] ?? context.owner;
}

type AskRef = Pick<AskRecord, "id" | "lane">;

export function answer(ask: AskRef, from: string, action: Action, payload: Payload): Draft<"ANSWER"> {
  return { type: "ANSWER", lane: ask.lane, from, ask: ask.id, action, payload };
}

/** Marks an entry as one that zz wrote on someone's behalf. */
export function automatic<T extends Draft>(draft: T): T {
  return { ...draft, automatic: true };
}
