import { expect, test } from "vitest";
import { EMPTY_TREE } from "../../src/git-objects/ids.ts";
import { ABSENT, ADA, commitTree, git, newRepository, rawTree, storeCommit, TIME, treeWith } from "./fixtures.ts";

test("objects built in process are the ones that git builds", async () => {
  const { dir, repo } = await newRepository();
  const paths = ["a.txt", "a/b", "a-b", "a0", "文档/Größe 1.md", '-"q"\t', "😀", "\uff5e"];
  const commit = await storeCommit(
    repo,
    null,
    Object.fromEntries(paths.map((path) => [path, path])),
    "refs/heads/main",
  );

  const entries = paths.map((path) => `100644 ${git(dir, ["hash-object", "--stdin"], path)}\t${path}\0`);
  git(dir, ["update-index", "-z", "--index-info"], entries.join(""));
  expect(await repo.readCommit(commit)).toEqual({ tree: git(dir, ["write-tree"]), parents: [], message: "Change\n" });
  expect(git(dir, ["fsck", "--strict"])).toBe("");
});

test("deletes apply first, and emptied folders vanish", async () => {
  const { dir, repo } = await newRepository();
  const batch = repo.batch();
  const before = await treeWith(batch, null, { file: "1", "folder/deep/x": "2", "gone/deep/y": "3" });
  const edits = { "file/x": "1", file: null, folder: "2", "folder/deep/x": null, "gone/deep/y": null };
  const after = await treeWith(batch, before, edits);
  expect(after).toBe(await treeWith(batch, null, { "file/x": "1", folder: "2" }));
  expect(await treeWith(batch, after, { "file/x": null, folder: null })).toBe(EMPTY_TREE);

  const fresh = repo.batch();
  await repo.store(fresh, [{ ref: "refs/heads/main", to: commitTree(fresh, EMPTY_TREE, null) }]);
  expect(git(dir, ["fsck", "--strict"])).toBe("");
});

test.each([
  [{ folder: "x" }, "path_is_folder", "folder"],
  [{ new: "x", "new/x": "y" }, "path_is_folder", "new"],
  [{ "file/x": "x" }, "path_under_file", "file/x"],
  [{ "folder/none": null }, "no_such_path", "folder/none"],
  [{ "file/none": null }, "no_such_path", "file/none"],
  [{ "../x": "x" }, "bad_path", "../x"],
  [{ ".GIT/x": "x" }, "bad_path", ".GIT/x"],
  [{ x: { mode: "777", content: "x" } }, "bad_mode", "x"],
])("the edit %j is refused", async (files, code, path) => {
  const batch = (await newRepository()).repo.batch();
  const tree = await treeWith(batch, null, { file: "1", "folder/x": "2" });
  const refusal = { kind: "malformed", code, message: expect.stringContaining(`"${path}"`) };
  await expect(treeWith(batch, tree, files)).rejects.toMatchObject(refusal);
});

test("a name that is not UTF-8, and an old tool's mode, survive an edit beside them", async () => {
  const { dir, repo } = await newRepository();
  const inner = rawTree(dir, "100644", "x", git(dir, ["hash-object", "-w", "--stdin"], "x"));
  const batch = repo.batch();
  const tree = await treeWith(batch, rawTree(dir, "040000", "caf\xe9", inner), { z: "z" });
  await repo.store(batch);
  expect(git(dir, ["ls-tree", "-r", "--name-only", tree])).toBe('"caf\\351/x"\nz');
});

test("changed paths are git's, where renames keep their content", async () => {
  const { repo } = await newRepository();
  const before = { "a/one": "same", "a/two": "same", gone: "gone", swap: "file", run: "run", kept: "kept" };
  const base = await storeCommit(repo, null, before);
  const head = await storeCommit(repo, base, {
    ...{ "a/one": null, "a/two": null, "c/one": "same", "b/two": "same", gone: null },
    ...{ swap: null, "swap/x": "folder", run: { mode: "100755", content: "run" } },
  });
  const batch = repo.batch();
  const changes = await batch.changedPaths(await batch.treeOf(base), await batch.treeOf(head));
  expect(changes).toEqual([
    { path: "b/two", status: "renamed", from: "a/two" },
    { path: "c/one", status: "renamed", from: "a/one" },
    { path: "gone", status: "deleted" },
    { path: "run", status: "modified" },
    { path: "swap", status: "deleted" },
    { path: "swap/x", status: "added" },
  ]);
  expect(await repo.changes(base, head)).toEqual(changes);
});

test("an author's name can't add a header to a commit", async () => {
  const { dir, repo } = await newRepository();
  const batch = repo.batch();
  const fields = { tree: EMPTY_TREE, parents: [], committer: ADA, time: TIME, message: "Hi" };
  const commit = batch.commit({ ...fields, author: { name: `<A>\nparent ${ABSENT}`, email: "ada@example.com[bot]" } });
  await repo.store(batch);
  expect(git(dir, ["log", "--format=%an|%ae|%at|%P", commit])).toBe(
    `Aparent ${ABSENT}|ada@example.com[bot]|1796115600|`,
  );
  expect(() => batch.commit({ ...fields, author: ADA, message: "a\0b" })).toThrow(/NUL/);
});
