import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readPackedRefs } from "../../src/adapters/git/packed-refs.ts";
import { MAX_LOOSE_REFS, MAX_PACKS } from "../../src/adapters/git/upkeep.ts";
import { commitTree, git, newRepository, storeCommit, treeWith } from "./fixtures.ts";

const MAIN = "refs/heads/main";

test("upkeep packs refs and objects while writes go on, and loses none of either", async () => {
  const { dir, repo } = await newRepository();
  let head = await storeCommit(repo, null, { a: "0" }, MAIN);
  const unreferenced = await storeCommit(repo, head, { a: "held by no ref yet" });
  const refs = new Map();
  for (let write = 0; write < MAX_PACKS + 10; write++) {
    const batch = repo.batch();
    const made = [];
    for (let count = 0; count < MAX_LOOSE_REFS / MAX_PACKS + 1; count++) {
      const name = `cs-${write}-${count}`;
      const to = commitTree(batch, await treeWith(batch, null, { a: name }), head);
      made.push({ ref: `refs/zz/changesets/${name}`, to });
    }
    await repo.store(batch, made);
    for (const { ref, to } of made) refs.set(ref, to);
    expect(await repo.moveRefs([{ ref: MAIN, from: head, to: made[0].to }])).toBe(true);
    head = made[0].to;
  }
  await repo.close();

  expect(readdirSync(join(dir, "refs/zz/changesets")).length).toBeLessThan(MAX_LOOSE_REFS / 2);
  expect(existsSync(join(dir, "objects/info/commit-graphs/commit-graph-chain"))).toBe(true);
  expect(readFileSync(join(dir, MAIN), "latin1")).toBe(`${head}\n`);
  expect(await repo.listRefs("refs/zz/")).toEqual(refs);
  for (const [ref, to] of refs) expect(await repo.readRef(ref)).toBe(to);
  expect(git(dir, ["fsck", "--strict"])).toBe(`dangling commit ${unreferenced}`);

  const [[ref, from]] = refs;
  expect(await repo.moveRefs([{ ref, from: null, to: head }])).toBe(false);
  expect(await repo.moveRefs([{ ref, from, to: null }])).toBe(true);
  expect(await repo.readRef(ref)).toBeNull();
});

test("packed refs read as git reads them, among annotated tags and in a file not known to be sorted", async () => {
  const { dir, repo } = await newRepository();
  const commit = await storeCommit(repo, null, { a: "0" }, MAIN);
  for (const name of ["a", "a-b", "a.b", "ab/c", "größe", "v1", "v10", "文"]) {
    git(dir, ["tag", "--message=A tag", name, commit]);
    git(dir, ["branch", name, commit]);
  }
  git(dir, ["pack-refs", "--all"]);
  const refs = await repo.listRefs("refs/");
  const absent = ["refs/a", "refs/heads/ab", "refs/heads/mai", "refs/tags/v", "refs/tags/v100", "refs/z"];

  const file = join(dir, "packed-refs");
  const sorted = readFileSync(file, "utf8");
  for (const text of [sorted, sorted.slice(sorted.indexOf("\n") + 1)]) {
    writeFileSync(file, text);
    const packed = await readPackedRefs(dir);
    expect([...refs.keys()].map(packed)).toEqual([...refs.values()]);
    expect(absent.filter(packed)).toEqual([]);
  }
});
