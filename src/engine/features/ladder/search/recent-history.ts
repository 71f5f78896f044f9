import { LRUCache } from "lru-cache";
import { readCursor } from "../../../core/repo/cursors.ts";
import type { Git } from "../../../ports/git.ts";
import { type Engine, perEngine } from "../../../runtime/engine.ts";
import type { RepoRow } from "../../../schema/repo-row.ts";
import { type History, historyOf, type PastCommit } from "../../../search/history.ts";
import { queryTerms } from "../../../search/terms.ts";
import { CODE_CURSOR } from "../places.ts";

const COMMITS_KEPT = 1_000;
const CHANGES_KEPT = 50_000;
const REPOS_KEPT = 16;

interface Reading {
  tip: string;
  /** Newest first. */
  commits: PastCommit[];
  history: History;
}

const readingsOf = perEngine(
  () => new LRUCache<string, { tip: string; reading: Promise<Reading> }>({ max: REPOS_KEPT }),
);

function withinBounds(commits: PastCommit[]): PastCommit[] {
  let changes = 0;
  return commits.slice(0, COMMITS_KEPT).filter(({ files }) => {
    changes += files.length;
    return changes <= CHANGES_KEPT;
  });
}

/** Asks git only for the commits that the last reading lacks. */
async function readUpTo(git: Git, tip: string, last: Promise<Reading> | undefined): Promise<Reading> {
  const earlier = await last?.catch(() => undefined);
  const base = earlier && (await git.isAncestor(earlier.tip, tip)) ? earlier : undefined;
  const logged = await git.log.recentChanges(base?.tip ?? null, tip, COMMITS_KEPT);
  const added = logged.map(({ message, files }) => ({ terms: queryTerms(message), files }));
  const commits = withinBounds([...added, ...(base?.commits ?? [])]);
  return { tip, commits, history: historyOf(commits) };
}

/**
 * Returns the newest commits up to the one that the search index describes, or undefined if it describes none yet. They
 * are kept in memory, and nothing is stored.
 */
export async function recentHistory(engine: Engine, repo: RepoRow): Promise<History | undefined> {
  const { at, towards: tip = at } = await readCursor(engine, repo, CODE_CURSOR);
  if (tip === null) return undefined;
  const readings = readingsOf(engine);
  const last = readings.get(repo.id);
  const current = last?.tip === tip ? last : { tip, reading: readUpTo(engine.git(repo), tip, last?.reading) };
  readings.set(repo.id, current);
  try {
    return (await current.reading).history;
  } catch (error) {
    if (readings.peek(repo.id) === current) readings.delete(repo.id);
    throw error;
  }
}
