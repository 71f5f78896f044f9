import { expect, test } from "vitest";
import { Merger } from "../../src/adapters/git/merge.ts";
import { keepBothAdditions } from "../../src/code/additions.ts";
import { git, newRepository, treeWith } from "./fixtures.ts";

const BASE = Array.from({ length: 20 }, (_, index) => `let a${index};\n`).join("");
const [HEAD, PROPOSAL, BOTH] = ["let h;\n", "let p;\n", "let h;\nlet p;\n"].map((added) => BASE + added);

async function merge(files, headEdits, proposalEdits) {
  const { dir, repo } = await newRepository();
  const batch = repo.batch();
  const merger = new Merger(repo, batch, { settle: keepBothAdditions });
  const base = await treeWith(batch, null, files);
  const [head, proposal] = [await treeWith(batch, base, headEdits), await treeWith(batch, base, proposalEdits)];
  const result = await merger.merge({ base, head, proposal });
  await merger.close();
  expect([...batch.pending.values()].filter(({ bytes }) => bytes.includes("<<<<<<<"))).toEqual([]);
  await repo.store(batch);
  if (result.tree) git(dir, ["rev-list", "--objects", result.tree]);
  return { result, treeOf: (expected) => treeWith(batch, null, expected) };
}

test("a settled file follows a rename, keeps a new mode, and joins git's merge of the rest", async () => {
  const { result, treeOf } = await merge(
    { "src/a.js": BASE, "src/keep": "", notes: "1\n2\n3\n" },
    { "src/a.js": null, ":文档/b.js": HEAD, notes: "one\n2\n3\n" },
    { "src/a.js": { mode: "100755", content: PROPOSAL }, notes: "1\n2\nthree\n" },
  );
  const files = { ":文档/b.js": { mode: "100755", content: BOTH }, "src/keep": "", notes: "one\n2\nthree\n" };
  expect(result).toEqual({ tree: await treeOf(files), settled: [":文档/b.js"] });
});

test.each(["merge=binary", "-merge", "binary", "merge=lockfile"])(
  "a file marked %s is not settled",
  async (attribute) => {
    const files = { ".gitattributes": `/src/*.js ${attribute}\n`, "src/a.js": BASE };
    const { result } = await merge(files, { "src/a.js": HEAD }, { "src/a.js": PROPOSAL });
    expect(result).toMatchObject({ conflicts: [{ path: "src/a.js" }] });
  },
);

test.each([
  ["a refused file", { "b.js": BASE }, `${BASE}h();\n`, `${BASE}p();\n`],
  ["a deleted file", { "b.js": BASE }, null, PROPOSAL],
  ["a file that both add", {}, "let h;\n", "let p;\n"],
  [
    "a symlink",
    { "b.js": { mode: "120000", content: BASE } },
    ...[HEAD, PROPOSAL].map((content) => ({ mode: "120000", content })),
  ],
])("with %s, every conflict is reported", async (_, files, head, proposal) => {
  const { result } = await merge(
    { "a.js": BASE, ...files },
    { "a.js": HEAD, "b.js": head },
    { "a.js": PROPOSAL, "b.js": proposal },
  );
  expect(result.conflicts.map(({ path }) => path)).toEqual(["a.js", "b.js"]);
  expect(result.conflicts[0].hunks).toEqual([{ line: 21, base: "", head: "let h;\n", proposal: "let p;\n" }]);
});
