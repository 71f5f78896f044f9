import { expect, test } from "vitest";
import { namesIn } from "../../src/engine/search/file-names.ts";
import { orderFiles } from "../../src/engine/search/file-order.ts";
import { hintsFor, historyOf } from "../../src/engine/search/history.ts";
import { queryTerms } from "../../src/engine/search/terms.ts";

/** Each commit is its message and then its files, newest first. A bare path was modified. */
function hints(query, ...commits) {
  const past = commits.map(([message, ...files]) => ({
    terms: queryTerms(message),
    files: files.map((file) => (typeof file === "string" ? { path: file, status: "modified" } : file)),
  }));
  return hintsFor(historyOf(past), query);
}

const bestFirst = (found) => [...found].sort(([, a], [, b]) => b.score - a.score).map(([path]) => path);
const matches = (found) => bestFirst(found).filter((path) => found.get(path).isMatch);

function order(query, scores, given?) {
  const files = Object.entries(scores).map(([path, score]) => ({ path, score }));
  const { named, others } = orderFiles(files, query, given);
  return [...named, ...others].map(({ path }) => path);
}

test("the files of commits with a like message match, and outrank newer ones", () => {
  const found = hints("Bump the parser", ["Fix a typo", "guide"], ["Bump the linter", "lock"], ["Add tests", "spec"]);
  expect(matches(found)).toEqual(["lock"]);
  expect(bestFirst(found)).toEqual(["lock", "guide", "spec"]);
});

test("a rare word of a message counts for more than a common one", () => {
  const fixes = ["a", "b", "c"].map((path) => [`Fix ${path}${path}`, path]);
  expect(bestFirst(hints("Fix cookies", ...fixes, ["Sign cookies", "jar"]))[0]).toBe("jar");
});

test("a small commit says more than a large one, and a sweep says nothing", () => {
  const many = (count) => Array.from({ length: count }, (_, at) => `${count}/${at}`);
  const found = hints(
    "Sign cookies",
    ["Sign cookies", ...many(101)],
    ["Sign cookies", ...many(9)],
    ["Sign cookies", "jar"],
  );
  expect(bestFirst(found)).toEqual(["jar", ...many(9)]);
});

test("a file's history follows it through moves, and ends when it is deleted", () => {
  const move = (from, path) => ["Move", { status: "renamed", from, path }];
  const [signed, deleted] = [["Sign cookies", "a"], (path) => ["Remove", { status: "deleted", path }]];
  const reused = ["Begin again", { status: "added", path: "a" }];
  expect(matches(hints("Sign cookies", reused, move("b", "c"), move("a", "b"), signed))).toEqual(["c"]);
  expect(bestFirst(hints("Sign cookies", deleted("b"), move("a", "b"), signed))).toEqual([]);
});

test("a file matches if it changed more than once with one that the query names", () => {
  const commits = [
    ["One", "src/url.ts", "once.md"],
    ["Two", "src/url.ts", "spec.ts"],
    ["Three", "src/url.ts", "spec.ts"],
  ];
  expect(matches(hints("Speed up url.ts.", ...commits))).toEqual(["src/url.ts", "spec.ts"]);
  expect(matches(hints("Speed up url.ts.", ...commits, ["Four", "web/url.ts"]))).toEqual([]);
  expect(matches(hints("Speed up src/url.ts.", ...commits, ["Four", "web/url.ts"]))).toContain("spec.ts");
});

test("names are picked out of prose, and versions are not names", () => {
  const text = "In 4.18.2, `./lib/App.js` (and .gitignore) broke docs/api. See README.md.";
  expect([...namesIn(text)]).toEqual(["lib/app.js", ".gitignore", "docs/api", "readme.md"]);
});

test("a file that the query names goes first, the most exact name ahead", () => {
  const scores = { "caller.ts": 900, "url.ts.map": 500, "src/url.ts": 50, "url.ts": 1 };
  const strong = new Map([["caller.ts", { score: 50, isMatch: true }]]);
  expect(order("url.ts", scores, strong)).toEqual(["url.ts", "src/url.ts", "url.ts.map", "caller.ts"]);
});

test("a mention, a name's words, a folder and a hint each outweigh slightly better text", () => {
  const first = (query, given?) => order(query, { "other.ts": 110, "net/url.ts": 100 }, given)[0];
  expect(first("Mend it")).toBe("other.ts");
  for (const query of ["Mend url.ts", "Mend URLs", "net: mend it"]) expect(first(query), query).toBe("net/url.ts");
  expect(first("Mend it", new Map([["net/url.ts", { score: 1, isMatch: false }]]))).toBe("net/url.ts");
});
