import { expect, test } from "vitest";
import { DEFAULT_POLICY, PolicyChange } from "../../src/protocol/nouns/policy.ts";
import { unmetByPolicy } from "../../src/protocol/rules/approvals.ts";
import { judgeStatuses, matchesStatus } from "../../src/protocol/rules/commit-statuses.ts";
import { hostAddressOf } from "../../src/protocol/rules/host-address.ts";
import { policyOn } from "../../src/protocol/rules/targets.ts";
import { asQuoted, withOwnPart } from "../../src/protocol/words/pull-request-body.ts";

test.each([
  ["https://github.com/acme/app.git", undefined, "https://api.github.com", "https://github.com/acme/app"],
  ["https://www.github.com/acme/app/", undefined, "https://api.github.com", "https://github.com/acme/app"],
  ["git@github.com:acme/app.js.git", undefined, "https://api.github.com", "https://github.com/acme/app.js"],
  ["ssh://git@ssh.github.com:443/acme/app", undefined, "https://api.github.com", "https://github.com/acme/app"],
  ["https://acme.ghe.com/acme/app", undefined, "https://api.acme.ghe.com", "https://acme.ghe.com/acme/app"],
  ["https://git.example.com/acme/app", "github", "https://git.example.com/api/v3", "https://git.example.com/acme/app"],
  ["git@codeberg.org:acme/app.git", undefined, "https://codeberg.org/api/v1", "https://codeberg.org/acme/app"],
  [
    "http://example.com:3000/git/acme/app.git",
    "gitea",
    "http://example.com:3000/git/api/v1",
    "http://example.com:3000/git/acme/app",
  ],
])("the API of %s", (remote, kind, api, page) => {
  expect(hostAddressOf(remote, kind)).toMatchObject({ api, page });
});

test.each([
  ["https://github.com.example.com/acme/app", undefined, "host_unknown"],
  ["https://github.com/acme/app/tree/main", undefined, "not_a_host"],
  ["https://github.com/acme", undefined, "not_a_host"],
  ["/srv/git/acme/app.git", "gitea", "not_a_host"],
  ["file:///srv/acme/app.git", "gitea", "not_a_host"],
])("%s is refused", (remote, kind, code) => {
  expect(() => hostAddressOf(remote, kind)).toThrow(expect.objectContaining({ code }));
});

test("a status's pattern has only the wildcard *, which crosses slashes", () => {
  const matches = (pattern) => ["ci/a/b", "test (20, [x])", "ci"].filter((name) => matchesStatus(pattern, name));
  expect([matches("ci*"), matches("*/*/b"), matches("test (20, [x])"), matches("ci*i"), matches("c?")]).toEqual([
    ["ci/a/b", "ci"],
    ["ci/a/b"],
    ["test (20, [x])"],
    [],
    [],
  ]);
});

test.each([
  ["", [], "unreported"],
  ["", ["a"], "pending"],
  ["a:passed b:failed", [], "failed"],
  ["a:passed b:failed", ["a"], "passed"],
  ["a:pending b:failed", [], "pending"],
  ["a:passed", ["a", "b"], "pending"],
  ["a:failed", ["a", "b"], "failed"],
])("the statuses %j, with %j required, are %s", (given, required, verdict) => {
  const statuses = given
    .split(" ")
    .filter(Boolean)
    .map((each) => ({ name: each.split(":")[0], state: each.split(":")[1] }));
  expect(judgeStatuses(statuses, required).state).toBe(verdict);
});

test("a workflow needs a person once changes are published, and not before", () => {
  const paths = [
    ".github/workflows/ci.yml",
    ".github/actions/x/run.js",
    ".forgejo/workflows/a.yaml",
    ".drone.yml",
    "Jenkinsfile",
  ];
  const byAgent = [{ agent: "ada@example.com[bot]", verdict: "approve" }];
  const guarded = (context) =>
    unmetByPolicy(policyOn({ policy: DEFAULT_POLICY, defaultBranch: "main", ...context }, "main"), byAgent, [
      ...paths,
      ".github/README.md",
    ]).flatMap((need) => need.paths);
  expect(guarded({})).toEqual([]);
  expect(guarded({ upstream: { account: "bot" } })).toEqual(paths);
  expect(guarded({ policy: { ...DEFAULT_POLICY, checks: [{ name: "ci", status: "*" }] } })).toEqual(paths);
});

test("a check has either a command or a status", () => {
  const isValid = (check) => PolicyChange.safeParse({ checks: [{ name: "a", ...check }] }).success;
  const checks = [{ run: "x" }, { status: "x" }, {}, { run: "x", status: "x" }, { status: "x", env: ["A"] }];
  expect(checks.map(isValid)).toEqual([true, true, false, false, false]);
});

test("zz replaces only its own part of a pull request's text, and no task can end that part early", () => {
  const part = (text) => `<!-- zz -->\n${asQuoted(text)}\n<!-- /zz -->`;
  expect(withOwnPart(`Before\n${part("a <!-- /zz --> b")}\nAfter`, part("new"))).toBe(`Before\n${part("new")}\nAfter`);
  expect(withOwnPart("Rewritten by a person", part("new"))).toBe(`Rewritten by a person\n\n${part("new")}`);
});
