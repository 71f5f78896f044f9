import { limitsView } from "../engine/ports/directory.ts";
import type { Session } from "../engine/ports/storage.ts";
import type { Engine } from "../engine/runtime/engine.ts";
import type { Token } from "../protocol/operations/identity.ts";
import type { TokenLimits } from "../protocol/rules/token-limits.ts";
import { timeOf } from "../protocol/text.ts";
import { checkNotDisabled } from "./actors.ts";
import { hashOf, newSecret } from "./secrets.ts";

export function newToken(
  engine: Engine,
  agent: string,
  name: string,
  ttlSeconds?: number,
  limits?: TokenLimits,
): Token {
  const nowMs = engine.clock();
  const expires_at = ttlSeconds === undefined ? null : timeOf(nowMs + ttlSeconds * 1000);
  return {
    id: engine.newId("token"),
    agent,
    name,
    created_at: timeOf(nowMs),
    expires_at,
    revoked_at: null,
    ...limitsView(limits),
  };
}

/** Creates a token, and returns it with its secret. Only the secret's hash is stored. */
export async function issueToken(
  engine: Engine,
  db: Session,
  agent: string,
  name: string,
  { ttlSeconds, limits, browser }: { ttlSeconds?: number; limits?: TokenLimits; browser?: string } = {},
): Promise<Token & { token: string }> {
  await checkNotDisabled(db, agent);
  const [token, secret] = [{ ...newToken(engine, agent, name, ttlSeconds, limits), browser }, newSecret()];
  await db.tokens.insert(token, hashOf(secret), limits);
  return { ...token, token: secret };
}
