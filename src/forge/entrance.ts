import { isManaged } from "../protocol/names.ts";
import { atLeast, ROLES, type Role } from "../protocol/nouns/role.ts";
import type { Access } from "../protocol/operations/define.ts";
import { forbidden } from "../protocol/refusal.ts";
import { noSuchRepo, signInFirst } from "../protocol/rules/access.ts";
import { agentStopped, isStopped, laneStopped } from "../protocol/rules/holds.ts";
import { requireRole, type Turn } from "../protocol/rules/turn.ts";
import { RepoState } from "../store/repo-state.ts";
import { findRepo } from "../store/repos.ts";
import { settingOf } from "../store/transaction.ts";
import type { Actor, Call, RepoCall } from "./call.ts";
import { checkStillSignedIn } from "./identity/actors.ts";
import { hasCompared, whyOutOfStep } from "./meta/in-step.ts";
import type { Reply } from "./replies.ts";

export function signedIn({ actor }: Pick<Call, "actor">): Actor {
  if (!actor) throw signInFirst();
  return actor;
}

function isRole(access: Access): access is Role {
  return (ROLES as readonly string[]).includes(access);
}

/** The part of an access rule that needs no repo. It comes first, so that a refusal can't reveal whether one exists. */
export function checkIdentity(call: Call, access: Access): void {
  if (access === "anyone" || access === "read") return;
  const actor = signedIn(call);
  if (access === "account" && isManaged(actor.username)) {
    throw forbidden(
      "account_required",
      `${actor.username} is a managed agent, and only an account may do this.`,
      "Use the account's own token, without --as.",
    );
  }
  if (access === "admin" && !actor.admin) {
    throw forbidden(
      "admin_required",
      `Only the server's admin may do this, and ${actor.username} is not.`,
      "Ask whoever runs `zz serve`.",
    );
  }
}

export async function checkLanesNotStopped(state: RepoState, lanes: readonly string[]): Promise<void> {
  for (const id of lanes) {
    const { frozen } = await state.lanes.need(id);
    if (frozen?.status === "stopped") throw laneStopped(frozen.by);
  }
}

interface Entrance {
  slug: string;
  access: Access;
  /** What the operation is called in a refusal. */
  doing: string;
  reply?: Reply;
  writes: boolean;
  /** The least Role with which a STOP doesn't prevent it. */
  despiteStop?: Role;
}

/** Admits a caller to a repo, or refuses. */
export async function enterRepo(
  call: Call,
  { slug, access, doing, reply, writes, despiteStop }: Entrance,
): Promise<RepoCall> {
  const { core, actor } = call;
  checkIdentity(call, access);

  const isStoppable = (role: Role): boolean => writes && !(despiteStop && atLeast(role, despiteStop));

  async function admit(state: RepoState, justSignedIn = false): Promise<Role | null> {
    if (!actor) {
      if (state.policy.visibility !== "public") throw noSuchRepo(slug);
      return null;
    }
    if (!justSignedIn) await checkStillSignedIn(core, state.sql, actor);
    const role = await state.roleOf(actor.username);
    if (!role) throw noSuchRepo(slug);
    if (isRole(access)) requireRole({ agent: actor.username, role }, access, doing);
    if (isStoppable(role) && isStopped(state.repo.settings.stopped, actor.username)) throw agentStopped(actor.username);
    return role;
  }

  async function turnIn(state: RepoState, nowMs?: number): Promise<Turn> {
    return { ...settingOf(state, core, nowMs), agent: signedIn(call).username, role: (await admit(state)) as Role };
  }

  const find = (): Promise<Pick<RepoCall, "repo" | "role"> & { shard?: RepoCall["shard"] }> =>
    core.store.database.read(async (sql) => {
      const found = await findRepo(sql, slug);
      if (!found) throw noSuchRepo(slug);
      return { ...found, role: await admit(new RepoState(sql, found.repo, { roles: core.store.roles }), true) };
    });
  const first = await find();
  const isNew = !hasCompared(core, first.repo);
  const outOfStep = await whyOutOfStep(core, first.repo);
  // Deleting is the way out for whoever has kept what they need.
  if (outOfStep && writes && doing !== "repo_delete") throw outOfStep;
  // Catching up from the branch may have changed the Roles.
  const { repo, shard, role } = isNew ? await find() : first;
  const write: RepoCall["write"] = (work) =>
    core.store.write(repo, async (tx) => {
      const turn = await turnIn(tx, tx.nowMs);
      const result = await work(tx, turn);
      // Whatever the verb, nobody writes in a stopped Lane but an owner who is governing it.
      if (access !== "owner" && isStoppable(turn.role))
        await checkLanesNotStopped(
          tx,
          tx.appended.filter(({ automatic }) => !automatic).map(({ lane }) => lane),
        );
      return result;
    });
  return {
    ...call,
    repo,
    shard,
    role,
    git: core.git(repo),
    read: (work) =>
      core.store.read(repo, async (state) => {
        await admit(state);
        return work(state);
      }),
    rehearse: (work) => core.store.read(repo, async (state) => work(state, await turnIn(state))),
    write,
    commit: (work) => (reply ? write((tx, turn) => reply.once(tx.sql, () => work(tx, turn))) : write(work)),
  };
}
