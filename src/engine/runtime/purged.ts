import { Refusal, unavailable } from "../../protocol/refusal.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import { HISTORY_PAGE } from "../store/history-pages.ts";
import type { Engine } from "./engine.ts";

const ONE_ENTRY = { ...HISTORY_PAGE, limit: 1 };

function mayLackObject(error: unknown): boolean {
  if (error instanceof Refusal) return /^no_such_(?:commit|tree|blob)$|^cache_changed$/.test(error.code);
  return error instanceof Error && error.name === "GitError";
}

/**
 * Whether work may have failed because a purge erased a commit after the work had read its id. `repo` is as it was when the
 * work began. Done again, the work reads the new id.
 */
export async function wasOvertakenByPurge({ store }: Engine, repo: RepoRow, error: unknown): Promise<boolean> {
  if (!mayLackObject(error)) return false;
  const look = store.read(repo, async (state) => {
    const { purged } = state.repo.settings;
    if (purged === undefined) return false;
    if (purged !== repo.settings.purged) return true;
    const { texts } = await state.db.history.page(repo.id, { after: purged - 1 }, ONE_ENTRY);
    return texts.some((text) => JSON.parse(text).type === "PURGE");
  });
  return look.catch(() => false);
}

export function overtakenByPurge(): Refusal {
  return unavailable("purge_under_way", "A purge rewrote commits that this request was reading.", "Try again.");
}
