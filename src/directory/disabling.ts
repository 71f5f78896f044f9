import { signedIn } from "../engine/core/repo/admit.ts";
import { activeOwners } from "../engine/core/repo/grants.ts";
import { saveCheckpoint } from "../engine/features/checkpoints/jobs.ts";
import { notifyRepos } from "../engine/features/roles/account-notices.ts";
import type { AgentRow } from "../engine/ports/directory.ts";
import type { Session } from "../engine/ports/storage.ts";
import type { Call, SomeHandlers } from "../engine/runtime/call.ts";
import type { Engine } from "../engine/runtime/engine.ts";
import { catchUpMessage, type Message, send } from "../engine/runtime/messages.ts";
import { whyReadOnly } from "../engine/runtime/read-only.ts";
import { accountOf, fullName, isManaged, mayActAs, ROOT_LANE } from "../protocol/names.ts";
import type { Account } from "../protocol/operations/identity.ts";
import { conflict, forbidden, malformed, missing } from "../protocol/refusal.ts";
import { timeOf } from "../protocol/text.ts";
import { checkNotDisabled } from "./actors.ts";
import { withTokenChange } from "./token-changes.ts";
import { commit } from "./writing.ts";

async function needAgent(db: Session, username: string): Promise<AgentRow> {
  const agent = await db.accounts.find(username);
  if (agent) return agent;
  throw isManaged(username)
    ? missing("agent_not_found", `There is no Agent ${username}.`, "See yours with: zz agent list")
    : missing("account_not_found", `There is no account ${username}.`, "See them with: zz account list");
}

async function isLastAdmin(db: Session, { username, admin }: AgentRow): Promise<boolean> {
  return admin && (await db.accounts.activeAdmins()).every((other) => other.username === username);
}

/** Disables an account, and revokes the links and tokens of it and its agents. */
export async function disable(
  engine: Engine,
  db: Session,
  account: string,
  cause: NonNullable<Account["disabled_by"]>,
  from: string,
): Promise<{ at: string; tokens_ended: number }> {
  const at = timeOf(engine.clock());
  await db.accounts.setDisabled(account, { at, cause });
  await db.signIns.deleteLinksOf(account);
  await notifyRepos(engine, db, { kind: "account", account, agent: account, from });
  return { at, tokens_ended: await db.tokens.revokeAll("account", account, at) };
}

export async function enable(engine: Engine, db: Session, account: string, from: string): Promise<void> {
  await db.accounts.setDisabled(account, null);
  await notifyRepos(engine, db, { kind: "account", account, agent: account, from });
}

/** Makes each repo process its notices now. A repo that fails keeps them, and processes them before its next write. */
export async function deliverNotices(engine: Engine): Promise<void> {
  for (const repo of await engine.store.storage.read((db) => db.repos.withNotices()))
    await send(engine, repo.id, catchUpMessage, undefined).catch(engine.onError);
}

type Outcome = "handed_over" | "ownerless";

/** If a repo has no active owner, makes `successor` one. */
export const handOverMessage: Message<{ successor: string | undefined; from: string }, Outcome | undefined> = {
  name: "hand_over",
  async run(engine, repo, { successor, from }) {
    if ((await engine.store.read(repo, activeOwners)).length > 0) return undefined;
    if (!successor) return "ownerless";
    const readOnly = await whyReadOnly(engine, repo);
    if (readOnly) throw readOnly;
    await engine.store.write(repo, (tx) =>
      tx.append([{ type: "ROLE", lane: ROOT_LANE, from, principal: successor, role: "owner" }]),
    );
    await saveCheckpoint(engine, repo).catch(engine.onError);
    return "handed_over";
  },
};

/**
 * Makes `successor`, if given, an owner of each of the account's repos that has no other active one. A repo in which
 * that fails is listed as ownerless, and disabling the account again tries it again.
 */
async function handOver(
  call: Call,
  account: string,
  successor: string | undefined,
): Promise<Record<Outcome, string[]>> {
  const { engine } = call;
  const outcome = { handed_over: [] as string[], ownerless: [] as string[] };
  for (const repo of await engine.store.storage.read((db) => db.repos.ownedBy(account))) {
    try {
      const result = await send(engine, repo.id, handOverMessage, { successor, from: signedIn(call).username });
      if (result) outcome[result].push(repo.slug);
    } catch (error) {
      engine.onError(error);
      outcome.ownerless.push(repo.slug);
    }
  }
  return outcome;
}

export const disablingHandlers = {
  async account_disable(call, { username, successor }) {
    const { engine } = call;
    const caller = signedIn(call).username;
    if (username === successor)
      throw malformed("invalid_input", `${username} can't succeed itself.`, "Name someone else.");
    const disabled = await withTokenChange(engine, (announce) =>
      commit(call, async (db) => {
        const account = await needAgent(db, username);
        if (await isLastAdmin(db, account))
          throw conflict(
            "last_admin",
            `${username} is the server's last admin.`,
            "Make someone else an admin first: zz serve --admin EMAIL",
          );
        if (username === caller)
          throw conflict("own_account", "You can't disable your own account.", "Have another admin do it.");
        if (successor) await checkNotDisabled(db, (await needAgent(db, successor)).username);
        const { at, tokens_ended } = await disable(engine, db, username, "admin", caller);
        announce(db);
        const now = { disabled_at: account.disabled_at ?? at, disabled_by: "admin" as const };
        return { ...account, ...now, tokens_ended, ownerless: [], handed_over: [] };
      }),
    );
    await deliverNotices(engine);
    return { ...disabled, ...(await handOver(call, username, successor)) };
  },

  async account_enable(call, { username }) {
    const enabled = await commit(call, async (db) => {
      const account = await needAgent(db, username);
      await enable(call.engine, db, username, signedIn(call).username);
      return { ...account, disabled_at: null, disabled_by: null };
    });
    await deliverNotices(call.engine);
    return enabled;
  },

  async agent_delete(call, input) {
    const { engine } = call;
    const { username: from, admin } = signedIn(call);
    const agent = fullName(input.agent, from);
    if (!isManaged(agent))
      throw malformed("not_managed", `${agent} is an account.`, `The admin can run: zz account disable ${agent}`);
    if (!admin && !mayActAs(from, agent))
      throw forbidden("not_your_agent", `${agent} is not one of your managed agents.`, "See yours with: zz agent list");
    const deleted = await withTokenChange(engine, (announce) =>
      commit(call, async (db) => {
        await needAgent(db, agent);
        await db.accounts.delete(agent);
        await notifyRepos(engine, db, { kind: "deleted_agent", account: accountOf(agent), agent, from });
        const tokens_ended = await db.tokens.revokeAll("agent", agent, timeOf(engine.clock()));
        announce(db);
        return { username: agent, tokens_ended, grants_kept: [] };
      }),
    );
    await deliverNotices(engine);
    const kept = await engine.store.storage.read((db) => db.repos.granting(agent));
    return { ...deleted, grants_kept: kept.map(({ slug }) => slug) };
  },
} satisfies SomeHandlers;
