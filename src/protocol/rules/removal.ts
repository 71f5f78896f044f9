import { narrowTo } from "../globs.ts";
import { accountOf, isManaged } from "../names.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { atLeast, isSamePaths, isSameTerms, MOST_GRANT_PATHS, type Role, type Terms } from "../nouns/role.ts";
import { automatic } from "./context.ts";

/** A null Role revokes. */
export type RoleChange = [principal: string, role: Role | null, paths?: string[] | undefined];

type Grants = ReadonlyMap<string, Terms>;

export function isAbove(role: Role | null | undefined, other: Role | null): boolean {
  return !!role && !atLeast(other, role);
}

/** Whether a person's new paths may leave out something that their grant covered. */
function isNarrowed(was: Terms | undefined, paths: string[]): boolean {
  return !was?.paths || !isSamePaths(narrowTo(was.paths, paths), was.paths);
}

/**
 * Returns a managed agent's grant after its account's grant changes from `was` to `now`. Undefined if nothing is left
 * of it.
 */
function agentGrantAfter(held: Terms, was: Terms | undefined, now: Terms): Terms | undefined {
  const role = isAbove(was?.role, now.role) && isAbove(held.role, now.role) ? now.role : held.role;
  if (!now.paths || !isNarrowed(was, now.paths)) return { role, paths: held.paths };
  const paths = held.paths ? narrowTo(held.paths, now.paths) : now.paths;
  if (paths.length === 0 || paths.length > MOST_GRANT_PATHS) return undefined;
  return { role: role === "owner" ? "maintainer" : role, paths };
}

/**
 * Returns the changes to managed agents' grants that follow when people's grants are revoked, lowered or narrowed. An
 * account inherits its agents' Roles, so no agent may keep a higher Role or wider paths than its account. An agent that
 * `changes` names explicitly is left alone.
 */
export function changesForAgents(before: Grants, changes: readonly RoleChange[]): RoleChange[] {
  const named = new Map(changes.map(([principal, role, paths]) => [principal, role && { role, paths }]));
  return [...before].flatMap(([agent, held]): RoleChange[] => {
    const person = accountOf(agent);
    const now = named.get(person);
    if (!isManaged(agent) || named.has(agent) || now === undefined) return [];
    const next = now ? agentGrantAfter(held, before.get(person), now) : undefined;
    return isSameTerms(held, next) ? [] : [[agent, next?.role ?? null, next?.paths]];
  });
}

/** The grants once `changes`, and all that follows from them, are made. */
export function grantsAfter(before: Grants, changes: readonly RoleChange[]): Map<string, Terms> {
  const grants = new Map(before);
  for (const [principal, role, paths] of [...changes, ...changesForAgents(before, changes)]) {
    if (role) grants.set(principal, { role, paths });
    else grants.delete(principal);
  }
  return grants;
}

export function changesBetween(before: Grants, after: Grants): RoleChange[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((principal) => !isSameTerms(before.get(principal), after.get(principal)))
    .map((principal) => [principal, after.get(principal)?.role ?? null, after.get(principal)?.paths]);
}

/** Whether a change would do anything. Revoking a person does, as long as one of their agents has a grant. */
export function hasEffect(before: Grants, change: RoleChange): boolean {
  return changesBetween(before, grantsAfter(before, [change])).length > 0;
}

/** Takes Agents off a Lane's lists. With `appointedOnly`, they stay on a list that gives them no power over the code. */
export function takeOffLists(
  lane: LaneRecord,
  from: string,
  isLeaving: (agent: string) => boolean,
  appointedOnly: boolean,
): Draft[] {
  const changes: Draft<"LANE_UPDATE">["changes"] = {};
  for (const list of ["coordinators", "maintainers"] as const) {
    const appointed = lane.appointed[list];
    const leaving = (appointedOnly ? appointed : [...lane[list], ...appointed]).filter(isLeaving);
    if (leaving.length === 0) continue;
    const staying = (names: string[]): string[] => names.filter((name) => !leaving.includes(name));
    changes[list] = staying(lane[list]);
    changes.appointed = { ...lane.appointed, ...changes.appointed, [list]: staying(appointed) };
  }
  return changes.appointed ? [automatic({ type: "LANE_UPDATE", lane: lane.id, from, changes })] : [];
}
