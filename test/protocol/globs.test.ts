import fc from "fast-check";
import picomatch from "picomatch/posix.js";
import { describe, expect, test } from "vitest";
import { asGitignore, granted, guarded, inScope, mayOverlap, narrowTo } from "../../src/protocol/globs.ts";
import { GrantPaths } from "../../src/protocol/nouns/role.ts";
import { createSandbox } from "../support/cli.ts";

const NAMES = ["a", "b", "ab", "A", "a.sql", ".a", "a b", "[a]", "#a", "a\nb"];
const PATHS = [
  ...NAMES,
  ...NAMES.flatMap((folder) => NAMES.map((name) => `${folder}/${name}`)),
  ...["a/a", "a/b", "b/a", "b/a.sql", "a/b/a"].flatMap((folder) => NAMES.map((name) => `${folder}/${name}`)),
];
const PIECES = ["a", "a", "b", "*", "**", "?", "*.sql", "a*", "*b", ".a", "[ab]", "[!a]", "\\[a\\]", "a b", "\\#a"];

const patternOf = (pieces) =>
  fc
    .tuple(
      fc.constantFrom("", "", "/"),
      fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 3 }),
      fc.constantFrom("", "", "/"),
    )
    .map(([start, names, end]) => start + names.join("/") + end);
const anyPattern = patternOf([...PIECES, "{a,b}", "{a/b,ab}", "(a|b)", "+(a|b)", "!(a)", "**.sql", "."]);
const anyList = fc.array(
  fc.tuple(fc.constantFrom("", "", "!"), anyPattern).map((parts) => parts.join("")),
  { minLength: 1, maxLength: 3 },
);
const missingFrom = (found, wanted) => wanted.filter((path) => !found.includes(path));

