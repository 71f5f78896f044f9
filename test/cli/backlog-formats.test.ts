import { describe, expect, test } from "vitest";
import { readBacklogFolder } from "../../src/backlog/folder.ts";
import { keyOfText } from "../../src/backlog/item.ts";
import { readBacklog } from "../../src/backlog/read.ts";
import { PolicyChange } from "../../src/protocol/nouns/policy.ts";
import { parseYaml } from "../../src/protocol/yaml-text.ts";
import { createSandbox } from "../support/cli.ts";
import { createWorld } from "../support/world.ts";

const read = (text, name = "-", options = {}) => readBacklog(Buffer.from(text), name, options);
const jsonl = (...records) => records.map((record) => JSON.stringify(record)).join("\n");
const title = ({ description }) => description.split("\n")[0];
const reasons = ({ skipped }) => skipped.map(({ reason }) => reason);
const warnings = (backlog) => backlog.warnings.map(({ text }) => text).join("\n");

/** Each task's title, with the titles of those that it waits for. */
function waits({ tasks }) {
  const titles = new Map(tasks.map((task) => [task.key, title(task)]));
  return Object.fromEntries(tasks.map((task) => [title(task), task.after.map((key) => titles.get(key) ?? key)]));
}

describe("a checklist", () => {
  const SPEC_KIT = `## Setup
- [x] T001 Folders
- [ ] T002 [P] Linter
- [ ] T003 [P] [US1] Table
- [ ] T004 Page (depends on T001-T003)
- [ ] T005 Docs (Priority: P1) for the page

## Notes
- [P] marks work that can run side by side
- [Story] names the story
`;

  test("of spec-kit has its legend skipped, and the waits that it names", () => {
    const backlog = read(SPEC_KIT, "specs/001-shop/tasks.md");
    expect(waits(backlog)).toEqual({
      "T002 [P] Linter": [],
      "T003 [P] [US1] Table": [],
      "T004 Page (depends on T001-T003)": ["T002 [P] Linter", "T003 [P] [US1] Table"],
      "T005 Docs (Priority: P1) for the page": [],
    });
    expect(reasons(backlog)).toEqual(["it is ticked", "it has no checkbox", "it has no checkbox"]);
    const inOrder = Object.values(waits(read(SPEC_KIT, "tasks.md", { inOrder: true })));
    expect(inOrder.map(({ length }) => length)).toEqual([0, 0, 2, 1]);
  });

  test("of Kiro has work under way as open, and open boxes under a ticked one", () => {
    const backlog = read(`- [-] 1. Basket
  - [x] 1.1 Table
  - [ ] 1.2 Totals
- [x] 2. Till
  - A detail
  - [ ] 2.1 Receipts
  - [ ]* 2.2 More tests
- [~] 3. Doors
  - _Depends: 1.2_
- [-] ~~4. Dropped~~
- [?] 5. Unsure
`);
    expect(waits(backlog)).toEqual({ "1. Basket": [], "2.1 Receipts": [], "3. Doors": ["1. Basket"], "5. Unsure": [] });
    expect(backlog.tasks[0].description).toContain("- [ ] 1.2 Totals");
    expect(backlog.tasks[1].description).toContain("left of: 2. Till");
    expect(reasons(backlog)).toEqual([
      "it is ticked",
      "it is optional, and under a ticked item",
      "it is struck through",
    ]);
    expect(backlog.warnings).toEqual([{ line: 11, text: '"[?]" is read as open' }]);
  });

  test.each(["# A\n\n    - [ ] One", "<details>\n- [ ] One\n</details>", "> - [ ] One"])(
    "has a box that Markdown would not make an item: %j",
    (text) => expect(read(text, "TODO.md").tasks.map(title)).toEqual(["One"]),
  );

  test("may start several lines with one word, and a wait for that word is for them all", () => {
    expect(waits(read("- [ ] Fix: header\n- [ ] Fix: footer\n- [ ] Ship (after: fix)"))).toEqual({
      "Fix: header": [],
      "Fix: footer": [],
      Ship: ["Fix: header", "Fix: footer"],
    });
  });
});

