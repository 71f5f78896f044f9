import type { AskRecord } from "../../../protocol/nouns/ask.ts";
import { isLive } from "../../../protocol/nouns/changeset.ts";
import { alreadyLanding } from "../../../protocol/rules/landing.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** A Changeset's review and `submit_changeset`, in that order, if they have no Answer yet. */
export async function openAsksOf(state: RepoState, id: string): Promise<AskRecord[]> {
  const changeset = await state.changesets.need(id);
  if (!isLive(changeset)) return [];
  return [await state.asks.need(changeset.review_ask), await state.asks.need(changeset.submit_ask)].filter(
    ({ answer }) => !answer,
  );
}

/** Whether an intent to land the Changeset is stored. From then on, the landing can't be cancelled. */
export async function isLanding(state: RepoState, changeset: string): Promise<boolean> {
  return (await state.rows("intents").all()).some(({ changesets }) => changesets.includes(changeset));
}

export async function checkNotLanding(state: RepoState, changeset: string | undefined): Promise<void> {
  if (changeset && (await isLanding(state, changeset))) throw alreadyLanding(changeset);
}
