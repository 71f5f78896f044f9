import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { REPO } from "../support/world.ts";

const parts = [
  { id: "schema", description: "Add the table" },
  { id: "api", description: "Add the endpoint", after: ["schema"] },
];
const agent = `test -f README.md && echo '${JSON.stringify({ parts, cost_usd: 0.5 })}' > "$ZZ_RESULT"`;

test("an agent drafts a plan and splits a task, a person splits a part, and the tree shows it", async () => {
  const box = createSandbox();
  const at = { cwd: await box.checkout() };
  await box.ok(["init"], at);
  const plan = box.path("plan.md");
  await box.ok(["repo", "ask", "Billing", "--decompose", "--draft", "--agent", agent, "--out", plan], at);
  expect(readFileSync(plan, "utf8")).toBe("- [ ] schema: Add the table\n- [ ] api: Add the endpoint (after: schema)\n");

  await box.ok(["repo", "ask", "Billing", "--decompose"], at);
  const [, first] = /split into (\S+),/.exec(await box.ok(["work", "--once", "--agent", agent], at));
  await box.ok(["ask", "decompose", first, "--file", plan], at);
  expect((await box.ok(["lane", "tree"], at)).trimEnd().split("\n")).toEqual([
    expect.stringMatching(/^_repo +active +1 in flight +\$1\.00/),
    expect.stringMatching(/^├─ schema +active +1 in flight +Add the table$/),
    expect.stringMatching(/^│ {2}├─ schema-2 +active +1 open/),
    expect.stringMatching(/^│ {2}└─ api-2 +active +1 open/),
    expect.stringMatching(/^└─ api +active +1 open/),
  ]);
});

test("a draft's cost counts towards the month's budget, even when the planner fails", async () => {
  const box = createSandbox();
  const at = { cwd: await box.checkout() };
  await box.ok(["init"], at);
  await box.ok(["repo", "policy", "set", "budget.monthly_cap_usd=0.75"], at);
  const draft = (command) => box.zz(["repo", "ask", "Billing", "--decompose", "--draft", "--agent", command], at);
  const budget = async () => (await box.json(["api", "repo_status", `{"repo": "${REPO}"}`], at)).restraints.budget;
  expect((await draft(agent)).code).toBe(0);
  expect(await budget()).toMatchObject({ spent_usd: 0.5, exhausted: false });
  expect((await draft(`${agent}; exit 1`)).code).toBe(1);
  expect(await budget()).toMatchObject({ spent_usd: 1, exhausted: true });
});
