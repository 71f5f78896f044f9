import { expect, test } from "vitest";
import { checksFor, suiteOf } from "../../src/protocol/nouns/checks.ts";
import { DEFAULT_POLICY, PolicyChange, variablesOf } from "../../src/protocol/nouns/policy.ts";
import { tryParse } from "../../src/protocol/parse.ts";

const check = { name: "test", run: "true" };
const faultOf = (policy) => tryParse(PolicyChange, policy, "The Policy").fault?.sentence;

test.each([
  [["src/"], ["src/a.js", "src/deep/.hidden", "packages/x/src/a.js"], ["srcs/a.js", "README.md"]],
  [["src"], ["src", "src/a/b.js", "src/line\nbreak"], ["source/a.js"]],
  [
    ["/src", "./lib/"],
    ["src/a.js", "lib/a/b.js"],
    ["x/src/a.js", "x/lib/a.js"],
  ],
  [["*.sql"], ["a.sql", "db/2024/a.sql"], ["a.sqlite"]],
  [["src/**/*.{js,ts}"], ["src/a.js", "src/x/y/a.ts"], ["src/a.css", "a.js"]],
  [["src/**.js", "**.py"], ["src/a.js", "src/x/a.js", "a.py", "x/y/a.py"], ["a.js"]],
  [["src/*"], ["src/a.js", "src/x/a.js"], ["a.js"]],
  [["app/[id]/", "app/(shop)/**/*.tsx"], ["app/[id]/page.tsx", "app/(shop)/cart/page.tsx"], ["app/other/page.tsx"]],
  [["."], ["a", "b/c"], []],
  [
    ["!docs", "!*.md"],
    ["a.js", "src/docs/a.js"],
    ["docs/a.png", "src/a.md"],
  ],
  [
    ["src", "!src/vendor/", "src/vendor/ours"],
    ["src/a.js", "src/vendor/ours/a.js"],
    ["src/vendor/a.js", "a.js"],
  ],
])("a check with the paths %j", (paths, applies, doesNot) => {
  const runsFor = (path) => checksFor([{ ...check, paths }], [path]).length === 1;
  expect([...applies, ...doesNot].filter(runsFor)).toEqual(applies);
});

test("a check with no paths always applies, and one matching path is enough for another", () => {
  const checks = [{ name: "db", run: "true", paths: ["*.sql"] }, check];
  expect(checksFor(checks, [])).toEqual([check]);
  expect(checksFor(checks, ["a.js", "a.sql"])).toEqual(checks);
});

test("env is a map or a list, as in Docker Compose", () => {
  const expected = { given: { PORT: "80", DEBUG: "false", EMPTY: "", URL: "a=b" }, asked: ["TOKEN"] };
  for (const env of [
    { PORT: 80, DEBUG: false, EMPTY: "", URL: "a=b", TOKEN: null },
    ["PORT=80", "DEBUG=false", "EMPTY=", "URL=a=b", "TOKEN"],
  ])
    expect(variablesOf(PolicyChange.parse({ checks: [{ ...check, env }] }).checks[0])).toEqual(expected);
  expect(variablesOf(check)).toEqual({ given: {}, asked: [] });
});

test.each([
  [{ env: ["1A=b"] }, `env has "1A", which is no variable's name`],
  [{ env: { "A B": "c" } }, `env has "A B", which is no variable's name`],
  [{ env: ["ZZ_TOKEN"] }, "names that start with ZZ_ are zz's own"],
  [{ env: ["A", "A=b"] }, "env has A twice"],
  [{ env: { A: "\0" } }, "NUL character in the value of A"],
  [{ env: "A=b" }, "env must be a map of names to values, or a list"],
  [{ paths: [] }, "paths must not be empty"],
])("a check with %j is refused", (fields, sentence) => {
  expect(faultOf({ checks: [{ ...check, ...fields }] })).toContain(sentence);
});

test("keep names folders inside the repo", () => {
  for (const folder of ["", ".", "./", "/tmp", "../x", "a/../..", "a//b", ".git", "sub/.GIT/hooks", "*/target"])
    expect(faultOf({ keep: [folder] }), folder).toMatch(/^keep\[0\] must/);
  const keep = ["node_modules/", "./web/.cache"];
  expect(faultOf({ keep })).toBeUndefined();
  expect(suiteOf({ ...DEFAULT_POLICY, keep, checks: [check] }).keep).toEqual(["node_modules", "web/.cache"]);
});
