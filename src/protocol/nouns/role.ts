import * as z from "zod";
import { alternativesOf, isExclusion, MOST_ALTERNATIVES } from "../globs.ts";
import { Glob } from "../names.ts";

/** From least to most. */
export const ROLES = ["viewer", "contributor", "maintainer", "owner"] as const;

export const Role = z.enum(ROLES);
export type Role = z.infer<typeof Role>;

export const MOST_GRANT_PATHS = 100;

function grantPatternProblem(pattern: string): string | undefined {
  if (/\p{Cc}|^!?\s|\s$/u.test(pattern)) return "must have no control character, and no space at either end";
  const alternatives = alternativesOf(pattern.replace(/^!/, ""));
  if (alternatives.length > MOST_ALTERNATIVES) return `must stand for at most ${MOST_ALTERNATIVES} patterns`;
  const names = alternatives.flatMap((one) => one.replace(/^\.?\/|\/$/g, "").split("/"));
  return names.length === 0 || names.some((name) => ["", ".", ".."].includes(name))
    ? "must name files or folders from the repo's root, such as billing/, or be ** for all of them"
    : undefined;
}

export const GrantPaths = z
  .array(
    Glob.superRefine((pattern, context) => {
      const message = grantPatternProblem(pattern);
      if (message) context.addIssue({ code: "custom", message });
    }),
  )
  .min(1)
  .max(MOST_GRANT_PATHS)
  .refine((paths) => paths.length === 0 || !paths.every(isExclusion), "must have more than exclusions: put ** first")
  .describe("The Role then gives only submitting, pushing and approving, and only on these paths, from the root");

export const Grant = z.object({
  principal: z.string(),
  role: Role,
  paths: z.array(z.string()).optional().describe("Absent if it is for the whole repo"),
  granted_by: z.string(),
  at: z.string(),
});
export type Grant = z.infer<typeof Grant>;

/** The Role and paths of a grant. */
export type Terms = Pick<Grant, "role" | "paths">;

/** The Roles that an Agent has on some paths, beyond the one that it has in the whole repo. */
export const PathRoles = z.object({
  grants: z.array(z.object({ role: Role, paths: z.array(z.string()) })),
  confined: z.boolean().describe("All its grants have paths, so it may change nothing outside them"),
});
export type PathRoles = z.infer<typeof PathRoles>;

export function atLeast(role: Role | null, least: Role): boolean {
  return role !== null && ROLES.indexOf(role) >= ROLES.indexOf(least);
}

/** What a grant gives in the whole repo. One with paths lets its holder read everything, and no more. */
export function roleEverywhere({ role, paths }: Terms): Role {
  return paths ? "viewer" : role;
}

export function isSamePaths(one: readonly string[] | undefined, other: readonly string[] | undefined): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

export function isSameTerms(one: Terms | undefined, other: Terms | undefined): boolean {
  return one?.role === other?.role && isSamePaths(one?.paths, other?.paths);
}

export function termsByPrincipal(grants: readonly (Terms & { principal: string })[]): Map<string, Terms> {
  return new Map(grants.map(({ principal, role, paths }) => [principal, { role, paths }]));
}

/** Such as "maintainer of billing/, docs/". */
export function roleText({ role, paths }: Terms): string {
  return paths ? `${role} of ${paths.join(", ")}` : role;
}
