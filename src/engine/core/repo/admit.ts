import { accountOf, isManaged } from "../../../protocol/names.ts";
import { atLeast, type PathRoles, ROLES, type Role } from "../../../protocol/nouns/role.ts";
import type { Access } from "../../../protocol/operations/define.ts";
import { forbidden, Refusal } from "../../../protocol/refusal.ts";
import { accountDisabled, noSuchRepo, signInFirst } from "../../../protocol/rules/access.ts";
import { type ActorContext, requireRole } from "../../../protocol/rules/context.ts";
import { agentStopped, isStopped, laneStopped } from "../../../protocol/rules/holds.ts";
import { cappedAt, hasRoleSomewhere } from "../../../protocol/rules/path-roles.ts";
import { capRole, covers, tokenLimited } from "../../../protocol/rules/token-limits.ts";
import type { Actor, Call, RepoCall } from "../../runtime/call.ts";
import { isFirstUse, whyReadOnly } from "../../runtime/read-only.ts";
import type { Reply } from "../../runtime/replies.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { ruleContextOf, type Transaction } from "../../store/transaction.ts";
import { checkStaysInRepo, enforceMaxRole } from "./token-limits.ts";
import { disabledTokenRefusal, usableToken } from "./tokens.ts";

export function signedIn({ actor }: Pick<Call, "actor">): Actor {
  if (!actor) throw signInFirst();
  return actor;
}

function isRole(access: Access): access is Role {
  return (ROLES as readonly string[]).includes(access);
}

/**
 * Checks the part of an access rule that needs no repo. It runs first, so a refusal can't reveal whether a repo exists.
 */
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
  if (access === "admin" && actor.limits) throw tokenLimited("do what only the server's admin may");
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

interface RepoAccess {
  slug: string;
  access: Access;
  /** Whether a grant on only some paths is enough. The operation must then check the paths itself. */
  byPath?: boolean;
  /** What the operation is called in a refusal. */
  doing: string;
  reply?: Reply;
  writes: boolean;
  /** The lowest Role that may do this despite a STOP. */
  despiteStop?: Role;
}

/** Admits a caller to a repo, or refuses. */
export async function enterRepo(
  call: Call,
  { slug, access, byPath: countsPaths, doing, reply, writes, despiteStop }: RepoAccess,
): Promise<RepoCall> {
  const { engine, actor } = call;
  checkIdentity(call, access);

  const isStoppable = (role: Role): boolean => writes && !(despiteStop && atLeast(role, despiteStop));

  async function pathRolesIn(state: RepoState): Promise<PathRoles | undefined> {
    const { username, limits } = signedIn(call);
    const { byPath } = await state.rolesOf(username);
    return limits?.max_role ? cappedAt(byPath, limits.max_role) : byPath;
  }

  async function admit(state: RepoState, justSignedIn = false): Promise<Role | null> {
    if (!actor) {
      if (state.policy.visibility !== "public") throw noSuchRepo(slug);
      return null;
    }
    // The token may have expired or been revoked during a long wait or a stream.
    if (actor.token && !justSignedIn) usableToken(engine, await state.tokenWith(actor.token.secret));
    const { username, limits } = actor;
    if (!covers(limits, state.repo.id)) throw noSuchRepo(slug);
    // A repo may learn that an account is disabled before its tokens are ended, and the answer is the same either way.
    if (state.repo.settings.disabled?.includes(accountOf(username)))
      throw actor.token ? disabledTokenRefusal(username) : accountDisabled(accountOf(username));
    const own = await state.roleOf(username);
    const role = capRole(limits, own);
    if (!role) throw noSuchRepo(slug);
    if (isRole(access) && atLeast(own, access) && !atLeast(role, access))
      throw forbidden(
        "role_required",
        `${doing} needs the Role ${access}, and this token is limited to ${role}.`,
        "Use a wider token for this.",
      );
    const holder = { agent: username, role, byPath: await pathRolesIn(state) };
    if (isRole(access) && !(countsPaths && hasRoleSomewhere(holder, access))) requireRole(holder, access, doing);
    if (limits) await checkStaysInRepo(state, limits, doing);
    if (isStoppable(role) && isStopped(state.repo.settings.stopped, actor.username)) throw agentStopped(actor.username);
    return role;
  }

  async function contextIn(state: RepoState, nowMs?: number): Promise<ActorContext> {
    const agent = signedIn(call).username;
    const role = (await admit(state)) as Role;
    return { ...ruleContextOf(state, engine, nowMs), agent, role, byPath: await pathRolesIn(state) };
  }

  type Found = Pick<RepoCall, "repo" | "role"> & { shard?: RepoCall["shard"] };
  const find = (): Promise<Found> =>
    engine.store.storage.read(async (db) => {
      const found = await db.repos.withSlug(slug);
      if (!found) throw noSuchRepo(slug);
      return { ...found, role: await admit(engine.store.stateOf(db, found.repo), true) };
    });
  // Checking a token refreshes the memory. A refusal is left to `find`, since the token may have been checked long ago.
  const held = await engine.store
    .fromMemory(actor?.token && engine.store.memories.withSlug(slug), async (state): Promise<Found> => {
      return { repo: state.repo, role: await admit(state, true) };
    })
    .catch(() => undefined);
  const first = held?.result ?? (await find());
  const isNew = isFirstUse(engine, first.repo);
  const readOnly = await whyReadOnly(engine, first.repo);
  // Allow deletion even when the histories have diverged.
  if (readOnly && writes && doing !== "repo_delete") throw readOnly;
  // The first-use checks may have adopted entries from zz-meta that change Roles, so look again.
  const { repo, shard, role } = isNew ? await find() : first;
  const write = <T>(work: (tx: Transaction, context: ActorContext) => Promise<T>, replyKey?: string): Promise<T> =>
    engine.store.write(
      repo,
      async (tx) => {
        const context = await contextIn(tx, tx.nowMs);
        const result = await work(tx, context);
        if (actor?.limits?.max_role) await enforceMaxRole(tx, actor.limits.max_role);
        // No operation may write in a stopped Lane, except those for owners and those that are exempt from a STOP.
        if (access !== "owner" && isStoppable(context.role))
          await checkLanesNotStopped(
            tx,
            tx.appended.filter(({ automatic }) => !automatic).map(({ lane }) => lane),
          );
        return result;
      },
      replyKey,
    );
  return {
    ...call,
    repo,
    shard,
    role,
    git: engine.git(repo),
    read: (work) =>
      engine.store.read(repo, async (state) => {
        await admit(state);
        return work(state);
      }),
    precheck: (work) => engine.store.readHeld(repo, async (state) => work(state, await contextIn(state))),
    write,
    commit: (work) =>
      reply ? write((tx, context) => reply.once(tx, () => work(tx, context)), reply.key) : write(work),
  };
}

export function isRepoGone(error: unknown): boolean {
  return error instanceof Refusal && error.code === "repo_not_found";
}