describe("Task Master", () => {
  const task = (id, status, more = {}) => ({ id, title: `Task ${id}`, status, dependencies: [], ...more });
  const subtasks = [
    task(1, "done"),
    task(2, "pending", { title: "Totals", details: "Add up", dependencies: [1, "3.1"] }),
  ];
  const master = [
    task(1, "done", { subtasks: [task(1, "pending")] }),
    task(2, "in-progress", { dependencies: [1], priority: "high", testStrategy: "Run it", subtasks }),
    task("3", "pending", { subtasks: [task(1, "pending")] }),
    task(4, "deferred"),
  ];
  const file = {
    master: { tasks: master, metadata: {} },
    next: { tasks: [master[2], task(9, "review", { dependencies: [3] })] },
  };

  test.each([0, 2])("has a task with its subtasks, for each tag, with an indent of %i", (indent) => {
    const backlog = read(JSON.stringify(file, null, indent), "tasks.json");
    expect(backlog.tasks).toMatchObject([
      {
        key: "2",
        after: ["3"],
        priority: 1,
        description: expect.stringMatching(/Run it.*\[x\] 2\.1.*\[ \] 2\.2 Totals.*Add up/s),
      },
      { key: "3", after: [] },
      { key: "next/9", after: ["3"] },
    ]);
    expect(reasons(backlog)).toEqual([
      "its status is done",
      "it is a subtask of a task that is done",
      "it is a subtask that is over",
      "its status is deferred",
      "another tag has the same task",
    ]);
  });

  test("may have no tags, or be read for one", () => {
    expect(read(JSON.stringify({ tasks: master })).tasks.map(({ key }) => key)).toEqual(["2", "3"]);
    expect(read(JSON.stringify(file), "-", { tags: ["next"] }).tasks.map(({ key }) => key)).toEqual([
      "next/3",
      "next/9",
    ]);
    expect(() => read(JSON.stringify(file), "-", { tags: ["nxet"] })).toThrow('has no tag "nxet"');
  });
});

const backlogMd = (id, title, status, more = "") =>
  `---\nid: ${id}\ntitle: ${title}\nstatus: ${status}\nassignee: @ada\n${more}---\n\n<!-- AC:BEGIN -->\n- [ ] #1 It pages\n<!-- AC:END -->\n`;

test("Backlog.md's folder has a task for each open file", async () => {
  const { write, path } = createSandbox();
  write(
    {
      "config.yml": "statuses: [To Do, Live]\n",
      "tasks/task-1 - A.md": backlogMd(
        "SHOP-1",
        "Search: orders",
        "To Do",
        "priority: high\ndependencies:\n  - task-02\n  - task-3\n",
      ),
      "tasks/task-1.1 - B.md": backlogMd("SHOP-1.1", "Index", "To Do", "parent_task_id: SHOP-1\n"),
      "tasks/task-2 - C.md": backlogMd("SHOP-2", "Table", "In Progress").replaceAll("\n", "\r\n"),
      "tasks/task-4 - D.md": backlogMd("SHOP-4", "Out", "Live"),
      "completed/task-3 - E.md": backlogMd("SHOP-3", "Old", "Done"),
      "archive/tasks/task-5 - F.md": backlogMd("SHOP-5", "Shelved", "To Do"),
      "drafts/draft-1 - G.md": backlogMd("DRAFT-1", "Idea", "To Do"),
      "docs/doc-1 - H.md": "# Notes\n- [ ] Not a task\n",
    },
    "app/backlog",
  );
  const backlog = await readBacklogFolder(path("app"), {});
  expect(waits(backlog)).toEqual({ "Search: orders": ["Table", "Index"], Index: ["Table"], Table: [] });
  expect(backlog.tasks.find(({ key }) => key === "shop-1")).toMatchObject({
    priority: 1,
    description: "Search: orders\n\n- [ ] #1 It pages",
  });
  expect(reasons(backlog)).toEqual([
    "it is archived",
    "it is completed",
    "it is no task",
    "it is a draft",
    "its status is live",
  ]);
});

