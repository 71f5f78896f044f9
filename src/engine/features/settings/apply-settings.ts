import { dequal } from "dequal";
import { ROOT_LANE } from "../../../protocol/names.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import { policyDifference } from "../../../protocol/nouns/policy.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { FiledSettings } from "../checkpoints/settings-files.ts";

/** Returns the entries that would change the history's settings to match the files. */
export async function entriesToReach(
  state: RepoState,
  { meta, policy: wanted, tripwires, grants }: FiledSettings,
  from: string,
): Promise<Draft<"SETTINGS" | "ROLE">[]> {
  const { settings } = state.repo;
  const by = { lane: ROOT_LANE, from };
  const policy = policyDifference(settings.policy, wanted);
  const reset = settings.tripwires
    .filter((old) => !tripwires.some((tripwire) => dequal(tripwire, old)))
    .map(({ id }) => id);
  const changes = {
    ...(meta.description !== settings.description && { description: meta.description }),
    ...(Object.keys(policy).length > 0 && { policy }),
    ...(!dequal(tripwires, settings.tripwires) && { tripwires, reset }),
  };
  const drafts: Draft<"SETTINGS" | "ROLE">[] =
    Object.keys(changes).length > 0 ? [{ type: "SETTINGS", ...by, ...changes }] : [];
  const held = new Map((await state.rows("grants").all()).map((grant) => [grant.principal, grant]));
  for (const { principal, role, paths } of grants) {
    const now = held.get(principal);
    if (now?.role !== role || !dequal(now.paths, paths))
      drafts.push({ type: "ROLE", ...by, principal, role, ...(paths && { paths }) });
    held.delete(principal);
  }
  for (const principal of held.keys()) drafts.push({ type: "ROLE", ...by, principal, role: null });
  return drafts;
}
