import { expect, test } from "vitest";
import { parseChecklist } from "../../src/backlog/checklist.ts";
import { formatChecklist } from "../../src/backlog/checklist-notes.ts";
import { readBacklog } from "../../src/backlog/read.ts";

const read = (text, name = "-") => readBacklog(Buffer.from(text), name);
const jsonl = (...records) => records.map((record) => JSON.stringify(record)).join("\n");

const TASKS = [
  { key: "api", description: "Add the café\n\nPage it", after: ["schema"], priority: 2 },
  { key: "schema", description: "Add the table", after: [] },
];
const CSV = `key,title,description,priority,after,status
api,Add the café,Page it,P0,"schema, old",open
schema,Add the table,,,,
old,Agree,,,,Done
`;

test.each([
  "# Plan\n\n```\n- [ ] no: Code\n```\n* [ ] API: Add the café (After: Schema, old; priority: 2)\n\n  Page it\n-[ ] schema: Add the table\n- [X] old: Agree\n",
  "- [ ] api: Add the café (after: schema) (priority: 2)\n\n_ Page it\n-_[_]_schema:_Add the table\n- [x] old: Agree".replaceAll(
    "_",
    "\u00a0",
  ),
  CSV,
  `Our tasks\n\n${CSV.replaceAll(",", ";").replace("key;title", "KEY; Title").replace("\nold", "\n;;;;;\n\nold")}`,
  jsonl(
    { id: "api", title: "Add the café", body: "Page it", priority: 2, depends_on: ["schema", "old"] },
    { Key: "schema", Title: "Add the table", priority: null },
    { id: "old", title: "Agree", done: true },
  ),
])("a backlog reads the same however it was saved: %#", (text) => {
  const windows = `\ufeff${text.replaceAll("\n", "\r\n")}`;
  for (const bytes of [text, windows, Buffer.from(windows, "utf16le"), Buffer.from(text, "latin1")]) {
    expect(read(bytes).tasks.map(({ formerly: _formerly, ...task }) => task)).toEqual(TASKS);
    expect(read(bytes).skipped).toMatchObject([{ key: "old" }]);
  }
});

test("Windows' own punctuation survives", () => {
  expect(read(Buffer.from("title\n\x93\x80 5\x94", "latin1")).tasks[0].description).toBe("“€ 5”");
});

test.each([
  ["key,title\na,One\n\na,Two", /line 4: the key "a" is already that of line 2/],
  ["- [ ] One (after: a) and so on", /line 1: .* must end the line/],
  ['Plan\ntitle,done\n"a\nb",no\n\nc,soon', /line 6: "soon" does not say whether it is done/],
  ["key,title\na,One, two", /line 2: the header has 2 cells, and this row has 3/],
  ['key,title\na,One\nb,"Two\nc,Three', /line 3: a quote is never closed/],
  ["title,not before\na,01/02/2027", /line 2: .* not a clear date/],
  ['{"title":"a"}\n\n{"title":', /line 3: it is not JSON/],
  ['[\n{"title":"a"},\n{"id":"b"}]', /line 3: it has neither a title/],
])("what can't be read is refused with its line: %#", (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

test("in Beads 0 is the most urgent, and blocks is a wait", () => {
  const edge = (depends_on_id, type) => ({ issue_id: "b-1", depends_on_id, type });
  const dependencies = [edge("b-2", "blocks"), edge("b-3", "blocks"), edge("b-9", "parent-child")];
  const { tasks, skipped } = read(
    jsonl(
      { id: "b-1", title: "One", design: "Plain", priority: 0, dependencies },
      { id: "b-2", title: "Two", priority: 4, status: "deferred", defer_until: "2030-01-01T01:00:00+01:00" },
      { id: "b-3", title: "Three", status: "closed" },
      { _type: "memory", key: "k", value: "v" },
    ),
  );
  expect(tasks).toEqual([
    { key: "b-1", description: "One\n\nDesign:\nPlain", priority: 2, after: ["b-2"] },
    { key: "b-2", description: "Two", priority: -2, after: [], not_before: "2030-01-01T00:00:00.000Z" },
  ]);
  expect(skipped.map(({ reason }) => reason)).toEqual(["its status is closed", "its type is memory"]);
});

test("GitHub's labels are priorities, and its bodies name waits", () => {
  const issues = [
    { number: 3, title: "C", body: "Blocked by #1 and #2", labels: [{ name: "bug" }, { name: "P0" }] },
    { number: 2, title: "B", labels: [{ name: "priority: low" }] },
    { number: 1, title: "A", state: "CLOSED" },
  ];
  expect(read(JSON.stringify(issues)).tasks).toMatchObject([
    { key: "3", priority: 2, after: ["2"] },
    { key: "2", priority: -1, after: [] },
  ]);
});

test("a checklist gives back any text", () => {
  const items = [
    "Fix: it (after: lunch)",
    "A \\(priority: x)\n    code\n\n\n- [ ] inner\n# Heading\n---",
    "B\n```\nnever closed\n\ttab",
    "[x] <!-- c\n[ ] d",
    "Last",
  ].map((description, at) => ({ key: `k${at}`, description, after: at ? ["k0"] : [], priority: -1 - at }));
  expect(parseChecklist(formatChecklist(items), "plan.md")).toEqual(items);
});
