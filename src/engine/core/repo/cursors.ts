import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { LadderCursor } from "../../schema/working-tables.ts";
import type { Transaction } from "../../store/transaction.ts";

export async function readCursor(engine: Engine, repo: RepoRow, name: string): Promise<LadderCursor> {
  return (await engine.store.read(repo, (state) => state.rows("cursors").get(name))) ?? { name, at: null };
}

/** Moves a cursor and runs `also` in one transaction. Does nothing if another process has moved the cursor first. */
export function moveCursor(
  engine: Engine,
  repo: RepoRow,
  from: LadderCursor,
  to: Omit<LadderCursor, "name">,
  also?: (tx: Transaction) => Promise<void>,
): Promise<void> {
  return engine.store.write(repo, async (tx) => {
    const { at = null, towards, done } = (await tx.rows("cursors").get(from.name)) ?? {};
    if (at !== from.at || towards !== from.towards || done !== from.done) return;
    tx.rows("cursors").put({ name: from.name, ...to });
    await also?.(tx);
  });
}
