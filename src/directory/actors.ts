import { usableToken } from "../engine/core/repo/tokens.ts";
import type { Bearer } from "../engine/ports/directory.ts";
import type { Session } from "../engine/ports/storage.ts";
import type { Actor } from "../engine/runtime/call.ts";
import type { Engine } from "../engine/runtime/engine.ts";
import type { DirectoryMemory } from "../engine/store/directory-memory.ts";
import { AgentName, accountOf, isManaged, managedAgent, ShortName } from "../protocol/names.ts";
import { parse } from "../protocol/parse.ts";
import { forbidden } from "../protocol/refusal.ts";
import { accountDisabled } from "../protocol/rules/access.ts";
import { timeOf } from "../protocol/text.ts";

/** Returns a token as it stands now, or refuses it. */
export async function currentToken(engine: Engine, secret: string): Promise<Bearer> {
  const { memories, storage } = engine.store;
  const directory = await memories.refresh();
  return usableToken(
    engine,
    await directory.token(secret, () => storage.readLatest((db) => db.tokens.withSecret(secret))),
  );
}

export function holderOf({ id, agent, admin, limits }: Bearer, secret: string): Actor {
  return { username: agent, admin: admin === 1 && !isManaged(agent) && !limits, token: { id, secret }, limits };
}

export async function authenticate(engine: Engine, secret: string): Promise<Actor> {
  return holderOf(await currentToken(engine, secret), secret);
}

export async function checkNotDisabled(db: Session, agent: string): Promise<void> {
  if ((await db.accounts.find(accountOf(agent)))?.disabled_at) throw accountDisabled(accountOf(agent));
}

/** `known` is the memory of the directory, if that has been refreshed since the request arrived. */
export async function ensureAgent(engine: Engine, username: string, known?: DirectoryMemory): Promise<void> {
  const { storage } = engine.store;
  if (known?.agents.get(username)) return;
  if (await storage.readLatest((db) => db.accounts.find(username))) return void known?.agents.set(username, true);
  await storage.write(async (db) => {
    for (const name of new Set([accountOf(username), username])) await db.accounts.insert(name, timeOf(engine.clock()));
  });
}

/** The actor's managed agent of that name, which may not exist yet. */
export function agentOf(actor: Actor, name: string): Actor {
  const short = parse(
    ShortName,
    name,
    "The name to act as",
    "Give only the part between the brackets, such as: --as worker",
  );
  const username = managedAgent(accountOf(actor.username), short);
  if (username === actor.username) return actor;
  if (isManaged(actor.username)) {
    throw forbidden(
      "account_required",
      `${actor.username} is a managed agent, and can't act as another.`,
      "Leave out --as, or use the account's token.",
    );
  }
  return { ...actor, username, admin: false };
}

export async function actAs(engine: Engine, actor: Actor, name: string): Promise<Actor> {
  const agent = agentOf(actor, name);
  if (agent !== actor) await ensureAgent(engine, agent.username, actor.token && engine.store.memories.directory);
  return agent;
}

export async function localActor(engine: Engine, name: string): Promise<Actor> {
  const username = parse(
    AgentName,
    name,
    "Your name in local mode, git's user.email,",
    "Set it with: git config --global user.email ada@example.com",
  );
  await engine.store.storage.read((db) => checkNotDisabled(db, username));
  await ensureAgent(engine, username);
  return { username, admin: !isManaged(username) };
}
