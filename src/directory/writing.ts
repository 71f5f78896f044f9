import { checkStillSignedIn } from "../engine/core/repo/tokens.ts";
import type { WritingSession } from "../engine/ports/storage.ts";
import type { Call } from "../engine/runtime/call.ts";

/**
 * Runs an operation's main write to the directory. If the request has an idempotency key, the result is stored in the
 * same transaction, so a repeat gets the same result from any server.
 */
export async function commit<T>(
  { engine, reply, actor, effect }: Call,
  work: (db: WritingSession) => Promise<T>,
): Promise<T> {
  const result = await engine.store.storage.write(async (db) => {
    // Otherwise a request that was in progress when its token was revoked could create a new token.
    if (actor) await checkStillSignedIn(engine, db, actor);
    return reply ? reply.once(db, () => work(db)) : work(db);
  });
  effect?.note(result);
  return result;
}
