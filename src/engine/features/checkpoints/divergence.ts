import { META_BRANCH } from "../../../protocol/names.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { conflict, Refusal } from "../../../protocol/refusal.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { targetsOf } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { type Mark, META_REF, MetaFiles } from "./layout.ts";

/** The name of the cursor that holds the last commit of zz-meta known to agree with the history. */
const AGREED = "meta";

const DIVERGED = "history_diverged";

function diverged({ slug, folder }: RepoRow, seq: number): Refusal {
  return conflict(
    DIVERGED,
    `The database and ${META_BRANCH} tell different histories of ${slug} by entry ${seq}, so zz writes to neither.`,
    `Put back the database that goes with these repos, or keep both: zz repo restore "$ZZ_HOME/repos/${folder}" --name NEW`,
  );
}

async function entryAt(state: RepoState, seq: number): Promise<Entry | undefined> {
  return (await state.entries({ after: seq - 1, limit: 1 }))[0];
}

export function noteAgreed(engine: Engine, repo: RepoRow, commit: string, seq: number): Promise<void> {
  return engine.store.write(repo, async (tx) => {
    if (seq < tx.repo.published_seq) return;
    tx.repo = { ...tx.repo, published_seq: seq };
    tx.rows("cursors").put({ name: AGREED, at: commit });
  });
}

/** Adopts the entries that an older copy of the database lacks from the branch. Refuses if the two have diverged. */
async function adoptFromBranch(engine: Engine, repo: RepoRow, files: MetaFiles, mark: Mark): Promise<void> {
  const [{ readLanes, completeHistory }, { adoptEntries, landedSince, reconcile }] = await Promise.all([
    import("./history-files.ts"),
    import("./adopt.ts"),
  ]);
  const from = await engine.store.read(repo, async (state) => state.repo.seq);
  const entries = completeHistory(await readLanes(files, from), from) ?? [];
  const landed = await landedSince(engine.git(repo), mark, targetsOf(repo));
  await engine.store.write(repo, async (tx) => {
    const { seq } = tx.repo;
    if (seq >= mark.seq) return;
    if (entries[seq - from]?.id !== (await entryAt(tx, seq))?.id) throw diverged(repo, seq);
    // The branch already records how these intents ended.
    for (const { ref } of await tx.rows("intents").all()) tx.rows("intents").delete(ref);
    await adoptEntries(tx, entries.slice(seq - from + 1));
    await reconcile(tx, tx.context.owner, landed);
  });
}

/**
 * Returns a checkpoint's mark, after making sure that the history includes all of that checkpoint. This keeps a new
 * checkpoint from overwriting newer history.
 */
export async function agreedMark(engine: Engine, repo: RepoRow, files: MetaFiles): Promise<Mark | undefined> {
  const mark = await files.mark();
  if (!mark) return undefined;
  const ours = (): Promise<Entry | undefined> => engine.store.read(repo, (state) => entryAt(state, mark.seq));
  const entry = (await ours()) ?? (await adoptFromBranch(engine, repo, files, mark).then(ours));
  if (entry?.id !== mark.entry) throw diverged(repo, mark.seq);
  return mark;
}

/** Compares a repo's history with zz-meta. If they have diverged, returns the refusal that writes will get. */
export async function compareWithBranch(engine: Engine, repo: RepoRow): Promise<Refusal | undefined> {
  const git = engine.git(repo);
  const tip = await git.readRef(META_REF);
  if (tip === (await engine.store.read(repo, (state) => state.rows("cursors").get(AGREED)))?.at) return undefined;
  try {
    await agreedMark(engine, repo, new MetaFiles(git, tip));
    return undefined;
  } catch (error) {
    if (error instanceof Refusal && (error.code === DIVERGED || error.code === "bad_meta_file")) return error;
    throw error;
  }
}
