import { accountOf, splitSlug } from "../../../protocol/names.ts";
import { conflict, type Refusal } from "../../../protocol/refusal.ts";
import { isOutcomeUnknown } from "../../ports/storage.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { BLANK_SETTINGS } from "../../schema/repo-row.ts";
import type { Transaction } from "../../store/transaction.ts";

export function nameTaken(slug: string): Refusal {
  return conflict(
    "repo_exists",
    `There is already a repo ${slug}.`,
    "Choose another name, or see it with: zz repo list",
  );
}

interface NewRepo extends Pick<RepoRow, "slug" | "default_branch" | "created_at"> {
  /** A repo's folder to move into place, instead of making an empty one. */
  from?: string;
}

/** Creates a repo's folder, then its row and first entries. If that fails, the folder is removed. */
export async function createHosted<T>(
  engine: Engine,
  { from, ...named }: NewRepo,
  begin: (tx: Transaction) => Promise<T>,
): Promise<{ repo: RepoRow; result: T }> {
  const { slug } = named;
  const taken = await engine.store.storage.read((db) => db.repos.withSlug(slug));
  if (taken) throw nameTaken(taken.repo.slug);
  const folder = await engine.repositories.reserve(slug);
  const repo: RepoRow = {
    id: engine.newId("repo"),
    ...named,
    folder,
    seq: 0,
    published_seq: 0,
    settings: BLANK_SETTINGS,
  };
  try {
    await (from ? engine.repositories.move(from, folder) : engine.repositories.create(folder, repo.default_branch));
    let result: T | undefined;
    const made = await engine.store.create(repo, async (tx) => {
      tx.rows("watches").put({ agent: accountOf(splitSlug(slug).owner) });
      result = await begin(tx);
    });
    if (!made) throw nameTaken(slug);
    return { repo, result: result as T };
  } catch (error) {
    // If the write may have been committed despite the error, the folder must stay.
    if (isOutcomeUnknown(error)) throw error;
    if (!(await engine.store.storage.read((db) => db.repos.withId(repo.id)))) await engine.repositories.remove(folder);
    throw error;
  }
}
