import { branchRef } from "../../../../protocol/names.ts";
import type { HostRecord } from "../../../schema/upstream-rows.ts";
import type { Sync } from "../branches/state.ts";
import type { HostSession } from "./session.ts";

export function withSpent({ spent }: HostRecord, branch: string, commit: string): Pick<HostRecord, "spent"> {
  return { spent: [...spent.filter((each) => each.branch !== branch), { branch, commit }] };
}

/**
 * Deletes the branches that zz has pushed and no longer needs. `needed` has those to keep for now: a host closes a pull
 * request whose base is deleted.
 */
export async function deleteSpentBranches(
  session: HostSession,
  { link }: Sync,
  needed: ReadonlySet<string>,
): Promise<void> {
  for (const { branch, commit } of session.mirror.host.spent.filter((each) => !needed.has(each.branch))) {
    await session.attempt(async () => {
      // If it has moved, is gone or is protected, it is no longer zz's to delete.
      await link.replace({ ref: branchRef(branch), from: commit, to: null });
      await session.write(async (_tx, { spent }) => ({ spent: spent.filter((each) => each.branch !== branch) }));
    });
  }
}
