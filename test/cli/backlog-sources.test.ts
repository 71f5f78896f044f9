import { describe, expect, test } from "vitest";
import { keyOfText } from "../../src/backlog/item.ts";
import { readBacklog } from "../../src/backlog/read.ts";
import { createSandbox } from "../support/cli.ts";
import { createWorld } from "../support/world.ts";

const read = (text, name = "-", options = {}) =>
  readBacklog(Buffer.from(text), name, { checkoutRoot: "/clone", ...options });
const title = ({ description }) => description.split("\n")[0];
const taskMaster = (...titles) =>
  JSON.stringify({ tasks: titles.map((title, at) => ({ id: at + 1, title, dependencies: at ? [at] : [] })) });
const issue = (repo, number, title, body = "") => ({
  number,
  title,
  body,
  url: `https://github.com/o/${repo}/issues/${number}`,
});
const issues = (...list) => JSON.stringify(list);

async function repo() {
  const { ada } = await createWorld();
  async function run(text, name, options) {
    const { origin, tasks } = read(text, name, options);
    return (await ada.call("ask_import", { ...origin, tasks })).added;
  }
  return {
    ada,
    run,
    added: async (...given) => (await run(...given)).map(title),
    /** Imports as an earlier release did, with only a file's name or a format's as the source. */
    before: (source, byKey) =>
      ada.call("ask_import", {
        source,
        tasks: Object.entries(byKey).map(([key, description]) => ({ key, description })),
      }),
  };
}

describe("two backlogs with the same keys", () => {
  test.each(["/clone", "/elsewhere"])("of Task Master, under %s, each keep their tasks and waits", async (root) => {
    const { ada, run, added } = await repo();
    await run(taskMaster("Web login", "Write docs"), `${root}/a/.taskmaster/tasks/tasks.json`);
    const second = [taskMaster("API billing", "Write docs"), `${root}/b/.taskmaster/tasks/tasks.json`];
    const [billing, docs] = await run(...second);
    expect([title(billing), (await ada.ask(docs.id)).depends_on]).toEqual(["API billing", [billing.id]]);
    expect(await added(...second)).toEqual([]);
  });

  test("in checklists of one name are told apart by their paths, in any clone", async () => {
    const { ada, run, added } = await repo();
    const [, schema] = await run("- [ ] auth: Web login\n- [ ] schema: Table\n- [ ] Add tests", "/clone/web/TODO.md");
    const api = await run("- [ ] auth: API keys (after: schema)\n- [ ] Add tests", "/clone/api/TODO.md");
    expect(api.map(title)).toEqual(["API keys", "Add tests"]);
    expect((await ada.ask(api[0].id)).depends_on).toEqual([schema.id]);
    expect(await added("- [ ] auth: Sign in", "/other/web/TODO.md", { checkoutRoot: "/other" })).toEqual([]);
    expect(await added("- [ ] auth: Web login", "/clone/web/PLAN.md")).toEqual([]);
  });

  test("of GitHub are told apart by the repo in their URLs", async () => {
    const { added, before } = await repo();
    await before("-", { 50: "Update\n\nhttps://github.com/o/old/issues/50" });
    expect(await added(issues(issue("web", 50, "Update")))).toEqual(["Update"]);
    expect(await added(issues(issue("api", 50, "Update")))).toEqual(["Update"]);
    for (const name of ["old", "web", "api"]) expect(await added(issues(issue(name, 50, "Renamed")))).toEqual([]);
    expect(await added(issues(issue("web", 50, "Renamed"), issue("cli", 50, "New")))).toEqual(["New"]);
    expect(await added(issues(issue("cli", 50, "Newer")))).toEqual([]);
  });

  test("on standard input are told apart by their titles", async () => {
    const { added } = await repo();
    await added("- [ ] auth: Web login");
    expect(await added("- [ ] auth: API keys")).toEqual(["API keys"]);
    expect(await added("- [ ] auth: Web login with a link")).toEqual([]);
  });
});

test("what was imported under a bare file name is not posted again, and another such file loses nothing", async () => {
  const { added, before } = await repo();
  await before("TODO.md", { auth: "Web login", a: "Header", b: "Footer" });
  expect(await added("- [ ] auth: Sign in\n- [ ] a: Header\n- [ ] b: Footer", "/clone/web/TODO.md")).toEqual([]);
  expect(await added("- [ ] auth: API keys", "/clone/TODO.md")).toEqual(["API keys"]);
});

test("spec-kit's number is the key within its plan", async () => {
  const { added, before } = await repo();
  const plan = "/clone/specs/001/tasks.md";
  await before("tasks.md", { [keyOfText("T003 Model")]: "T003 Model" });
  expect(await added("- [ ] T003 Model\n- [ ] T004 Service (depends on T003-T004)", plan)).toHaveLength(1);
  expect(await added("- [ ] T004 Service in src/s.js", plan)).toEqual([]);
  expect(await added("- [x] T004 Service\n  - [ ] Its tests", plan)).toEqual([]);
  expect(await added("- [ ] T004 Service", "/clone/specs/002/tasks.md")).toEqual(["T004 Service"]);
  expect(await added("- [ ] T009 One\n- [ ] T009 Another", plan)).toEqual(["T009 One", "T009 Another"]);
});

test("Kiro's star is no part of a title or a key", async () => {
  const { added, before } = await repo();
  const plan = "/clone/specs/shop/tasks.md";
  await before("tasks.md", { [keyOfText("* 2. Old")]: "* 2. Old" });
  const kiro = (star) => `- [ ]${star} 2. Old\n- [ ]${star} 3. Optional top\n  - [ ]${star} 3.1 Tests`;
  expect(await added(kiro("*"), plan)).toEqual(["3. Optional top"]);
  expect(await added(kiro(""), plan)).toEqual([]);
});

test.each([
  ["This is not blocked by #1 any more", []],
  ["No longer depends on #1, but is blocked by #3", ["3"]],
  ["It isn't currently blocked by #1", []],
  ["It is **not** blocked by #1", []],
  ["~~Blocked by #1~~", []],
  ["Not ready: blocked by #1", ["1"]],
  ["Ready or not\n\nBlocked by #1", ["1"]],
])("the body %j waits for %j", (body, after) => {
  expect(read(issues(issue("web", 2, "Page", body))).tasks[0].after).toEqual(after);
});

test("the CLI keeps two backlogs of one name, and names skipped items by their ids", async () => {
  const box = createSandbox();
  const withDone = JSON.stringify({
    tasks: [
      { id: 1, title: "API billing" },
      { id: 7, title: "Old", status: "done" },
    ],
  });
  const at = {
    cwd: await box.checkout("hello", { "a/tasks.json": taskMaster("Web login"), "b/tasks.json": withDone }),
  };
  await box.ok(["init"], at);
  const run = (file, input) => box.ok(["repo", "ask", "--file", file], { ...at, input });
  await run("a/tasks.json");
  expect(await run("b/tasks.json")).toMatch(/Posted 1 task.*API billing.*Skipped task 7: its status is done/s);
  expect(await run("-", issues({ ...issue("web", 12, "Old"), state: "CLOSED" }))).toContain("Skipped #12: its status");
  expect((await box.json(["ask", "list"], at)).items.map(({ payload }) => payload.imported.source)).toEqual([
    "./a/tasks.json",
    "./b/tasks.json",
  ]);
});
