import { changedFiles } from "../../../git-objects/changed-paths.ts";
import type { TreeEntry } from "../../../git-objects/tree.ts";
import { textOf } from "../../../git-objects/tree.ts";
import { readCursor } from "../../core/repo/cursors.ts";
import { headOf } from "../../core/repo/git.ts";
import type { CodeReader } from "../../ports/code.ts";
import type { Git } from "../../ports/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { wordsOf } from "../../search/documents.ts";
import { type ReadFile, readFiles, SOURCES_KEPT, type Step, writeFileRungs, writeFolderRungs } from "./code-rungs.ts";
import { Notes } from "./notes.ts";
import { CODE_CURSOR, CODE_NOTES, codePath } from "./places.ts";
import { indexAndMoveCursor } from "./search/indexing.ts";

/** This cursor holds the repo's description as it was when the repo's rung was written. */
const DESCRIPTION_CURSOR = "description";

/** Each chunk is one commit of the notes, so this bounds both memory use and the work lost in a crash. */
const CHUNK_PATHS = 400;

interface Plan extends Omit<Step, "git" | "notes"> {
  /** `entry` is null for a deleted file. */
  files: { path: string; entry: TreeEntry | null }[];
  folders: string[];
  /** The next chunk, which worker threads parse while this thread writes the current one. */
  ahead?: { start: number; files: Promise<ReadFile[]> };
}

async function planStep(git: Git, from: string | null, to: string): Promise<Plan> {
  const treeOf = async (commit: string | null): Promise<string | null> => commit && (await git.readCommit(commit)).tree;
  const changed = await changedFiles(git, await treeOf(from), await treeOf(to));
  const files = changed.map(({ path, after }) => ({ path: textOf(path), entry: after }));
  const folders = new Set([""]);
  for (const { path } of files)
    for (let end = path.indexOf("/"); end > 0; end = path.indexOf("/", end + 1)) folders.add(path.slice(0, end));
  const mayHaveMoved = changed.some(({ after }) => !after) && changed.some(({ before }) => !before);
  const moves = mayHaveMoved ? await git.changes(from, to) : [];
  const renames = new Map(moves.flatMap(({ path, from }) => (from === undefined ? [] : [[path, from] as const])));
  return {
    from,
    to,
    files,
    folders: [...folders],
    renames,
    touches: await git.log.touchesBetween(from, to, SOURCES_KEPT),
  };
}

function descriptionOf(engine: Engine, repo: RepoRow): Promise<string> {
  return engine.store.read(repo, async (state) => state.repo.settings.description);
}

/**
 * Updates the repo's rung if the description, which it quotes, has changed. Returns false if another writer got in
 * first.
 */
async function followDescription(engine: Engine, repo: RepoRow, notes: Notes, head: string): Promise<boolean> {
  const cursor = await readCursor(engine, repo, DESCRIPTION_CURSOR);
  const description = await descriptionOf(engine, repo);
  if (cursor.at === description) return true;
  const git = engine.git(repo);
  const rungs = await writeFolderRungs({ ...(await planStep(git, head, head)), git, notes }, [""], description);
  if (!(await notes.commit("Describe the repo", engine.clock()))) return false;
  await indexAndMoveCursor(engine, repo, [cursor, { at: description }], rungs);
  return true;
}

async function readChunk(code: CodeReader, git: Git, plan: Plan, start: number): Promise<ReadFile[]> {
  const readFrom = (at: number): Promise<ReadFile[]> =>
    readFiles(
      code,
      git,
      plan.files.slice(at, at + CHUNK_PATHS).flatMap(({ path, entry }) => (entry ? [{ path, entry }] : [])),
    );
  const files = await (plan.ahead?.start === start ? plan.ahead.files : readFrom(start));
  plan.ahead = { start: start + CHUNK_PATHS, files: readFrom(start + CHUNK_PATHS) };
  // Avoid an unhandled rejection. The error is thrown when that chunk is awaited.
  plan.ahead.files.catch(() => {});
  return files;
}

/** Brings the code's rungs up to the head. It reads only what changed since the commit that they describe. */
export async function followCode(engine: Engine, repo: RepoRow): Promise<void> {
  const git = engine.git(repo);
  let plan: Plan | undefined;
  while (!engine.closing.aborted) {
    await engine.rest();
    // Read the notes before the cursor. If the cursor is behind them, redoing its step is harmless.
    const notes = await Notes.open(git, CODE_NOTES);
    const cursor = await readCursor(engine, repo, CODE_CURSOR);
    const { at, done = 0, towards = await headOf(engine, repo) } = cursor;
    if (towards === null) return;
    if (towards === at) {
      if (await followDescription(engine, repo, notes, at)) return;
      continue;
    }
    if (plan?.from !== at || plan.to !== towards) plan = await planStep(git, at, towards);
    const step = { ...plan, git, notes };

    // Files come before folders, whose summaries quote them.
    const end = done + CHUNK_PATHS;
    const files = plan.files.slice(done, end);
    const folders = plan.folders.slice(Math.max(done - plan.files.length, 0), Math.max(end - plan.files.length, 0));
    const read = await readChunk(await engine.code(), git, plan, done);
    const fileRungs = await writeFileRungs(step, read);
    const folderRungs = await writeFolderRungs(step, folders, await descriptionOf(engine, repo));
    if (!(await notes.commit(`Describe the code at ${towards}`, engine.clock()))) continue;

    const rungs = [...fileRungs, ...folderRungs];
    const kept = new Set(rungs.map(({ path }) => path));
    const gone = [...files.map(({ path }) => path), ...folders].map(codePath).filter((path) => !kept.has(path));
    const words = new Map(read.map(({ file }) => [codePath(file.path), wordsOf(file.bytes)]));
    const total = plan.files.length + plan.folders.length;
    const next = end >= total ? { at: towards } : { at, towards, done: end, total };
    await indexAndMoveCursor(engine, repo, [cursor, next], rungs, { words, gone });
  }
  // zz is closing, so wait for the read-ahead to stop using the repo.
  await plan?.ahead?.files.catch(() => {});
}