test("a guard or a scope matches all that git check-ignore does, and a grant nothing else", async () => {
  const box = createSandbox();
  await box.git(["init", "--quiet", "repo"]);
  // Each case is a folder with a .gitignore of its own, so one git answers for them all.
  const cases = [
    ...fc.sample(patternOf(PIECES), { seed: 1, numRuns: 400 }).map((pattern) => [pattern, [pattern]]),
    ["{a/,/b}", ["a/", "/b"]],
    ["*.{sql,b}", ["*.sql", "*.b"]],
    ["{a/{a,b},ab}/", ["a/a/", "a/b/", "ab/"]],
  ];
  box.write(Object.fromEntries(cases.map(([, lines], n) => [`${n}/.gitignore`, `${lines.join("\n")}\n`])), "repo");
  const input = cases.flatMap((_, n) => PATHS.map((path) => `${n}/${path}\0`)).join("");
  const ignored = new Set((await box.git(["check-ignore", "--stdin", "-z"], { cwd: "repo", input })).split("\0"));
  expect(ignored.size).toBeGreaterThan(5_000);
  for (const [n, [pattern]] of cases.entries()) {
    const byGit = PATHS.filter((path) => ignored.has(`${n}/${path}`));
    expect(asGitignore(pattern)(PATHS), pattern).toEqual(byGit);
    expect(missingFrom(guarded([pattern], PATHS), byGit), pattern).toEqual([]);
    expect(missingFrom(inScope([pattern], PATHS), byGit), pattern).toEqual([]);
    // To a grant, brackets are letters.
    if (!/(?<!\\)\[/.test(pattern)) expect(missingFrom(byGit, granted([pattern], PATHS)), pattern).toEqual([]);
  }
});

test("a guard that was stored as a plain glob matches no less than it did", () => {
  const globs = (list) => picomatch(list, { dot: true, flags: "s" });
  fc.assert(
    fc.property(anyList, (list) => {
      const wanted = list.filter((glob) => !glob.startsWith("!"));
      const isWanted = globs(wanted.length > 0 ? wanted : ["**"]);
      const isExcepted = globs(list.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
      const before = PATHS.filter((path) => isWanted(path) && !isExcepted(path));
      expect(missingFrom(guarded(list, PATHS), before)).toEqual([]);
    }),
    { seed: 2, numRuns: 300 },
  );
});

test("a grant's exclusion wins wherever it stands in the list, and takes out all that it would guard", () => {
  fc.assert(
    fc.property(anyList, anyPattern, fc.nat(3), (list, excluded, at) => {
      const given = granted(list.toSpliced(at, 0, `!${excluded}`), PATHS);
      expect(asGitignore(excluded)(given)).toEqual([]);
      expect(missingFrom(granted(list, PATHS), given)).toEqual([]);
    }),
    { seed: 3, numRuns: 300 },
  );
});

test("a grant that is cut back to another gives nothing that either did not", () => {
  const list = fc.array(fc.constantFrom("**", "a", "a/", "/a/**", "a/b/", "a/*", "*", "b/", "*.sql", "!b", "!a/b/"), {
    minLength: 1,
  });
  fc.assert(
    fc.property(list, list, (own, bounds) => {
      const left = granted(narrowTo(own, bounds), PATHS);
      expect([own, bounds].flatMap((one) => missingFrom(granted(one, PATHS), left))).toEqual([]);
    }),
    { seed: 4, numRuns: 200 },
  );
});

const FILES = [
  "README.md",
  "app/[id]/page.tsx",
  "app/i/page.tsx",
  "auth/login.js",
  "authors.txt",
  "db/m.sql",
  "docs/a.md",
  "docs/api/b.md",
  "lib/auth/key.js",
  "notes.md/run.sh",
  "secrets/k.txt",
  "vendor",
];

describe.each([
  ["auth/", ["auth/login.js", "lib/auth/key.js"], ["auth/login.js"]],
  ["auth", ["auth/login.js", "lib/auth/key.js"], ["auth/login.js"]],
  ["./auth", ["auth/login.js"], ["auth/login.js"]],
  ["Auth/", [], []],
  ["/secrets/**", ["secrets/k.txt"], ["secrets/k.txt"]],
  ["*.sql", ["db/m.sql"], []],
  ["**/*.sql", ["db/m.sql"], ["db/m.sql"]],
  ["*.md", ["README.md", "docs/a.md", "docs/api/b.md", "notes.md/run.sh"], ["README.md"]],
  ["docs/*", ["docs/a.md", "docs/api/b.md"], ["docs/a.md"]],
  ["docs/*/", ["docs/a.md", "docs/api/b.md"], ["docs/api/b.md"]],
  ["{db,secrets}/", ["db/m.sql", "secrets/k.txt"], ["db/m.sql", "secrets/k.txt"]],
  ["app/[id]/", ["app/[id]/page.tsx", "app/i/page.tsx"], ["app/[id]/page.tsx"]],
  // A submodule, or a link to a folder, is one path.
  ["vendor/", ["vendor"], []],
])("%s", (pattern, guards, grants) => {
  test("guards", () => expect(guarded([pattern], FILES)).toEqual(guards));
  test("grants", () => expect(granted([pattern], FILES)).toEqual(grants));
});

test("an exclusion works below a folder that is matched", () => {
  for (const read of [guarded, inScope, granted]) expect(read(["docs/", "!docs/api/"], FILES)).toEqual(["docs/a.md"]);
  expect(granted(["!docs/"], FILES)).toEqual([]);
});

test("braces past the limit still guard, and are refused in a grant", () => {
  const pattern = "{a,b}".repeat(40);
  expect(guarded([pattern], [`x/${"b".repeat(40)}/y`, "c"])).toHaveLength(1);
  expect(GrantPaths.safeParse([pattern]).error.issues[0].message).toMatch(/at most 256/);
});

test.each([[[]], [["!a"]], [["/"]], [["."]], [["../a"]], [["a//b"]], [["a/ "]], [["a\nb"]], [["{a,..}/b"]]])(
  "%j is refused as a grant's paths",
  (paths) => expect(GrantPaths.safeParse(paths).success).toBe(false),
);

test.each([
  [["web/**"], false],
  [["billing/api/pay.ts"], true],
  [["pay.ts"], true],
  [["**/*.ts"], true],
  [["web/", "/billing"], true],
  [[], true],
])("a task about %j may be for a worker of billing/: %s", (paths, expected) => {
  expect(mayOverlap(paths, ["billing/", "!billing/keys/"])).toBe(expected);
});
