import { coalescedJob } from "../../runtime/coalesced-job.ts";
import type { Engine } from "../../runtime/engine.ts";
import { type HeavyWork, hurry, runAside } from "../../runtime/heavy-work.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Transaction } from "../../store/transaction.ts";

export const ladderWork: HeavyWork<RepoRow, void> = {
  name: "ladder",
  async run(engine, repo) {
    const [{ followCode }, { applyRequests }] = await Promise.all([
      import("./follow-code.ts"),
      import("./requests.ts"),
    ]);
    await (await import("./follow-commits.ts")).followCommits(engine, repo);
    await followCode(engine, repo);
    await applyRequests(engine, repo);
  },
};

/** Brings the Ladder up to the head and the history. Every part resumes from a cursor, so a crash only delays it. */
export const followInBackground = coalescedJob((engine, repo) => runAside(engine, ladderWork, repo));

/** Like `followInBackground`, for a request that waits for it. */
export function followLadder(engine: Engine, repo: RepoRow): Promise<void> {
  return hurry(engine, followInBackground(engine, repo));
}

/**
 * Runs `followLadder`, waiting at most `withinMs`. Returns false if it is still running, as it may be in a large new
 * repo.
 */
export function catchUpLadder(engine: Engine, repo: RepoRow, withinMs: number): Promise<boolean> {
  return hurry(engine, waitForLadder(engine, repo, withinMs));
}

/** Like `catchUpLadder`, for a caller that can do without. On a busy server, the Ladder keeps to its slower pace. */
export async function waitForLadder(engine: Engine, repo: RepoRow, withinMs: number): Promise<boolean> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const timeIsUp = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, withinMs, false);
  });
  const following = followInBackground(engine, repo).then(() => true);
  const isDone = await Promise.race([following, timeIsUp]).finally(() => clearTimeout(timer));
  if (!isDone) following.catch((error) => engine.closing.aborted || engine.onError(error));
  return isDone;
}

/** Queues a request's rungs to be written. Call it in the transaction that completes the request. */
export function queueRungs(tx: Transaction, ask: string): void {
  tx.rows("rungWrites").put({ ask, seq: tx.repo.seq });
  tx.topics.add("rungs");
}
