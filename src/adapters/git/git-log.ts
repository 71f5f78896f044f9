import type { GitLog } from "../../engine/ports/git-log.ts";
import { gitText } from "../../git/run.ts";
import { checkOid } from "../../git-objects/ids.ts";
import { followRenames, mergeBaseOf } from "./ancestry.ts";
import { commitsBelow } from "./audit.ts";
import { blameLine } from "./blame.ts";
import { filesWith } from "./grep.ts";
import { commitAuthors, commitsBetween, commitsTouching, logFrom, logOf, namedCommits, tagsOf } from "./log.ts";
import { diffsOf } from "./log-diffs.ts";
import { filesAt, pushedPaths } from "./pushed-paths.ts";
import { recentChanges } from "./recent-changes.ts";
import { countCommits, lineOf, mergeBases } from "./remote-history.ts";
import type { Repository } from "./repository.ts";
import { touchesBetween } from "./touches.ts";

export function gitLogOf(git: Repository): GitLog {
  const { dir } = git;
  return {
    of: (commit) => logOf(dir, commit),
    from: (head, which) => logFrom(dir, head, which),
    touching: (head, which) => commitsTouching(dir, head, which),
    between: (from, to) => commitsBetween(dir, from, to),
    touchesBetween: (from, to, most) => touchesBetween(dir, from, to, most),
    recentChanges: (from, to, limit) => recentChanges(dir, from, to, limit),
    diffsOf: (commits) => diffsOf(dir, commits),
    authors: (head, newestKept) => commitAuthors(dir, head, newestKept),
    tags: () => tagsOf(dir),
    blameLine: (head, path, line) => blameLine(dir, head, path, line),
    namedCommits: (refs) => namedCommits(dir, refs),
    filesWith: (commit, text, limit) => filesWith(dir, commit, text, limit),
    rootOf: (head) =>
      gitText(["rev-list", "--first-parent", "--max-parents=0", checkOid(head), "--"], { cwd: dir, gitDir: "." }),
    mergeBase: (one, other) => mergeBaseOf(dir, one, other),
    mergeBases: (commit, others) => mergeBases(git, commit, others),
    lineOf: (tip, without, limit) => lineOf(git, tip, without, limit),
    count: (tip, without) => countCommits(git, tip, without),
    followRenames: (since, head) => followRenames(dir, since, head),
    commitsBelow: (tip) => commitsBelow(dir, tip),
    filesAt: (commit) => filesAt(dir, commit),
    pushedPaths: (from, to) => pushedPaths(dir, from, to),
  };
}
