import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rateOf } from "./scenario.ts";
import { CLEAN_ENV, git, importedCommit, mainTree, repoWith } from "./stock-git.ts";
import type { Workload } from "./workload.ts";

/** More changes would only slow the baseline, because each merge walks back to the base. */
const BASELINE_CHANGES = 200;

/** A shell starts a process more cheaply than Node does, so the baseline pays for git alone. */
const LAND_EACH = `
  head=$1
  while read -r proposal; do
    tree=$(git merge-tree --write-tree $head $proposal)
    commit=$(git commit-tree -p $head -m "Land $proposal" $tree)
    git update-ref refs/heads/main $commit $head
    head=$commit
  done`;

/** Changes a second for stock git, run three times for each change, and as durable as zz. */
export async function baselineRate(dir: string, workload: Workload): Promise<number> {
  const changes = workload.changes.slice(0, BASELINE_CHANGES);
  const repo = repoWith(dir, workload.files);
  const base = git(repo, ["rev-parse", "main"]);
  const commits = changes.map(({ path, content }, at) => importedCommit(`change/${at}`, [[path, content]], base));
  git(repo, ["fast-import"], commits.join(""));
  git(repo, ["config", "core.fsync", "committed,reference"]);
  const input = `${git(repo, ["rev-parse", ...changes.map((_, at) => `change/${at}`)])}\n`;

  const rate = await rateOf(changes.length, () =>
    execFileSync("sh", ["-ec", LAND_EACH, "sh", base], { cwd: repo, env: CLEAN_ENV, input }),
  );
  assert.equal(Number(git(repo, ["rev-list", "--count", `${base}..main`])), changes.length);
  assert.equal(mainTree(repo), mainTree(repoWith(dir, workload.after(changes.length))));
  return rate;
}
