import { signedIn } from "../engine/core/repo/admit.ts";
import { theOnly } from "../engine/core/repo/lookup.ts";
import { limitsView } from "../engine/ports/directory.ts";
import type { Call, SomeHandlers } from "../engine/runtime/call.ts";
import { boundsOf, namePage, pageFrom } from "../engine/runtime/paging.ts";
import { accountOf, fullName, managedAgent, mayActAs } from "../protocol/names.ts";
import { conflict, forbidden, malformed, missing } from "../protocol/refusal.ts";
import { timeOf } from "../protocol/text.ts";
import { disablingHandlers } from "./disabling.ts";
import { limitsFor } from "./limits.ts";
import { linkHandlers } from "./links.ts";
import { loginHandlers } from "./logins.ts";
import { withTokenChange } from "./token-changes.ts";
import { issueToken } from "./tokens.ts";
import { commit } from "./writing.ts";

const TOKENS_COMPARED = 1_000;

function createAgent(call: Call, username: string): Promise<{ username: string; token: string }> {
  const { engine } = call;
  return commit(call, async (db) => {
    if (!(await db.accounts.insert(username, timeOf(engine.clock())))) {
      throw conflict(
        "already_exists",
        `${username} already exists.`,
        `Make it a new token with: zz token create --agent '${username}'`,
      );
    }
    return { username, token: (await issueToken(engine, db, username, "")).token };
  });
}

export const identityHandlers = {
  ...linkHandlers,
  ...loginHandlers,
  ...disablingHandlers,

  async whoami(call) {
    const { username, admin, limits } = signedIn(call);
    return { username, account: accountOf(username), admin, ...limitsView(limits) };
  },

  account_create: (call, { username }) => createAgent(call, username),

  agent_create: (call, { name }) => createAgent(call, managedAgent(signedIn(call).username, name)),

  async account_list(call, { limit, cursor }) {
    const rows = await call.engine.store.storage.read((db) => db.accounts.list(namePage({ limit, cursor })));
    return pageFrom(rows, boundsOf(call, limit), ({ username }) => username);
  },

  async agent_list(call, { limit, cursor }) {
    const rows = await call.engine.store.storage.read((db) =>
      db.accounts.agentsOf(signedIn(call).username, namePage({ limit, cursor })),
    );
    const agents = rows.map(({ username, account, admin }) => ({ username, account, admin }));
    return pageFrom(agents, boundsOf(call, limit), ({ username }) => username);
  },

  async token_create(call, input) {
    const { username, admin } = signedIn(call);
    const agent = input.agent ? fullName(input.agent, username) : username;
    if (!admin && !mayActAs(username, agent)) {
      throw forbidden("not_your_agent", `${agent} is not one of your managed agents.`, "See yours with: zz agent list");
    }
    return commit(call, async (db) => {
      if (!(await db.accounts.find(agent)))
        throw missing("agent_not_found", `There is no Agent ${agent}.`, "Make one with: zz agent create NAME");
      const limits = await limitsFor(db, agent, input);
      return issueToken(call.engine, db, agent, input.name, { ttlSeconds: input.ttl_seconds, limits });
    });
  },

  async token_list(call, { limit, cursor }) {
    const rows = await call.engine.store.storage.read((db) =>
      db.tokens.ofAccount(signedIn(call).username, namePage({ limit, cursor })),
    );
    const marked = rows.map((row) => (row.id === call.actor?.token?.id ? { ...row, current: true as const } : row));
    return pageFrom(marked, boundsOf(call, limit), ({ id }) => id);
  },

  async token_revoke(call, input) {
    const { username, admin, token: own, limits } = signedIn(call);
    const given = input.id ?? own?.id;
    if (!given)
      throw malformed(
        "no_token",
        "Local mode uses no token, so name the one to revoke.",
        "See them with: zz token list",
      );
    const prefix = given.startsWith("token-") ? given : `token-${given}`;
    return withTokenChange(call.engine, (announce) =>
      call.engine.store.storage.write(async (db) => {
        const found = await db.tokens.withIdPrefix(prefix, TOKENS_COMPARED);
        const token = theOnly(
          found.filter(({ id, agent }) => admin || id === own?.id || (!limits && mayActAs(username, agent))),
          given,
          ({ id }) => id,
        );
        if (!token) throw missing("token_not_found", `You have no token ${given}.`, "See yours with: zz token list");
        const revoked_at = token.revoked_at ?? timeOf(call.engine.clock());
        await db.tokens.revoke(token.id, revoked_at);
        announce(db);
        return { ...token, revoked_at };
      }),
    );
  },
} satisfies SomeHandlers;