test("Beads' machinery is no task, an epic waits for its parts, and the newer of two versions counts", () => {
  const bead = (id, issue_type, more) => ({ id, title: id, status: "open", issue_type, ...more });
  const types = ["agent", "convoy", "molecule", "gate", "rig", "merge-request"];
  const backlog = read(
    jsonl(
      ...types.map((type) => bead(type, type)),
      bead("crew", "task", { labels: ["gt:agent"] }),
      bead("epic", "epic", { priority: "soon" }),
      bead("part", "task", { dependencies: [{ depends_on_id: "epic", type: "parent-child" }] }),
      bead("twice", "bug", { status: "closed", updated_at: "2026-02-01T00:00:00Z" }),
      bead("twice", "bug", { updated_at: "2026-01-01T00:00:00Z" }),
    ),
  );
  expect(waits(backlog)).toEqual({ epic: ["part"], part: [] });
  expect(reasons(backlog).slice(0, 7)).toEqual([...types, "agent"].map((type) => `its type is ${type}`));
  expect(warnings(backlog)).toContain('"soon" is not a priority');
});

describe("GitHub", () => {
  const at = (number, shelf = "issues") => `https://github.com/o/r/${shelf}/${number}`;
  const issue = (number, more) => ({ number, title: `#${number}`, url: at(number), blockedBy: { nodes: [] }, ...more });

  test("has comments read, pull requests skipped, and waits by number, address or link", () => {
    const body = `**Blocked by:**\n- ${at(1)}\n- [the table](${at(2)}), other/lib#1\n\nSee #9`;
    const backlog = read(
      JSON.stringify([
        issue(1, { comments: [{ author: { login: "bo" }, body: "Use the bell" }] }),
        issue(2, { blockedBy: { nodes: [{ number: 1, url: at(1), state: "OPEN" }] } }),
        issue(3, { body }),
        issue(4, { url: at(4, "pull") }),
        issue(5, { pull_request: {} }),
      ]),
    );
    expect(waits(backlog)).toEqual({
      "#1": [],
      "#2": ["#1"],
      "#3": ["#1", "#2", "https://github.com/other/lib/issues/1"],
    });
    expect(backlog.tasks[0].description).toContain("Comment by bo:\nUse the bell");
    expect([reasons(backlog), backlog.warnings]).toEqual([Array(2).fill("it is a pull request"), []]);
  });

  test("says what an export lacks", () => {
    expect(warnings(read('{"items": [{"number": 1, "title": "A", "comments": 3}]}'))).toMatch(
      /number of its comments.*no blockedBy/s,
    );
  });
});

describe("a table", () => {
  test("of Jira has links, parents, comments, and states of the site's own", () => {
    const backlog =
      read(`Summary,Issue key,Issue id,Status,Status Category,Priority,Inward issue link (Blocks),Outward issue link (Blocks),Parent,Comment
Epic,P-1,101,Waiting,To Do,Unknown,,,,
Table,P-2,102,To Do,To Do,High,,P-4,101,03/Feb/27 9:26 AM;5db9;Keep it small
Page,P-3,103,To Do,To Do,,P-2,,,
Docs,P-4,104,To Do,To Do,,P-5,,,
Old,P-5,105,Live,Done,,,,,
`);
    expect(waits(backlog)).toEqual({ Epic: ["Table"], Table: [], Page: ["Table"], Docs: ["Table"] });
    expect(backlog.tasks[1].description).toBe("Table\n\nComment:\nKeep it small");
    expect([reasons(backlog), backlog.warnings]).toEqual([
      ["its status is live"],
      [{ line: 2, text: expect.stringContaining("Unknown") }],
    ]);
  });

  test("has what was put away skipped", () => {
    const backlog = read(
      "title,status,archived,resolution\nA,Todo,2026-01-02,\nB,Duplicate,,\nC,Open,,Won't Do\nD,Open,no,Unresolved",
    );
    expect(backlog.tasks.map(title)).toEqual(["D"]);
  });

  test("whose title can't be told is refused, until its columns are named", () => {
    const french = "Résumé;Clé de ticket;État;Description\nTable;P-1;À faire;Petite\nPage;P-2;Livré;\n";
    const hint = expect.stringContaining("--column title=NAME");
    expect(() => read(french, "a.csv")).toThrow(expect.objectContaining({ hint }));
    const columns = [["title", "résumé"]];
    expect(warnings(read(french, "a.csv", { columns }))).toMatch(/--column key=.*--column status=/s);
    columns.push(["key", "Clé de ticket"], ["status", "État"]);
    expect(warnings(read(french, "a.csv", { columns }))).toContain('"Livré" is read as open');
    expect(read(french, "a.csv", { columns, done: ["livré"] }).tasks).toMatchObject([
      { key: "p-1", description: "Table\n\nPetite" },
    ]);
    expect(() => read(french, "a.csv", { columns: [["title", "Titre"]] })).toThrow('there is no column "Titre"');
  });

  test.each([
    ["2027/02/03", "2027-02-03T00:00"],
    ["3 Feb 2027", "2027-02-03T00:00"],
    ["February 3rd, 2027", "2027-02-03T00:00"],
    ["03/Feb/27 9:26 PM", "2027-02-03T21:26"],
    ["13.02.2027", "2027-02-13T00:00"],
    ["2027-02-03 10:00 +01:00", "2027-02-03T09:00"],
  ])("has the date %s", (text, time) => {
    expect(read(`title,not before\nA,"${text}"`).tasks[0].not_before).toBe(`${time}:00.000Z`);
  });

  test.each(["01/02/2027", "3 Feb", "tomorrow", "27/02/03", "2027-02-30", "3 Feb 2027 or so"])(
    "refuses the date %s",
    (text) => {
      expect(() => read(`title,not before\nA,${text}`)).toThrow("not a clear date");
    },
  );
});

