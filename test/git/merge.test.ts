import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { MAX_HUNK_CHARACTERS } from "../../src/adapters/git/conflicts.ts";
import { Merger } from "../../src/adapters/git/merge.ts";
import { ABSENT, commitTree, git, lines, newRepository, rawTree, treeWith } from "./fixtures.ts";

const scratchesIn = (dir) => readdirSync(dir).filter((name) => name.startsWith("zz-merge-"));

/** Merges two sets of edits, none of them stored yet. A clean result is stored, which checks that it is whole. */
async function merge(files, headEdits, proposalEdits) {
  const { dir, repo } = await newRepository();
  const batch = repo.batch();
  const merger = new Merger(repo, batch);
  const base = await treeWith(batch, null, files);
  const [head, proposal] = [await treeWith(batch, base, headEdits), await treeWith(batch, base, proposalEdits)];
  const result = await merger.merge({ base, head, proposal });
  const ranGit = scratchesIn(dir).length > 0;
  await merger.close();
  expect(scratchesIn(dir)).toEqual([]);
  if (result.conflicts) return result;

  await repo.store(batch);
  const merged = {};
  for (const line of git(dir, ["ls-tree", "-rz", result.tree]).split("\0").filter(Boolean)) {
    const [mode, , oid, path] = line.split(/[ \t]/);
    const content = (await repo.readBlob(oid)).toString();
    merged[path] = mode === "100644" ? content : { mode, content };
  }
  return { merged, ranGit };
}

test("changes to different files merge without git", async () => {
  const files = { "src/a": "a", "src/b": "b", "old/x": "x", "old/y": "y" };
  const head = { "src/a": "A", "new/1": "1", "old/x": null };
  const proposal = { "src/b": "B", "new/2": "2", "old/y": null };
  const merged = { "src/a": "A", "src/b": "B", "new/1": "1", "new/2": "2" };
  expect(await merge(files, head, proposal)).toEqual({ merged, ranGit: false });
});

test("an edit follows a moved file, and a mode change joins a content change", async () => {
  const { merged } = await merge(
    { "auth/a": lines(20), run: "1" },
    { "auth/a": null, "lib/a": lines(20, { 1: "moved" }), run: { mode: "100755", content: "1" } },
    { "auth/a": lines(20, { 20: "edited" }), run: "2" },
  );
  expect(merged).toEqual({ "lib/a": lines(20, { 1: "moved", 20: "edited" }), run: { mode: "100755", content: "2" } });
});

test("CRLF, a BOM and a missing last newline are kept", async () => {
  const text = (replaced) => `\ufeff${lines(9, replaced).replaceAll("\n", "\r\n")}end`;
  const { merged } = await merge({ a: text({}) }, { a: text({ 2: "x" }) }, { a: text({ 8: "y" }) });
  expect(merged).toEqual({ a: text({ 2: "x", 8: "y" }) });
});

test("the head's attributes choose the merge driver, in any folder", async () => {
  const attributes = { ".gitattributes": "LOG merge=union\n", "文档/deep/.gitattributes": "*.md merge=union\n" };
  const side = (text) => ({ LOG: text, "文档/deep/a.md": text });
  const { merged } = await merge(side("0\n"), { ...attributes, ...side("0\nsame\n1\n") }, side("0\nsame\n2\n"));
  expect(merged).toEqual({ ...attributes, ...side("0\nsame\n1\n2\n") });
});

test("attributes don't count from a symlink, or from an earlier merge's head", async () => {
  const { repo } = await newRepository();
  const batch = repo.batch();
  const merger = new Merger(repo, batch);
  const [base, proposal] = await Promise.all(["0\n", "2\n"].map((a) => treeWith(batch, null, { a })));
  const results = await Promise.all(
    ["100644", "120000"].map(async (mode) => {
      const head = await treeWith(batch, null, { a: "1\n", ".gitattributes": { mode, content: "a merge=union" } });
      return Object.keys(await merger.merge({ base, head, proposal }));
    }),
  );
  expect(results).toEqual([["tree"], ["conflicts"]]);
});

test("a folder named .. can't put an attributes file outside the scratch repo", async () => {
  const { dir, repo } = await newRepository();
  const inner = rawTree(dir, "100644", ".gitattributes", git(dir, ["hash-object", "-w", "--stdin"], "* merge=union"));
  const climbing = rawTree(dir, "40000", "..", rawTree(dir, "40000", "..", inner));
  const batch = repo.batch();
  const [base, head, proposal] = await Promise.all([..."012"].map((a) => treeWith(batch, climbing, { a })));
  expect(await new Merger(repo, batch).merge({ base, head, proposal })).toMatchObject({ conflicts: [{ path: "a" }] });
  expect(readdirSync(dir)).not.toContain(".gitattributes");
});

