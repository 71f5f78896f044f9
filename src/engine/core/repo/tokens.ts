import { accountOf } from "../../../protocol/names.ts";
import { type Refusal, unauthenticated } from "../../../protocol/refusal.ts";
import { accountDisabled } from "../../../protocol/rules/access.ts";
import type { Bearer } from "../../ports/directory.ts";
import type { Session } from "../../ports/storage.ts";
import type { Actor } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";

export function disabledTokenRefusal(agent: string): Refusal {
  const { code, message, hint } = accountDisabled(accountOf(agent));
  return unauthenticated(code, message, hint);
}

/** Refuses a token that is unknown or can no longer be used. */
export function usableToken(engine: Pick<Engine, "clock">, token: Bearer | undefined): Bearer {
  const hint = "Get a new one with `zz token create`, or from the server's admin, then run: zz login";
  if (!token) throw unauthenticated("invalid_token", "This server does not know that token.", hint);
  if (token.disabled_at) throw disabledTokenRefusal(token.agent);
  if (token.revoked_at) throw unauthenticated("token_revoked", `That token was revoked at ${token.revoked_at}.`, hint);
  if (token.expires_at && Date.parse(token.expires_at) <= engine.clock()) {
    throw unauthenticated("token_expired", `That token expired at ${token.expires_at}.`, hint);
  }
  return token;
}

/** Checks the token again, since it may expire or be revoked during a long wait or a stream. */
export async function checkStillSignedIn(engine: Engine, db: Session, { token }: Actor): Promise<void> {
  if (token) usableToken(engine, await db.tokens.withSecret(token.secret));
}
