import { expect, test } from "vitest";
import { changedLinesOf } from "../../src/protocol/rules/stacks.ts";
import { unionLine } from "../../src/protocol/words/union.ts";
import { createSandbox } from "../support/cli.ts";

const text = (index, hunk) => `diff --git a/f b/f\nindex ${index}\n--- a/f\n+++ b/f\n${hunk}`;
const binary = (index) => `diff --git a/f b/f\nindex ${index} 100644\nBinary files a/f and b/f differ\n`;

test("two diffs have the same changed lines if they differ only in place and context", () => {
  const lines = changedLinesOf(text("11..22 100644", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"));
  expect(
    changedLinesOf(text("33..44 100644", "@@ -9,3 +9,3 @@ f()\n x\n-b\n+c\n y\n\\ No newline at end of file\n")),
  ).toBe(lines);
  for (const other of [
    text("11..22 100755", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"),
    text("11..22 100644", "@@ -1,2 +1,2 @@\n a\n-b\n+c \n"),
    text("11..22 100644", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n"),
  ])
    expect(changedLinesOf(other)).not.toBe(lines);
  expect(changedLinesOf(binary("11..22"))).not.toBe(changedLinesOf(binary("11..23")));
});

test("git reads the suggested line as being about that one file", async () => {
  const box = createSandbox();
  const cwd = await box.checkout();
  const paths = ["CHANGELOG.md", "docs/what's new.md", "app/[id]/a*.txt", '#"odd"\t\\.txt', "é.md"];
  box.write({ ".gitattributes": `${paths.map(unionLine).join("\n")}\n` }, cwd);
  const others = ["docs/CHANGELOG.md", "app/i/ab.txt"];
  const said = (await box.git(["check-attr", "-z", "merge", "--", ...paths, ...others], { cwd })).split("\0");
  expect(said.filter((_, at) => at % 3 === 2)).toEqual([
    ...paths.map(() => "union"),
    ...others.map(() => "unspecified"),
  ]);
});
