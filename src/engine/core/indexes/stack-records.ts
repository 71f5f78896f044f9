import { type Changeset, hasEnded, isLive, isOrdinary } from "../../../protocol/nouns/changeset.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import { isVouchedFor } from "../../../protocol/rules/stacks.ts";
import type { RepoState } from "../../store/repo-state.ts";
/** Follows a Changeset that has ended to its newest revision. That may have ended too. */
export async function newestRevision(state: RepoState, id: string): Promise<Changeset> {
  let changeset = await state.changesets.need(id);
  while (changeset.revised_by && hasEnded(changeset)) changeset = await state.changesets.need(changeset.revised_by);
  return changeset;
}

/** Yields the newest revision of a Changeset and of each one below it, as far as the first that has landed. */
export async function* stackFrom(state: RepoState, top: string): AsyncGenerator<Changeset> {
  const seen = new Set<string>();
  for (let id: string | undefined = top; id; ) {
    const changeset = await newestRevision(state, id);
    if (seen.has(changeset.id)) return;
    seen.add(changeset.id);
    yield changeset;
    id = changeset.state === "merged" ? undefined : changeset.on;
  }
}

export async function mayBuildOn(state: RepoState, changeset: Changeset): Promise<boolean> {
  if (!isLive(changeset) || !isOrdinary(changeset)) return false;
  const isStoppedAuthor = isStopped(state.repo.settings.stopped, changeset.author);
  return !isStoppedAuthor && isVouchedFor(changeset, await state.rolesOf(changeset.author));
}

export function markStackDue(state: RepoState, changeset: string): void {
  state.rows("stacksDue").put({ changeset });
  state.topics.add("stacks");
}
