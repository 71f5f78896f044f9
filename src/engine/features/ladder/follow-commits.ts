import { branchRef } from "../../../protocol/names.ts";
import { headOf } from "../../core/repo/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { describeCommits } from "./commit-rungs.ts";
import { type Walk, writeNextChunk } from "./walk.ts";

export const CHUNK_COMMITS = 200;

/**
 * Returns the head, or the previous head if its Decisions are not recorded yet. Recording them wakes the Ladder again.
 */
export async function decidedHead(engine: Engine, repo: RepoRow): Promise<string | null> {
  const head = await headOf(engine, repo);
  const intent = await engine.store.read(repo, (state) => state.rows("intents").get(branchRef(repo.default_branch)));
  return intent?.to === head ? intent.from : head;
}

/** Returns the oldest commit with a Decision: the head of the repo's first push, or its first landing. */
async function firstDecided(engine: Engine, repo: RepoRow, head: string): Promise<string> {
  for (let commit = head; ; ) {
    const [parent] = (await engine.git(repo).readCommit(commit)).parents;
    if (!parent || !(await engine.store.read(repo, (state) => state.rows("decisions").get(parent)))) return commit;
    commit = parent;
  }
}

/**
 * Adds a rung for each commit that has landed or been pushed. Commits older than the first push are left for a build.
 */
export async function followCommits(engine: Engine, repo: RepoRow): Promise<void> {
  const { log } = engine.git(repo);
  const walk: Walk<string> = {
    cursor: "landings",
    chunk: CHUNK_COMMITS,
    async list(from, to) {
      if (from) return log.between(from, to);
      const first = await firstDecided(engine, repo, to);
      return [first, ...(await log.between(first, to))];
    },
    write: (commits) => describeCommits(engine, repo, commits),
  };
  const head = await decidedHead(engine, repo);
  while (head && !engine.closing.aborted) {
    await engine.rest();
    const taken = await writeNextChunk(engine, repo, walk, head);
    if (!taken || taken.isAtGoal) return;
  }
}
