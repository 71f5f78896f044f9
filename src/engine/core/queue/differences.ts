import { type Changeset, passedForAuthor, pathsOf } from "../../../protocol/nouns/changeset.ts";
import type { CheckConditions, CheckFailure } from "../../../protocol/nouns/checks.ts";
import { differencesBetween, type LandedMeanwhile } from "../../../protocol/words/checks.ts";
import { headline, shortCommit } from "../../../protocol/words/plain.ts";
import type { Git } from "../../ports/git.ts";

const COMMITS_NAMED = 5;

async function landedBetween(git: Git, base: string | null, head: string | null): Promise<LandedMeanwhile | undefined> {
  if (head === null || head === base) return undefined;
  const newest = await git.firstParents(base, head, COMMITS_NAMED + 1);
  if (newest.length === 0) return undefined;
  const commits: string[] = [];
  for (const commit of newest.slice(-COMMITS_NAMED))
    commits.push(`${shortCommit(commit)} ${JSON.stringify(headline((await git.readCommit(commit)).message))}`);
  return { commits, hasMore: newest.length > COMMITS_NAMED, paths: pathsOf(await git.changes(base, head)) };
}

/**
 * Lists what differed between the author's run of a check and the queue's. Undefined unless the author's run passed.
 */
export async function whatDiffered(
  git: Git,
  changeset: Changeset,
  head: string | null,
  { failure, conditions }: { failure: CheckFailure; conditions?: CheckConditions },
): Promise<string[] | undefined> {
  if (!passedForAuthor(changeset, failure.check)) return undefined;
  const landed = await landedBetween(git, changeset.base, head);
  return differencesBetween(changeset.own_checks?.conditions, conditions, landed);
}
