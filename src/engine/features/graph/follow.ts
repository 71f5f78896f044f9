import { changedFiles } from "../../../git-objects/changed-paths.ts";
import { textOf } from "../../../git-objects/tree.ts";
import { moveCursor, readCursor } from "../../core/repo/cursors.ts";
import { headOf } from "../../core/repo/git.ts";
import { coalescedJob } from "../../runtime/coalesced-job.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { GraphNode, LadderCursor } from "../../schema/working-tables.ts";
import { graphKey } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";

export const GRAPH_CURSOR = "graph";
const NODES_PER_WRITE = 50;

/** Returns the files whose nodes have this clue. */
export async function pathsWith(state: RepoState, clue: string): Promise<string[]> {
  const rows = await state.rows("graphClues").startingWith(clue, Number.MAX_SAFE_INTEGER);
  return rows.map(({ path }) => path);
}

/** Moves the cursor to the head, and in the same transaction marks every node that may now be out of date. */
async function markStale(engine: Engine, repo: RepoRow, cursor: LadderCursor, head: string): Promise<void> {
  const [git, code] = [engine.git(repo), await engine.code()];
  // After a rewrite of the branch, the commit that the graph described may be gone.
  const from = cursor.at !== null && (await git.has(cursor.at)) ? (await git.readCommit(cursor.at)).tree : null;
  const changed = await changedFiles(git, from, (await git.readCommit(head)).tree);
  await moveCursor(engine, repo, cursor, { at: head }, async (tx) => {
    const stale = new Set(changed.map(({ path }) => textOf(path)).filter(code.hasNode));
    if (from === null) for (const { path } of await tx.rows("graphNodes").all()) stale.add(path);
    else {
      const clues = changed.flatMap(({ path, before, after }) =>
        code.cluesTo(textOf(path), before?.mode !== after?.mode),
      );
      for (const clue of new Set(clues)) for (const path of await pathsWith(tx, clue)) stale.add(path);
    }
    for (const path of stale) tx.rows("graphStale").put({ key: graphKey(path), path });
  });
}

async function replaceNode(tx: Transaction, path: string, node: GraphNode | undefined): Promise<void> {
  const key = graphKey(path);
  const [before, after] = [new Set((await tx.rows("graphNodes").get(key))?.clues), new Set(node?.clues)];
  for (const clue of before) if (!after.has(clue)) tx.rows("graphClues").delete(clue + key);
  for (const clue of after) if (!before.has(clue)) tx.rows("graphClues").put({ key: clue + key, path });
  if (node) tx.rows("graphNodes").put(node);
  else tx.rows("graphNodes").delete(key);
  tx.rows("graphStale").delete(key);
}

/** Brings the graph up to the head. It runs only when the graph is read, so repos that don't use it pay nothing. */
export const followGraph = coalescedJob(async (engine, repo) => {
  const known = await readCursor(engine, repo, GRAPH_CURSOR);
  const head = await headOf(engine, repo);
  if (head !== null && head !== known.at) await markStale(engine, repo, known, head);
  const code = await engine.code();
  let view = { at: head, nodeOf: code.nodesAt(engine.git(repo), head) };
  for (;;) {
    const cursor = await readCursor(engine, repo, GRAPH_CURSOR);
    const stale = await engine.store.read(repo, (state) => state.rows("graphStale").find("some", NODES_PER_WRITE));
    if (stale.length === 0) return;
    if (view.at !== cursor.at) view = { at: cursor.at, nodeOf: code.nodesAt(engine.git(repo), cursor.at) };
    const nodes = new Map<string, GraphNode | undefined>();
    for (const { path } of stale) nodes.set(path, await view.nodeOf(path));
    // Nothing is written if another process has moved the cursor meanwhile.
    await moveCursor(engine, repo, cursor, { at: cursor.at }, async (tx) => {
      for (const [path, node] of nodes) await replaceNode(tx, path, node);
    });
  }
});
