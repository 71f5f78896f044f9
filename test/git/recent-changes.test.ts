import { expect, test } from "vitest";
import { ADA, commitTree, newRepository, TIME, treeWith } from "./fixtures.ts";

async function commit(repo, parent, message, files) {
  const batch = repo.batch();
  const tree = await treeWith(batch, parent && (await batch.treeOf(parent)), files);
  const made = commitTree(batch, tree, parent, message);
  await repo.store(batch, []);
  return made;
}

test("recent changes have each commit's whole message and files, newest first and without merges", async () => {
  const { repo } = await newRepository();
  const first = await commit(repo, null, "Start\n\nWith a body.", { M: "1", "é\nb": "2", gone: "3" });
  const empty = await commit(repo, first, "", {});
  const last = await commit(repo, empty, "Move", { M: "4", "é\nb": null, moved: "2", gone: null });
  const batch = repo.batch();
  const signed = { author: ADA, committer: ADA, time: TIME, message: "Merge" };
  const merge = batch.commit({ tree: await batch.treeOf(last), parents: [last, empty], ...signed });
  await repo.store(batch, []);
  const all = [
    {
      message: "Move",
      files: [
        { status: "modified", path: "M" },
        { status: "deleted", path: "gone" },
        { status: "renamed", from: "é\nb", path: "moved" },
      ],
    },
    { message: "", files: [] },
    { message: "Start\n\nWith a body.", files: ["M", "gone", "é\nb"].map((path) => ({ status: "added", path })) },
  ];
  expect(await repo.log.recentChanges(null, merge, 10)).toEqual(all);
  expect(await repo.log.recentChanges(first, last, 10)).toEqual(all.slice(0, 2));
  expect(await repo.log.recentChanges(null, last, 1)).toEqual(all.slice(0, 1));
  expect(await repo.log.recentChanges(last, last, 10)).toEqual([]);
});

test("recent changes stop before a commit that takes megabytes to list", async () => {
  const { repo } = await newRepository();
  const huge = await commit(repo, null, "word ".repeat(1_000_000), { a: "1" });
  const last = await commit(repo, huge, "Small", { a: "2" });
  expect(await repo.log.recentChanges(null, last, 10)).toEqual([
    { message: "Small", files: [{ status: "modified", path: "a" }] },
  ]);
});