test("every hunk is reported, whatever marker-like lines are in it", async () => {
  const decoys = [7, 16, 17, 19].flatMap((size) => [..."<|=>"].map((mark) => mark.repeat(size))).join("\n");
  const { conflicts } = await merge(
    { "a b": lines(30) },
    { "a b": lines(30, { 2: decoys, 25: "head" }) },
    { "a b": lines(30, { 2: "first", 25: "second" }) },
  );
  const hunks = [
    { line: 2, head: `${decoys}\n`, base: "line 2\n", proposal: "first\n" },
    { line: 40, head: "head\n", base: "line 25\n", proposal: "second\n" },
  ];
  expect(conflicts).toEqual([{ path: "a b", kind: "content", hunks }]);
});

test("each kind of conflict is named, under its true path", async () => {
  const moved = lines(9, {}, "moved");
  const link = { mode: "120000", content: "target" };
  const { conflicts } = await merge(
    { png: "\0a", edited: "e", moved, "from/x": lines(9), type: "t" },
    { png: "\0b", edited: "E", moved: null, one: moved, both: "1\n", "clash/x": "x", "from/new": "n", type: "T" },
    {
      ...{ png: "\0c", edited: null, moved: null, two: moved, both: "2\n", clash: "c" },
      ...{ "from/x": null, "to/x": lines(9), type: link },
    },
  );
  expect(conflicts.map(({ path, kind, hunks }) => [path, kind, ...hunks])).toEqual([
    ["both", "add/add", { line: 1, head: "1\n", base: "", proposal: "2\n" }],
    ["clash", "file/directory"],
    ["edited", "modify/delete"],
    ["moved", "rename/rename"],
    ["one", "rename/rename"],
    ["png", "binary"],
    ["to/new", "file location"],
    ["two", "rename/rename"],
    ["type", "distinct types"],
  ]);
});

test("a file that a folder cleanly replaces is not listed beside a real conflict", async () => {
  const { conflicts } = await merge(
    { "from/b/x": lines(9), "from/y": lines(9, {}, "y"), "to/b": "file", gone: "1" },
    { "from/b/x": null, "from/y": null, "to/b": null, "to/b/x": lines(9), "to/y": lines(9, {}, "y"), gone: null },
    { "from/y": lines(9, { 1: "edited" }, "y"), gone: "2" },
  );
  expect(conflicts).toEqual([{ path: "gone", kind: "modify/delete", hunks: [] }]);
});

test("a folder split in two conflicts with a file added to it", async () => {
  const [x, y] = [lines(9, {}, "x"), lines(9, {}, "y")];
  const split = { "old/x": null, "old/y": null, "one/x": x, "two/y": y };
  const { conflicts } = await merge({ "old/x": x, "old/y": y }, split, { "old/new": "new" });
  expect(conflicts).toEqual([{ path: "old", kind: "directory rename split", hunks: [] }]);
});

test("rival moves of a submodule conflict", async () => {
  const [base, head, proposal] = [..."123"].map((digit) => ({ lib: { mode: "160000", oid: digit.repeat(40) } }));
  expect(await merge(base, head, proposal)).toEqual({ conflicts: [{ path: "lib", kind: "submodule", hunks: [] }] });
});

test("a huge hunk is shortened, and the small ones stay whole", async () => {
  const side = (word) => ({ big: lines(50_000, {}, word), small: `${word}\n` });
  const { conflicts } = await merge(side("base"), side("head"), side("proposal"));
  const [big, small] = conflicts.map(({ hunks }) => hunks[0]);
  expect(big.head).toMatch(/^head 1\n.*…\n$/s);
  expect((big.head + big.base + big.proposal).length).toBeLessThanOrEqual(MAX_HUNK_CHARACTERS);
  expect(small).toEqual({ line: 1, head: "head\n", base: "base\n", proposal: "proposal\n" });
});

test("a missing commit doesn't spoil the prefetch, and a missing tree is refused", async () => {
  const { repo } = await newRepository();
  const batch = repo.batch();
  const merger = new Merger(repo, batch);
  await merger.prefetch([{ base: null, head: ABSENT }], ABSENT);
  const [base, head] = await Promise.all([..."01"].map((a) => treeWith(batch, null, { a })));
  await expect(merger.merge({ base, head, proposal: ABSENT })).rejects.toMatchObject({ code: "no_such_tree" });
});

test("the prefetch reads every folder that the merge will, the head's too", async () => {
  const { repo } = await newRepository();
  const batch = repo.batch();
  const base = await treeWith(batch, null, { "a/b/first": "1" });
  const [head, proposal] = await Promise.all(
    ["second", "third"].map((name) => treeWith(batch, base, { [`a/b/${name}`]: name })),
  );
  const reads = vi.spyOn(batch, "readTree");
  const merger = new Merger(repo, batch);
  await merger.prefetch([{ base: commitTree(batch, base), head: commitTree(batch, proposal) }], head);
  const prefetched = reads.mock.calls.flat();
  reads.mockClear();
  await merger.merge({ base, head, proposal });
  expect(reads).toHaveBeenCalledTimes(9);
  expect(prefetched).toEqual(expect.arrayContaining(reads.mock.calls.flat()));
});
