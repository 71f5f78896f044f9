import { randomBytes } from "node:crypto";
import { readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { CatFile } from "../../src/adapters/git/cat-file.ts";
import { MAX_DIFF_BYTES } from "../../src/adapters/git/diff.ts";
import { createRepository, Repository } from "../../src/adapters/git/repository.ts";
import { MAX_PACKS } from "../../src/adapters/git/upkeep.ts";
import { ABSENT, commitTree, git, lines, newRepository, storeCommit, treeWith } from "./fixtures.ts";

const MAIN = "refs/heads/main";
const packsIn = (dir) => readdirSync(join(dir, "objects/pack")).filter((name) => name.endsWith(".pack"));

test("a new repo is private, has its default branch, and is never made over another", async () => {
  const { dir } = await newRepository({ defaultBranch: "release/trunk" });
  expect(git(dir, ["symbolic-ref", "HEAD"])).toBe("refs/heads/release/trunk");
  expect(statSync(dirname(dir)).mode & 0o777).toBe(0o700);
  await expect(createRepository(dir, { defaultBranch: "main", hook: "" })).rejects.toMatchObject({ code: "ENOTEMPTY" });
  expect(readdirSync(dirname(dir))).toEqual(["root.git"]);
});

test("refs move together or not at all, whether loose or packed", async () => {
  const { dir, repo } = await newRepository();
  const one = await storeCommit(repo, null, { a: "1" }, MAIN);
  const two = await storeCommit(repo, one, { a: "2" });
  const side = { ref: "refs/heads/side", from: null, to: two };
  git(dir, ["pack-refs", "--all"]);

  expect(await repo.moveRefs([side, { ref: MAIN, from: two, to: one }])).toBe(false);
  expect(await repo.moveRefs([{ ref: MAIN, from: null, to: two }])).toBe(false);
  expect(await repo.moveRefs([{ ...side, from: one }])).toBe(false);
  expect([await repo.readRef(MAIN), await repo.readRef(side.ref), await repo.readRef("refs/heads")]).toEqual([
    one,
    null,
    null,
  ]);

  expect(await repo.moveRefs([side, { ref: MAIN, from: one, to: null }])).toBe(true);
  expect(await repo.listRefs("refs/heads/")).toEqual(new Map([[side.ref, two]]));
  expect((await repo.listRefs("refs/heads/si")).size).toBe(1);
  await expect(repo.moveRefs([{ ref: MAIN, from: null, to: ABSENT }])).rejects.toThrow(/nonexistent/);
  await expect(repo.moveRefs([{ ...side, ref: "refs/heads/side/x" }])).rejects.toThrow(/exists/);
  await expect(repo.readRef("refs/../config")).rejects.toMatchObject({ code: "bad_ref" });
});

test("of rivals for one ref, one wins", async () => {
  const { repo } = await newRepository();
  const base = await storeCommit(repo, null, { a: "0" }, MAIN);
  const rivals = await Promise.all([..."12345678"].map((a) => storeCommit(repo, base, { a })));
  const won = await Promise.all(rivals.map((to) => repo.moveRefs([{ ref: MAIN, from: base, to }])));
  expect(rivals.filter((_, index) => won[index])).toEqual([await repo.readRef(MAIN)]);
});

test("a rival's lock is waited for, and one left by a crash is removed", async () => {
  const { dir, repo } = await newRepository();
  const one = await storeCommit(repo, null, { a: "1" }, MAIN);
  const two = await storeCommit(repo, one, { a: "2" });
  const lock = join(dir, `${MAIN}.lock`);

  writeFileSync(lock, "");
  const moving = repo.moveRefs([{ ref: MAIN, from: one, to: two }]);
  await setTimeout(100);
  expect(await repo.readRef(MAIN)).toBe(one);
  await rm(lock);
  expect(await moving).toBe(true);

  writeFileSync(lock, "");
  utimesSync(lock, 0, 0);
  expect(await repo.moveRefs([{ ref: MAIN, from: two, to: one }])).toBe(true);
});

test("history is read by id, and odd ids are only absent", async () => {
  const { repo } = await newRepository();
  const one = await storeCommit(repo, null, { "src/a": "1" });
  const two = await storeCommit(repo, one, { b: "2" });
  const three = await storeCommit(repo, two, { c: "3" }, `refs/heads/${one.slice(0, 8)}`);
  const { oid: blob } = await repo.entryAt(three, "src/a");

  const pairs = [
    [one, three],
    [two, three],
    [three, one],
    [ABSENT, one],
    [one, blob],
    ["--all", one],
  ];
  expect(await Promise.all(pairs.map(([a, b]) => repo.isAncestor(a, b)))).toEqual([
    true,
    true,
    false,
    false,
    false,
    false,
  ]);
  expect(await repo.firstParents(null, three, 2)).toEqual([two, three]);
  expect(await repo.firstParents(two, three, Infinity)).toEqual([three]);
  expect(await repo.resolveCommit(one.slice(0, 8))).toBe(one);
  expect(await repo.resolveCommit(blob)).toBe(null);
  expect(await repo.entryAt(three, "src")).toMatchObject({ mode: "40000" });
  expect([await repo.entryAt(three, "src/a/x"), await repo.entryAt(three, "src/")]).toEqual([null, null]);
  expect([await repo.has(blob), await repo.has(`${blob}\ninfo ${blob}`), await repo.objectType(one)]).toEqual([
    true,
    false,
    "commit",
  ]);
  await expect(repo.readCommit(blob)).rejects.toMatchObject({ kind: "missing" });
});

test("many reads at once each get their own bytes", async () => {
  const { repo } = await newRepository();
  const batch = repo.batch();
  const contents = [0, 1, 15, 16, 65_535, 65_536, 1_000_000, ...Array(300).keys()].map((size) => randomBytes(size));
  const oids = contents.map((bytes) => batch.blob(bytes));
  await repo.store(batch);
  const read = await Promise.all(oids.map((oid) => Promise.all([repo.readBlob(oid), repo.has(ABSENT)])));
  expect(read.filter(([bytes, has], index) => has || !bytes.equals(contents[index]))).toEqual([]);
});

test("the reading process ends when idle, and its failure reaches the caller", async () => {
  const { home, dir } = await newRepository();
  const reader = new CatFile({ dir, idleMs: 20 });
  expect(await reader.ask("info", ABSENT)).toBe(null);
  await reader.ended;
  expect(reader.open).toBe(false);
  await expect(new Repository(home).has(ABSENT)).rejects.toThrow(/not a git repository/);
});

test("a diff has true names, follows a rename for one path, and is bounded", async () => {
  const { repo } = await newRepository();
  const base = await storeCommit(repo, null, { old: lines(20), "*": "1\n" });
  const head = await storeCommit(repo, base, { old: null, "文档/Größe 1.md": lines(20, { 3: "new" }), "*": "2\n" });

  expect(await repo.changes(base, head)).toContainEqual({ path: "文档/Größe 1.md", status: "renamed", from: "old" });
  expect(await repo.diff(base, head, { path: "文档" })).toMatch(
    /rename from old\nrename to 文档\/Größe 1.md\n.*\+new/s,
  );
  expect((await repo.diff(null, head, { path: "*" })).match(/^diff.*/gm)).toEqual(["diff --git a/* b/*"]);

  const huge = await storeCommit(repo, head, { huge: `${"x".repeat(1023)}\n`.repeat(MAX_DIFF_BYTES / 1024 + 100) });
  const diff = await repo.diff(head, huge);
  expect(diff.length).toBeLessThan(MAX_DIFF_BYTES + 200);
  expect(diff.slice(-200)).toMatch(/x\n\\ The diff is over/);
});

test("a long diff is made once for all of its pages, and a purge forgets it", async () => {
  const { dir, repo } = await newRepository();
  const head = await storeCommit(repo, null, { long: lines(100_000), short: "1\n" });
  const diff = await repo.diff(null, head);
  expect(await repo.diff(null, head, { path: "short" })).not.toContain("b/long");

  await rm(join(dir, "objects/pack"), { recursive: true });
  expect(await repo.diff(null, head)).toBe(diff);
  repo.forget();
  await expect(repo.diff(null, head)).rejects.toThrow(/bad object/);
});

test("a long diff that was begun before a purge is not kept", async () => {
  const { dir, repo } = await newRepository();
  const head = await storeCommit(repo, null, { long: lines(100_000) });
  const making = repo.diff(null, head);
  repo.forget();
  await making;

  await rm(join(dir, "objects/pack"), { recursive: true });
  await expect(repo.diff(null, head)).rejects.toThrow(/bad object/);
});

test("concurrent stores share a pack, and a bad one fails alone", async () => {
  const { dir, repo } = await newRepository();
  const prepare = async (name, files) => {
    const batch = repo.batch();
    const to = commitTree(batch, await treeWith(batch, null, files), null);
    return () => repo.store(batch, [{ ref: `refs/zz/changesets/${name}`, to }]);
  };
  const first = await Promise.all([..."abcdefgh"].map((name) => prepare(name, { shared: "same", name })));
  await Promise.all(first.map((store) => store()));
  expect(packsIn(dir)).toHaveLength(1);

  const second = await Promise.all([
    prepare("i", { i: "i" }),
    prepare("dangling", { x: { oid: ABSENT } }),
    prepare("a", { taken: "name" }),
    prepare("link", { ".gitmodules": { mode: "120000", content: "elsewhere" } }),
    prepare("j", { j: "j" }),
  ]);
  const results = await Promise.allSettled([...second, first[1]].map((store) => store()));
  expect(results.map(({ reason }) => reason?.code)).toEqual([
    undefined,
    128,
    "ref_exists",
    "unsafe_object",
    undefined,
    undefined,
  ]);
  expect((await repo.listRefs("refs/zz/")).size).toBe(10);
  expect(readdirSync(dir, { recursive: true }).filter((path) => /tmp_|incoming/.test(path))).toEqual([]);
});

test("packs are rolled together as they pile up, and no object is lost", async () => {
  const { dir, repo } = await newRepository();
  const commits = [];
  for (let count = 0; count < MAX_PACKS + 5; count++) commits.push(await storeCommit(repo, null, { a: `${count}` }));
  await repo.close();
  expect(packsIn(dir).length).toBeLessThan(10);
  expect(await Promise.all(commits.map((commit) => repo.has(commit)))).not.toContain(false);
});
