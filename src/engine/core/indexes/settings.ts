import { applyPolicyChange } from "../../../protocol/nouns/policy.ts";
import type { Settings } from "../../schema/repo-row.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

function changeSettings(state: RepoState, changes: Partial<Settings>): void {
  state.repo = { ...state.repo, settings: { ...state.repo.settings, ...changes } };
  state.topics.add("rules");
}

export const settingsIndexer: Indexer = {
  async SETTINGS(
    state,
    { seq, description = state.repo.settings.description, policy = {}, tripwires = state.repo.settings.tripwires },
  ) {
    changeSettings(state, { seq, description, tripwires, policy: applyPolicyChange(state.policy, policy) });
  },
  async UPSTREAM(state, { seq, upstream }) {
    changeSettings(state, { seq, upstream: upstream ?? undefined });
  },
  async ACCOUNT(state, { seq, account, disabled }) {
    const others = (state.repo.settings.disabled ?? []).filter((name) => name !== account);
    changeSettings(state, { seq, disabled: disabled ? [...others, account] : others });
  },
  async ROLE(state, { seq, principal, role, paths, from, granted_by = from, at }) {
    if (!state.grantsBefore.has(principal))
      state.grantsBefore.set(principal, await state.rows("grants").get(principal));
    if (role) state.rows("grants").put({ principal, role, ...(paths && { paths }), granted_by, at });
    else state.rows("grants").delete(principal);
    state.topics.add(`role:${principal}`);
    changeSettings(state, { seq });
  },
};
