import { granted, without } from "../globs.ts";
import { atLeast, type Grant, type PathRoles, type Role } from "../nouns/role.ts";
import { forbidden, malformed, quote } from "../refusal.ts";
import { some } from "../text.ts";
import { quotedWord } from "../words/plain.ts";

const PATHS_NAMED = 20;

/** Someone's Role in the whole repo, and any that they have on some paths. */
export interface Holder {
  role: Role | null;
  byPath?: PathRoles | undefined;
}

/**
 * `grants` are all the grants that apply to an Agent, except any that gives more than viewer in the whole repo.
 * `hasWiderGrant` says whether there is one of those.
 */
export function pathRolesFrom(grants: readonly Grant[], hasWiderGrant: boolean): PathRoles | undefined {
  const scoped = grants.flatMap(({ role, paths }) => (paths ? [{ role, paths }] : []));
  if (scoped.length === 0) return undefined;
  return { grants: scoped, confined: !hasWiderGrant && scoped.length === grants.length };
}

/** The same paths, with no Role above `most`. */
export function cappedAt(byPath: PathRoles | undefined, most: Role): PathRoles | undefined {
  return (
    byPath && {
      ...byPath,
      grants: byPath.grants.map(({ role, paths }) => ({ role: atLeast(role, most) ? most : role, paths })),
    }
  );
}

export function checkGrantable(role: Role | null, paths: readonly string[] | undefined): void {
  if (!paths || (role !== null && role !== "owner")) return;
  throw malformed(
    "invalid_input",
    role ? "An owner governs the whole repo, so that Role takes no paths." : "Revoking a grant takes no paths.",
    "Leave the paths out, or grant maintainer on them.",
  );
}

/** Whether it has this Role in the whole repo, or in some part of it. */
export function hasRoleSomewhere({ role, byPath }: Holder, least: Role): boolean {
  return role !== null && (atLeast(role, least) || !!byPath?.grants.some((grant) => atLeast(grant.role, least)));
}

/** Returns the paths on which the holder lacks this Role. A grant's exclusions apply to that grant only. */
export function lackingRole({ role, byPath }: Holder, least: Role, paths: readonly string[]): string[] {
  if (role === null) return [...paths];
  if (!byPath?.confined && atLeast(role, least)) return [];
  const grants = byPath?.grants.filter((grant) => atLeast(grant.role, least)) ?? [];
  return grants.reduce((left, grant) => without(left, granted(grant.paths, left)), [...paths]);
}

/** Whether it has this Role for a change to these paths. */
export function hasRoleOn(holder: Holder, least: Role, paths: readonly string[]): boolean {
  return hasRoleSomewhere(holder, least) && lackingRole(holder, least, paths).length === 0;
}

/** Whether it is a maintainer of at least one of the paths, and so has a say in a change to them. */
export function maintainsAny(holder: Holder, paths: readonly string[]): boolean {
  return lackingRole(holder, "maintainer", paths).length < paths.length;
}

/** Returns the paths that the holder may not change at all. */
export function outsideGrants(holder: Holder, paths: readonly string[]): string[] {
  return holder.byPath?.confined ? lackingRole(holder, "viewer", paths) : [];
}

/** The patterns on which it has this Role, for a message. */
export function patternsText({ byPath }: Holder, least: Role): string {
  const grants = byPath?.grants.filter(({ role }) => atLeast(role, least)) ?? [];
  return some([...new Set(grants.flatMap(({ paths }) => paths))], PATHS_NAMED);
}

export function filesText(paths: readonly string[]): string {
  return some(paths.map(quote), PATHS_NAMED);
}

/** Refuses a change that reaches outside its author's paths. */
export function checkWithinGrants(author: Holder & { agent: string }, paths: readonly string[]): void {
  const outside = outsideGrants(author, paths);
  if (outside.length === 0) return;
  throw forbidden(
    "outside_your_paths",
    `${author.agent} may change only ${patternsText(author, "viewer")}, and this changes ${filesText(outside)}.`,
    `Leave that out. Or an owner can grant again, naming the old paths and the new: zz repo grant ${quotedWord(author.agent)} ROLE --paths GLOB…`,
  );
}
