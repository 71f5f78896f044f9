import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Repository } from "../../src/adapters/git/repository.ts";
import { ABSENT, git, newRepository, newShard, rawTree, storeCommit, treeWith } from "./fixtures.ts";

const MAIN = "refs/heads/main";
const CHANGESET = "refs/zz/changesets/one";

function pushFile(home, shardDir, name) {
  const work = join(home, `work-${name}`);
  git(home, ["clone", "--quiet", shardDir, work]);
  writeFileSync(join(work, name), name);
  git(work, ["add", "."]);
  git(work, ["commit", "--quiet", "-m", name]);
  git(work, ["push", "--quiet", "origin", "HEAD:main"]);
  return { work, head: git(work, ["rev-parse", "HEAD"]) };
}

async function rootAndShard() {
  const made = await newRepository();
  const base = await storeCommit(made.repo, null, { a: "a" }, MAIN);
  return { ...made, base, shardDir: await newShard(made.home, made.repo, base) };
}

test("a shard is a real repo that takes forced pushes, but none to zz-meta", async () => {
  const { home, base, shardDir } = await rootAndShard();
  const { work, head } = pushFile(home, shardDir, "b");
  const shard = new Repository(shardDir);
  onTestFinished(() => shard.close());
  expect(await shard.changes(base, head)).toEqual([{ path: "b", status: "added" }]);
  expect(git(work, ["show", "origin/zz-meta:meta.json"])).toBe("{}");

  expect(() => git(work, ["push", "--force", "origin", "HEAD:zz-meta"])).toThrow(/hidden ref/);
  git(work, ["push", "--force", "origin", "HEAD~:main"]);
  expect(await shard.readRef(MAIN)).toBe(base);
});

test("a shard outlives the root's gc, and a move of the data folder", async () => {
  const { home, dir, repo, base, shardDir } = await rootAndShard();
  const doomed = await storeCommit(repo, base, { doomed: "x" }, "refs/heads/doomed");
  const work = join(home, "work");
  git(home, ["clone", "--quiet", "--no-local", dir, work]);
  git(work, ["push", "--quiet", shardDir, `${doomed}:${MAIN}`]);

  await repo.moveRefs([{ ref: "refs/heads/doomed", from: doomed, to: null }]);
  git(dir, ["gc", "--quiet", "--prune=now"]);
  expect(() => git(dir, ["cat-file", "-t", doomed])).toThrow("could not get object info");
  for (const folder of ["repos", "shards"]) renameSync(join(home, folder), join(work, folder));
  git(join(work, "shards/one.git"), ["fsck", "--strict"]);
  expect(git(join(work, "shards/one.git"), ["show", "main:doomed"])).toBe("x");
});

test("what is taken from a shard outlives the shard, and can found a nested one", async () => {
  const { home, dir, repo, base, shardDir } = await rootAndShard();
  const { head } = pushFile(home, shardDir, "b");
  await repo.takeFromShard({ shardDir, base, head, ref: "refs/zz/shards/two" });
  const nestedDir = await newShard(home, repo, head, "two");
  rmSync(shardDir, { recursive: true });
  git(dir, ["gc", "--quiet", "--prune=now"]);

  const nested = pushFile(home, nestedDir, "c");
  await repo.takeFromShard({ shardDir: nestedDir, base, head: nested.head, ref: CHANGESET });
  expect(git(dir, ["ls-tree", "--name-only", CHANGESET])).toBe("a\nb\nc");
  expect(git(home, ["ls-remote", "--refs", dir]).match(/refs\/.*/g)).toEqual([MAIN, CHANGESET]);
});

test("an empty repo's first commit comes through a shard", async () => {
  const { home, repo } = await newRepository();
  const shardDir = await newShard(home, repo, null);
  const { head } = pushFile(home, shardDir, "first");
  await repo.takeFromShard({ shardDir, base: null, head, ref: CHANGESET });
  expect(await repo.changes(null, await repo.readRef(CHANGESET))).toEqual([{ path: "first", status: "added" }]);
});

test("unsafe objects, an unknown head and a base that only the shard has are refused", async () => {
  const { home, repo, base, shardDir } = await rootAndShard();
  const take = (range) => repo.takeFromShard({ shardDir, base, ref: CHANGESET, ...range });
  const { oid } = await repo.entryAt(base, "a");
  for (const name of [".git", ".GIT", "..", "a/b"]) {
    const head = git(shardDir, ["commit-tree", "-p", base, "-m", "Bad", rawTree(shardDir, "100644", name, oid)]);
    await expect(take({ head })).rejects.toMatchObject({ kind: "malformed", code: "unsafe_object" });
    expect(await repo.has(head)).toBe(false);
  }
  const modules = await storeCommit(repo, base, { ".gitmodules": '[submodule "a"]\npath = a\nurl = ../a\n' });
  const batch = repo.batch();
  await treeWith(batch, await batch.treeOf(modules), { ".gitmodules": '[submodule "a"]\nurl = -option\n' });
  const refused = [...batch.pending.keys()];
  await expect(repo.store(batch)).rejects.toMatchObject({ code: "unsafe_object" });
  expect(await Promise.all(refused.map((id) => repo.has(id)))).toEqual([false, false]);

  await expect(take({ shardDir: join(home, "gone"), head: base })).rejects.toMatchObject({ code: "no_such_folder" });
  await expect(take({ head: ABSENT })).rejects.toMatchObject({ code: "no_such_commit" });
  const [first, second] = ["b", "c"].map((name) => pushFile(home, shardDir, name).head);
  await expect(take({ base: first, head: second })).rejects.toMatchObject({ code: "unknown_base" });
  expect(await repo.readRef(CHANGESET)).toBe(null);
});
