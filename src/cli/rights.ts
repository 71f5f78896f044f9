import { atLeast, type Role } from "../protocol/nouns/role.ts";
import { isOnList } from "../protocol/rules/context.ts";
import { hasRoleSomewhere, maintainsAny } from "../protocol/rules/path-roles.ts";
import type { Context } from "./context.ts";

/** What the caller may do in the repo. Commands use it to avoid suggesting actions that would be refused. */
export interface Rights {
  /** Undefined for someone who reads a public repo with no token. */
  agent: string | undefined;
  has(least: Role): boolean;
  /** Whether the caller has this Role in the whole repo or on some paths. */
  hasSomewhere(least: Role): boolean;
  /** Whether the caller is on a Lane's list. A maintainer of any of `paths` counts too. */
  isAmong(list: "maintainers" | "coordinators", lane: string, paths?: readonly string[]): Promise<boolean>;
}

export async function rightsOf(context: Context): Promise<Rights> {
  const { client, repo } = await context.inRepo();
  const { role, path_roles: byPath } = await client.call("repo_get", { repo });
  const agent = role ? (await client.call("whoami", {})).username : undefined;
  return {
    agent,
    has: (least) => atLeast(role, least),
    hasSomewhere: (least) => hasRoleSomewhere({ role, byPath }, least),
    async isAmong(list, lane, paths = []) {
      if (!role || !agent) return false;
      if (atLeast(role, "maintainer") || maintainsAny({ role, byPath }, paths)) return true;
      return isOnList({ agent, role }, (await client.call("lane_get", { repo, lane }))[list]);
    },
  };
}
