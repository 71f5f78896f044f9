import { spawnSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Merger } from "../../src/adapters/git/merge.ts";
import { sized } from "../support/size.ts";
import { commitTree, git, newRepository, STOCK_ENV, treeWith } from "./fixtures.ts";
import { applyEdit, BASE, edits, FOLDER_KINDS } from "./random-edits.ts";

const RUNS = Number(process.env.RUNS ?? sized(42, 120));

function stockMerge(work, head, proposal) {
  git(work, ["reset", "--quiet", "--hard", head]);
  git(work, ["clean", "--quiet", "-ffd"]);
  const { status, stderr } = spawnSync("git", ["merge", "--no-commit", "--no-ff", proposal], {
    cwd: work,
    env: STOCK_ENV,
  });
  if (status === 0) return { tree: git(work, ["write-tree"]) };
  // Git 2.39 aborts while checking out some tangled folder renames, and so has no answer to compare with.
  if (String(stderr).startsWith("BUG: ")) {
    rmSync(join(work, ".git/index.lock"));
    fc.pre(false);
  }
  expect(status, String(stderr)).toBe(1);
  const unmerged = git(work, ["ls-files", "--unmerged", "-z"]).split("\0").filter(Boolean);
  const paths = unmerged.map((entry) => entry.slice(entry.indexOf("\t") + 1).replace(/~(HEAD|[0-9a-f]{40})$/, ""));
  return { unmerged: [...new Set(paths)].sort() };
}

test("random concurrent changes merge as they do in stock git's work tree", async () => {
  const { home, dir, repo } = await newRepository();
  const work = join(home, "work");
  git(home, ["init", "--quiet", work]);
  writeFileSync(join(work, ".git/objects/info/alternates"), `${dir}/objects\n`);
  const seen = { tree: 0, conflicts: 0 };

  const property = fc.asyncProperty(edits, edits, async (headEdits, proposalEdits) => {
    const batch = repo.batch();
    const [base, head, proposal] = await Promise.all(
      [[], headEdits, proposalEdits].map((list) => treeWith(batch, null, list.reduce(applyEdit, { ...BASE }))),
    );
    const merger = new Merger(repo, batch);
    const result = await merger.merge({ base, head, proposal }).finally(() => merger.close());
    const baseCommit = commitTree(batch, base, null);
    const commits = [commitTree(batch, head, baseCommit, "Head"), commitTree(batch, proposal, baseCommit, "Proposal")];
    await repo.store(batch);

    const expected = stockMerge(work, ...commits);
    if (result.tree) {
      expect(result).toEqual(expected);
      git(dir, ["rev-list", "--objects", "--quiet", result.tree]);
    } else {
      expect(result.conflicts).not.toEqual([]);
      const listed = result.conflicts.filter(
        ({ path, kind }) => !FOLDER_KINDS.includes(kind) || expected.unmerged?.includes(path),
      );
      expect({ unmerged: listed.map(({ path }) => path).sort() }).toEqual(expected);
    }
    seen[result.tree ? "tree" : "conflicts"]++;
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 7), numRuns: RUNS });
  expect(Math.min(seen.tree, seen.conflicts)).toBeGreaterThan(RUNS / 6);
});
