import { atLeast } from "../../../../protocol/nouns/role.ts";
import { conflict } from "../../../../protocol/refusal.ts";
import type { RepoState } from "../../../store/repo-state.ts";

/**
 * A mirror lands unreviewed code and publishes the repo, so it syncs only while the Agent who set it is a maintainer.
 */
export async function checkSetterMayPush(state: RepoState, setter: string): Promise<void> {
  if (atLeast(await state.roleOf(setter), "maintainer")) return;
  throw conflict(
    "mirror_setter_removed",
    `${setter} set the mirror, and no longer maintains ${state.repo.slug}, so it does not sync.`,
    "An admin who owns the repo can check its address, and set it again with `zz repo mirror URL`.",
  );
}
