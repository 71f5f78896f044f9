import type { Entry } from "../../../protocol/nouns/entry.ts";
import { targetHeads } from "../../core/repo/git.ts";
import { ZZ_SIGNATURE } from "../../core/repo/signature.ts";
import type { Git, TreeEdit } from "../../ports/git.ts";
import { coalescedJob } from "../../runtime/coalesced-job.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { targetsOf } from "../../schema/repo-row.ts";
import { changedFiles } from "./changed-files.ts";
import { agreedMark, noteAgreed } from "./divergence.ts";
import { settingsFiles } from "./files.ts";
import type { File } from "./lane-file.ts";
import { jsonText, type Mark, META_REF, MetaFiles, PATHS, SETTINGS_PATHS, seqAt } from "./layout.ts";

/** How much file text is held in memory before it is written as a pack. */
const PACK_CHARACTERS = 4 * 1024 * 1024;

/** Says which checkpoints to drop from the branch, because a purge has changed what they record. */
export interface Rewrite {
  /** The `seq` of the first entry that has changed. */
  since: number;
  /** Whether a blob contains the purged text. */
  isUnwanted(oid: string): boolean;
}

async function commitBefore(git: Git, tip: string | null, seq: number): Promise<string | null> {
  let commit = tip;
  while (commit && (await seqAt(git, commit)) >= seq) commit = (await git.readCommit(commit)).parents[0] ?? null;
  return commit;
}

/** Returns the tip's settings files, so that their comments survive a rewrite. Returns none if any has purged text. */
async function settingsToKeep(git: Git, tip: string | null, { isUnwanted }: Rewrite): Promise<TreeEdit[]> {
  const edits: TreeEdit[] = [];
  for (const path of SETTINGS_PATHS) {
    const entry = tip && (await git.entryAt(tip, path));
    if (entry && isUnwanted(entry.oid)) return [];
    if (entry) edits.push({ path, ...entry });
  }
  return edits;
}

/** Returns false if the branch is no longer at `tip`. */
async function writeCheckpoint(engine: Engine, ref: RepoRow, tip: string | null, rewrite?: Rewrite): Promise<boolean> {
  const git = engine.git(ref);
  const atTip = await agreedMark(engine, ref, new MetaFiles(git, tip));
  const parent = rewrite ? await commitBefore(git, tip, rewrite.since) : tip;
  const onBranch = new MetaFiles(git, parent);
  const mark = parent === tip ? atTip : await onBranch.mark();
  const heads = await targetHeads(git, targetsOf(ref));
  const { repo, grants, last } = await engine.store.read(ref, async (state) => ({
    repo: state.repo,
    grants:
      rewrite || state.repo.settings.seq > (mark?.seq ?? 0)
        ? await state.rows("grants").find("atLeast", "viewer")
        : undefined,
    last: (await state.entries({ after: state.repo.seq - 1, limit: 1 }))[0] as Entry,
  }));
  if (tip && mark?.seq === repo.seq) {
    if (repo.published_seq !== repo.seq) await noteAgreed(engine, ref, tip, repo.seq);
    return true;
  }

  const batch = git.batch();
  const kept = rewrite && (await settingsToKeep(git, tip, rewrite));
  const edits = new Map(kept?.map((edit) => [edit.path, edit]));
  let held = 0;
  async function keep(files: AsyncIterable<File> | Iterable<File>): Promise<void> {
    for await (const [path, text] of files) {
      edits.set(path, { path, mode: "100644", oid: batch.blob(text) });
      held += text.length;
      if (held < PACK_CHARACTERS) continue;
      await git.store(batch);
      held = 0;
    }
  }
  // With no mark, the Lanes' files came from another program, so they are all written afresh.
  const before = mark ? onBranch : new MetaFiles(git, null);
  await keep(changedFiles({ engine, repo, before, after: mark?.seq ?? 0, analysesAfresh: !!rewrite }));
  if (grants) await keep(await settingsFiles(repo, grants, new MetaFiles(git, kept?.length === 0 ? null : tip)));
  const { seq, default_branch } = repo;
  const targets = [...heads].filter(([name]) => name !== default_branch);
  const head = heads.get(default_branch) ?? null;
  const next: Mark = { seq, entry: last.id, default_branch, head, ...(targets.length > 0 && { targets }) };
  await keep([[PATHS.mark, jsonText(next)]]);

  if (!mark && parent && (await git.entryAt(parent, PATHS.lanes)))
    edits.set(PATHS.lanes, { path: PATHS.lanes, delete: true });
  const commit = batch.commit({
    tree: await batch.editTree(parent && (await batch.treeOf(parent)), [...edits.values()]),
    parents: parent ? [parent] : [],
    author: ZZ_SIGNATURE,
    committer: ZZ_SIGNATURE,
    time: new Date(engine.clock()),
    message: `${grants ? "Update the settings" : "Record the history"}\n\nZz-Seq: ${repo.seq}\n`,
  });
  await git.store(batch);
  if (!(await git.moveRefs([{ ref: META_REF, from: tip, to: commit }]))) return false;
  await noteAgreed(engine, ref, commit, repo.seq);
  return true;
}

async function writeUntilDone(engine: Engine, ref: RepoRow, rewrite?: Rewrite): Promise<void> {
  const git = engine.git(ref);
  for (;;) {
    // Read the branch before the database. Then it can be ahead of the history only if the database is an old copy.
    const tip = await git.readRef(META_REF);
    try {
      if (await writeCheckpoint(engine, ref, tip, rewrite)) return;
    } catch (error) {
      // A purge may have moved the branch, and removed the commit that this was building on.
      if (!tip || (await git.readRef(META_REF)) === tip) throw error;
    }
  }
}

/**
 * Brings zz-meta up to date with the history, writing only what changed. It is always safe to repeat, so it needs no
 * intent.
 */
export const checkpoint = coalescedJob((engine, ref) => writeUntilDone(engine, ref));

/** Replaces the checkpoints that a purge has outdated with a single new one, on top of the earlier ones. */
export function rewriteCheckpoints(engine: Engine, ref: RepoRow, rewrite: Rewrite): Promise<void> {
  return writeUntilDone(engine, ref, rewrite);
}