test("what format 1 imported is not posted again, and two plans that share a line each get it", async () => {
  const { ada } = await createWorld();
  const before = (source, description, key = keyOfText(description)) =>
    ada.call("ask_import", { source, tasks: [{ key, description }] });
  async function added(text, name, options) {
    const { origin, tasks } = read(text, name, options);
    return (await ada.call("ask_import", { ...origin, tasks })).added.map(title);
  }
  await before("tasks.md", "1. Basket\n- [x] 1.1 Table\n- [ ] 1.2 Totals\n- [ ] 1.3 Tax");
  const kiro = (mark) =>
    `- [${mark}] 1. Basket\n  - [x] 1.1 Table\n  - [x] 1.2 Totals\n  - [ ] 1.3 Tax\n- [ ] 2. Check\n`;
  expect(await added(kiro("-"), "specs/basket/tasks.md")).toEqual(["2. Check"]);
  expect(await added(kiro("x"), "specs/basket/tasks.md")).toEqual([]);
  expect(await added("- [ ] 2. Check\n", "specs/till/tasks.md")).toEqual(["2. Check"]);

  await before("TODO.md", "header", "fix");
  expect(await added("- [ ] Fix: header\n- [ ] Fix: footer", "TODO.md")).toEqual(["Fix: footer"]);
  expect(await added("- [ ] Fix: footer", "TODO.md")).toEqual([]);

  await before("a.csv", "Petite");
  const columns = [
    ["title", "Résumé"],
    ["key", "Clé"],
  ];
  expect(await added("Résumé,Clé,Description\nTable,P-1,Petite\nPage,P-2,", "a.csv", { columns })).toEqual(["Page"]);

  await before("task-7.md", "#1 It pages");
  expect(await added(backlogMd("task-7", "Search", "To Do"), "task-7.md")).toEqual([]);
  expect(await added(backlogMd("task-8", "Export", "To Do"), "task-8.md")).toEqual(["Export"]);
});

test("a Policy file with CR line ends or no-break spaces reads as a clean one, or names them", () => {
  const clean = "review:\n  max_attempts: 5\nchecks:\n  - name: test\n    run: make\n";
  const parse = (text) => parseYaml(PolicyChange, "policy.yaml", text, "");
  for (const text of [clean.replaceAll("\n", "\r"), clean.replaceAll(" ", "\u00a0")])
    expect(parse(text)).toEqual(parse(clean));
  expect(() => parse("review: {max_attempts:\u00a05}")).toThrow("no-break space");
});
