import type { Engine } from "../engine/runtime/engine.ts";
import { Username } from "../protocol/names.ts";
import { parse } from "../protocol/parse.ts";
import { forbidden } from "../protocol/refusal.ts";
import { timeOf } from "../protocol/text.ts";
import { issueToken } from "./tokens.ts";

export interface AdminRequest {
  username: string | undefined;
  /** Who becomes the admin when none is named and there is none yet. */
  fallback: string;
  newToken: boolean;
}

/** Makes sure that there is an admin. Returns a new token if the admin is new, or if one was requested. */
export function ensureAdmin(engine: Engine, request: AdminRequest): Promise<{ username: string; token?: string }> {
  return engine.store.storage.write(async (db) => {
    const [first] = await db.accounts.activeAdmins();
    const username = parse(
      Username,
      request.username ?? first?.username ?? request.fallback,
      "The admin's name",
      "Name one with: zz serve --admin ada@example.com",
    );
    const known = await db.accounts.find(username);
    // A service that still names a former admin must not let them back in at each start.
    if (known?.disabled_at)
      throw forbidden(
        "account_disabled",
        `The account ${username} is disabled, and so can't be the admin.`,
        `Name another with --admin, or first run: zz account enable ${username} --local`,
      );
    const isNew = !known?.admin;
    await db.accounts.insert(username, timeOf(engine.clock()));
    await db.accounts.makeAdmin(username);
    return isNew || request.newToken
      ? { username, token: (await issueToken(engine, db, username, "zz serve")).token }
      : { username };
  });
}
