import type { Client } from "../client/client.ts";
import { accountOf, isManaged, shortNameOf } from "../protocol/names.ts";
import { type AskKind, isOnboarding, ONBOARDING_KINDS } from "../protocol/nouns/ask.ts";
import { atLeast, type Role } from "../protocol/nouns/role.ts";
import type { Output } from "../protocol/operations/registry.ts";
import { forbidden } from "../protocol/refusal.ts";
import { hasRoleSomewhere } from "../protocol/rules/path-roles.ts";
import { quotedWord, shellWord } from "../protocol/words/plain.ts";

/**
 * The roles of `zz work`, in the order in which it looks for work. Reviews go first, since they unblock finished work.
 */
export const WORKER_ROLES = {
  reviewer: { kinds: ["changeset_review"], needs: "maintainer" },
  worker: { kinds: ["work", "resolve_conflict", ...ONBOARDING_KINDS], needs: "viewer" },
  // It claims nothing, and runs no agent: it keeps the merge queue moving, and accepts rungs.
  coordinator: { kinds: [], needs: "maintainer" },
} satisfies Record<string, { kinds: AskKind[]; needs: Role }>;

export type WorkerRole = keyof typeof WORKER_ROLES;

/** One role of `zz work`, with the Agent that acts in it and that Agent's client. */
export interface Actor {
  role: WorkerRole;
  agent: string;
  client: Client;
  repo: Output<"repo_get">;
}

/** The kinds of Ask to claim. A viewer skips onboarding Asks, since it can't post the request that finishes one. */
export function kindsOf({ role, repo }: Actor): AskKind[] {
  return WORKER_ROLES[role].kinds.filter((kind) => !isOnboarding(kind) || atLeast(repo.role, "contributor"));
}

interface ActorOptions {
  client: Client;
  repo: string;
  roles: readonly WorkerRole[];
  lane?: string;
}

async function maintainsLane({ client, repo, agent }: Actor, lane: string | undefined): Promise<boolean> {
  const related = lane === undefined ? [] : (await client.call("lane_get", { repo: repo.slug, lane })).related_lanes;
  const family = new Set([lane, ...related.flatMap((below) => (below.repo === repo.slug ? below.lane : []))]);
  for await (const { id, maintainers } of client.list("lane_list", { repo: repo.slug })) {
    if ((lane === undefined || family.has(id)) && maintainers.includes(agent)) return true;
  }
  return false;
}

async function checkGrant(actor: Actor, lane: string | undefined): Promise<void> {
  const { role, agent, repo } = actor;
  const { needs } = WORKER_ROLES[role];
  if (atLeast(repo.role, needs)) return;
  const byPath = repo.path_roles;
  if (
    role === "reviewer" &&
    (hasRoleSomewhere({ role: repo.role, byPath }, needs) || (await maintainsLane(actor, lane)))
  )
    return;
  // Repeat the account's paths in the hint, since a grant without paths would widen the account's Role too.
  const paths = role === "reviewer" && byPath?.confined ? byPath.grants.flatMap((grant) => grant.paths) : [];
  const within = paths.length > 0 ? ` --paths ${paths.map(shellWord).join(" ")}` : "";
  const grant = (principal: string): string => `\`zz repo grant ${principal} ${needs}${within} -R ${repo.slug}\``;
  throw forbidden(
    "role_needed",
    `${agent} can't act as a ${role} of ${repo.slug}: that takes the Role ${needs}, and it has ${repo.role ?? "none"}.`,
    accountOf(agent) === repo.owner
      ? `Run ${grant(shortNameOf(agent))}.`
      : `Have an owner run ${grant(quotedWord(agent))}.`,
  );
}

/**
 * Returns an actor for each role. A person acts through a managed agent named after the role. A managed agent acts as
 * itself.
 */
export async function openActors({ client: caller, repo, roles, lane }: ActorOptions): Promise<Actor[]> {
  const { username } = await caller.call("whoami", {});
  if (lane !== undefined) await caller.call("lane_get", { repo, lane });
  const actors: Actor[] = [];
  for (const role of Object.keys(WORKER_ROLES) as WorkerRole[]) {
    if (!roles.includes(role)) continue;
    const client = isManaged(username) ? caller : caller.as(role);
    const { username: agent } = await client.call("whoami", {});
    const actor = { role, agent, client, repo: await client.call("repo_get", { repo }) };
    await checkGrant(actor, lane);
    actors.push(actor);
  }
  return actors;
}
