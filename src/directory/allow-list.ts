import type { AgentRow } from "../engine/ports/directory.ts";
import type { Engine } from "../engine/runtime/engine.ts";
import { isAllowed } from "../protocol/rules/access.ts";
import { deliverNotices, disable, enable } from "./disabling.ts";
import { withTokenChange } from "./token-changes.ts";

export interface AllowListOutcome {
  disabled: string[];
  enabled: string[];
  /** The last admin, if they were taken off the list. They are not disabled. */
  spared: string[];
}

/**
 * Applies the changes to `--oidc-allow` since the last start. An account that was taken off the list is disabled, and
 * is enabled again if it is put back. An invited person who was never on the list is not affected.
 */
export async function applyAllowList(engine: Engine, allowed: readonly string[]): Promise<AllowListOutcome> {
  const outcome = await withTokenChange(engine, (announce) =>
    engine.store.storage.write(async (db) => {
      const before = await db.signIns.allowList();
      const done: AllowListOutcome = { disabled: [], enabled: [], spared: [] };
      const accounts = await db.accounts.list();
      for (const { username, disabled_by } of accounts) {
        if (disabled_by !== "oidc_allow" || !isAllowed(allowed, username)) continue;
        await enable(engine, db, username, username);
        done.enabled.push(username);
      }
      const isActive = ({ username, disabled_at }: AgentRow): boolean =>
        (!disabled_at || done.enabled.includes(username)) && !done.disabled.includes(username);
      for (const account of accounts) {
        const { username, disabled_at, admin } = account;
        if (disabled_at || !isAllowed(before, username) || isAllowed(allowed, username)) continue;
        const isSpared = admin && !accounts.some((other) => other !== account && other.admin && isActive(other));
        if (!isSpared) await disable(engine, db, username, "oidc_allow", username);
        done[isSpared ? "spared" : "disabled"].push(username);
      }
      // Keep the last admin on the stored list, so that the next start checks again for another admin.
      await db.signIns.setAllowList([...allowed, ...done.spared]);
      announce(db);
      return done;
    }),
  );
  await deliverNotices(engine);
  return outcome;
}
