import { execFileSync, spawnSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { guarded } from "../../src/protocol/globs.ts";
import { isRefName } from "../../src/protocol/names.ts";
import { applyPolicyChange, DEFAULT_POLICY, PolicyChange, policyDifference } from "../../src/protocol/nouns/policy.ts";
import { tryParse } from "../../src/protocol/parse.ts";
import { mayLand } from "../../src/protocol/rules/gate.ts";
import { commitMessage } from "../../src/protocol/rules/landing.ts";

test("a ref's name is valid exactly when git says so", () => {
  const piece = fc.constantFrom(..."ab./@{-~^:?*[\\ ", ".lock", "é");
  fc.assert(
    fc.property(fc.array(piece, { minLength: 1, maxLength: 5 }), (pieces) => {
      const ref = `refs/heads/${pieces.join("")}`;
      expect(isRefName(ref)).toBe(spawnSync("git", ["check-ref-format", ref]).status === 0);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("no odd name slips out from under a path rule", () => {
  const inside = ["auth/.env", "auth/a\nb.ts", "auth/x\n/y.ts", 'auth/"q\t.ts', "auth/文档/Größe 1.md", "auth/a\\b"];
  expect(guarded(["auth/**"], [...inside, "lib/auth/a.ts", "authx/a.ts"])).toEqual(inside);
});

test("a glob that starts with ! takes paths out of the others", () => {
  expect(guarded(["src/**", "!src/gen/**"], ["src/a.ts", "src/gen/b.ts", "docs/c.md"])).toEqual(["src/a.ts"]);
});

test("a misspelt Policy key is refused with the nearest known one", () => {
  expect(tryParse(PolicyChange, { review: { max_atempts: 2 } }, "The Policy").fault).toEqual({
    path: ["review", "max_atempts"],
    sentence: 'review has an unknown key, "max_atempts" (the nearest known key is "max_attempts").',
  });
});

test("a Policy is stored as only what differs from the defaults", () => {
  const policy = applyPolicyChange(DEFAULT_POLICY, { review: { max_attempts: 5, max_conflicts: 10 }, setup: null });
  expect(policyDifference(DEFAULT_POLICY, policy)).toEqual({ review: { max_attempts: 5 } });
});

test("a message can't forge zz's trailers, and keeps its own", () => {
  const trailers = (message) =>
    execFileSync("git", ["interpret-trailers", "--parse"], {
      input: commitMessage({ id: "cs-1", lane: "_repo", message }),
      encoding: "utf8",
    });
  const own = "Zz-Changeset: cs-1\nZz-Lane: _repo\n";
  expect(trailers("Fix it\n\nzz-changeset: cs-2")).toBe(own);
  expect(trailers("Fix it\n\nCloses: 12\n")).toBe(`Closes: 12\n${own}`);
  expect(trailers("fix: it")).toBe(own);
});

describe("whether a Changeset may land", () => {
  const roles = new Map([
    ["ada@x.io", "owner"],
    ["ada@x.io[judge]", "maintainer"],
    ["bo@x.io", "contributor"],
    ["cy@x.io", "contributor"],
    ["vi@x.io", "viewer"],
  ]);
  const lane = { maintainers: ["bo@x.io", "cy@x.io"], appointed: { maintainers: ["cy@x.io"] } };
  const watched = { escalation: [{ scope: "auth/**", require: "human_review" }] };
  const unreviewed = { require_changeset_review: false };
  const human = "a person's approval";

  test.each([
    ["a maintainer approved", {}, "bo@x.io", ["ada@x.io"], { via: "review" }],
    ["only a Lane's own maintainer approved", {}, "vi@x.io", ["bo@x.io"], { lacks: "1 approval" }],
    ["someone appointed approved", {}, "bo@x.io", ["cy@x.io"], { via: "review" }],
    ["an agent approved its own", {}, "ada@x.io[judge]", ["ada@x.io[judge]"], { lacks: "1 approval" }],
    [
      "one of two approved twice",
      { review: { reviewers_required: 2 } },
      "bo@x.io",
      ["cy@x.io", "cy@x.io"],
      { lacks: "1 more approval" },
    ],
    [
      "no person approved",
      { review: { reviewer_composition: ["human"] } },
      "bo@x.io",
      ["ada@x.io[judge]"],
      { lacks: human },
    ],
    ["review is off", unreviewed, "bo@x.io", [], { via: "no_review_required" }],
    ["review is off, for a viewer", unreviewed, "vi@x.io", [], { lacks: "1 approval" }],
    [
      "review is off, on a watched path",
      { ...unreviewed, ...watched },
      "bo@x.io",
      ["ada@x.io[judge]"],
      { lacks: `${human}, since it touches "auth/a.ts"` },
    ],
  ])("%s", (_, change, author, approvers, verdict) => {
    const changeset = { author, reviews: approvers.map((agent) => ({ agent, verdict: "approve" })) };
    expect(
      mayLand(applyPolicyChange(DEFAULT_POLICY, change), { lane, changeset, paths: ["auth/a.ts"], firings: [], roles }),
    ).toEqual(verdict);
  });
});
