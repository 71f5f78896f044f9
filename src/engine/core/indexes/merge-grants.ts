import { accountOf } from "../../../protocol/names.ts";
import { changesetOf } from "../../../protocol/nouns/ask.ts";
import type { MergeGrant } from "../../../protocol/nouns/changeset.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { clearTimer, setTimer, updateAsk } from "./records.ts";

/** While a grant is open, its Changeset's `submit_changeset` Ask is blocked, so the queue does not land it. */
async function setGrant(state: RepoState, id: string, grant: MergeGrant | null, seq: number): Promise<void> {
  const changeset = await state.changesets.need(id);
  const { merge_grant: before, submit_ask } = changeset;
  state.changesets.put({ ...changeset, merge_grant: grant });
  if (before) await state.unlink("may_push", accountOf(before.issued_to), id);
  if (before?.expires_at) clearTimer(state, "due", submit_ask);
  const open = grant?.consumed_at === null ? grant : undefined;
  await updateAsk(state, submit_ask, { reserved: open && { for: open.issued_to, seq } });
  if (open) await state.link("may_push", accountOf(open.issued_to), id);
  if (open?.expires_at) setTimer(state, "due", submit_ask, Date.parse(open.expires_at));
}

/** A grant ends unused when its time is up, or when its Changeset ends some other way. */
async function endUnusedGrant(state: RepoState, { ask: id, seq }: { ask: string; seq: number }): Promise<void> {
  const ask = await state.asks.need(id);
  if (ask.reserved) await setGrant(state, changesetOf(ask) as string, null, seq);
}

export const mergeGrantIndexer: Indexer = {
  MERGE_GRANT: (state, { changeset, grant, seq }) => setGrant(state, changeset, grant, seq),
  DUE: async (state, entry) => (entry.dependents ? undefined : endUnusedGrant(state, entry)),
  ANSWER: endUnusedGrant,
};
