import type { Change, WritingSession } from "../engine/ports/storage.ts";
import { IDENTITY } from "../engine/runtime/access-changes.ts";
import type { Call } from "../engine/runtime/call.ts";
import type { Engine } from "../engine/runtime/engine.ts";
import { waitUntil } from "../engine/runtime/waiting.ts";

const TOKEN_CHANGE: Change = { repoId: IDENTITY, topics: new Set(["tokens"]) };

/** Runs a write that creates or revokes a token, and wakes the callers in any process that are waiting for one. */
export async function withTokenChange<T>(engine: Engine, write: (announce: Announce) => Promise<T>): Promise<T> {
  const result = await write((db) => db.announce(TOKEN_CHANGE));
  engine.store.changes.emit(TOKEN_CHANGE);
  return result;
}

type Announce = (db: WritingSession) => void;

/** Retries `look` after each change to a token, until `isFound` accepts its result or the time is up. */
export function waitForTokenChange<T>(
  call: Pick<Call, "engine" | "signal">,
  seconds: number,
  look: () => Promise<T>,
  isFound: (result: T) => boolean,
): Promise<T> {
  return waitUntil(
    call,
    (ring) => call.engine.store.changes.subscribe(TOKEN_CHANGE.repoId, ring),
    seconds,
    look,
    isFound,
  );
}
