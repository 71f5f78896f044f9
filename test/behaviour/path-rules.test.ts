import { expect, test } from "vitest";
import { needLines } from "../../src/protocol/words/waits.ts";
import { sit } from "../support/seats.ts";
import { createWorld, refused } from "../support/world.ts";

const byPerson = (scope) => ({ scope, require: "human_review" });

test("escalation rules and tripwires match what .gitignore would", async () => {
  const escalation = ["billing/", "infra", "/secrets/**", "*.sql"].map(byPerson);
  const { ada, agent, drain } = await createWorld({ policy: { escalation } });
  const [bot, judge] = [await agent(ada, "bot"), await agent(ada, "judge", "maintainer")];
  for (const path of ["billing/pay.txt", "infra/x.txt", "secrets/k.txt", "db/m.sql", "other.txt"]) {
    const change = await bot.submit({ [path]: "x\n" });
    await judge.approve(change);
    await drain();
    expect((await ada.changeset(change)).state, path).toBe(path === "other.txt" ? "merged" : "in_review");
  }
  await ada.call("tripwire_set", { tripwire: { id: "auth", when: { path_touched: "auth/" }, action: "review" } });
  const { id } = await bot.submit({ "auth/login.js": "x\n" });
  expect((await ada.call("tripwire_list")).fired).toMatchObject([{ tripwire: "auth", subject: id }]);
});

test("a seat that owns a folder owns what is in it", async () => {
  const { ada, agent } = await createWorld();
  await sit(await agent(ada, "parser"), "parser", { owns: ["parser/"] });
  const { member } = await sit(await agent(ada, "docs"), "docs");
  await refused(member.submit({ "parser/a.ts": "a\n" }), 409, "owned_by_seat");
});

test("every rule that names approvers needs one of them, in person and not through an agent", async () => {
  const escalation = [
    { scope: "billing/", require: ["cy@example.com", "dee@example.com"] },
    { scope: "*.sql", require: ["ada@example.com[dba]"] },
  ];
  const { ada, account, agent, drain } = await createWorld({ policy: { escalation, require_changeset_review: false } });
  const [bob, cy] = [await account("bob", "maintainer"), await account("cy", "maintainer")];
  const change = await bob.submit({ "billing/m.sql": "x\n" });
  await bob.approve(change);
  await (await agent(cy, "judge", "maintainer")).approve(change);
  expect(needLines(await ada.changeset(change))).toEqual([
    'cy@example.com or dee@example.com, because of billing/ ("billing/m.sql")',
    'ada@example.com[dba], because of *.sql ("billing/m.sql")',
  ]);
  await cy.approve(change);
  expect((await ada.changeset(change)).state).toBe("in_review");
  await (await agent(ada, "dba", "maintainer")).approve(change);
  await drain();
  expect(await ada.changeset(change)).toMatchObject({ state: "merged", waits_for: null });
  await refused(
    ada.call("policy_set", { policy: { escalation: [{ scope: "a", require: [] }] } }),
    400,
    "invalid_input",
  );
});

test("a Changeset says what it waits for, and which approvals no longer count", async () => {
  const policy = { review: { reviewers_required: 2 }, escalation: [byPerson("auth/")] };
  const { ada, account, agent } = await createWorld({ policy });
  const [bob, judge] = [await account("bob", "maintainer"), await agent(ada, "judge", "maintainer")];
  const change = await (await agent(ada, "bot")).submit({ "auth/a.ts": "a\n", "b.ts": "b\n" });
  const waits = async () => (await ada.changeset(change)).waits_for;
  await judge.approve(change);
  expect(await waits()).toEqual({
    needs: [
      { kind: "approvals", have: 1, need: 2 },
      { kind: "person", rule: "auth/", paths: ["auth/a.ts"] },
    ],
    uncounted: [],
  });
  await ada.call("stop", { agent: judge.username, reason: "Odd" });
  await bob.approve(change);
  await ada.call("role_grant", { principal: bob.username, role: "contributor" });
  expect(await waits()).toMatchObject({
    needs: [{ have: 0, need: 2 }, { kind: "person" }],
    uncounted: [
      { agent: judge.username, why: "stopped" },
      { agent: bob.username, why: "no_authority" },
    ],
  });
});

test("a change that leaves its Lane's scope or its task's paths is marked, and takes no fast path", async () => {
  const auto_merge = { occ_fast_path: true, min_trust_for_fast_path: 0 };
  const { ada, agent, drain } = await createWorld({ policy: { auto_merge } });
  const bot = await agent(ada, "bot");
  await ada.call("lane_create", { id: "web", name: "Web", objective: "", scope: ["web/"] });
  async function outcome(path, paths?) {
    const ask = await ada.post("Do it", { lane: "web", payload: { description: "Do it", paths } });
    const change = await bot.submit({ [path]: "x\n" }, { ask });
    await drain();
    const { state, out_of_scope, outside_task_paths, fast_path } = await ada.changeset(change);
    return [state, out_of_scope, outside_task_paths, fast_path.applies || fast_path.why];
  }
  expect(await outcome("web/ui/a.txt", ["web/ui"])).toEqual(["merged", [], [], true]);
  expect(await outcome("db/a.txt")).toEqual(["in_review", ["db/a.txt"], [], `"db/a.txt" is outside its Lane's scope`]);
  expect(await outcome("web/b.txt", ["web/ui"])).toEqual([
    "in_review",
    [],
    ["web/b.txt"],
    `"web/b.txt" is outside its task's paths`,
  ]);
});

test("paths_match counts the files at the head, as each kind of setting reads a pattern", async () => {
  const { ada } = await createWorld({ files: { "auth/a": "", "lib/auth/b": "", "lib/c": "" } });
  expect(await ada.call("paths_match", { patterns: ["auth/", "atuh/"] })).toEqual({
    files: 3,
    matched: 2,
    examples: ["auth/a", "lib/auth/b"],
    unmatched: ["atuh/"],
  });
  expect((await ada.call("paths_match", { patterns: ["auth/"], as: "grant" })).examples).toEqual(["auth/a"]);
});
