import { expect, test } from "vitest";
import { mergeThreads, parseComments, parseThreads } from "../../src/backlog/github-threads.ts";

const PULL = {
  url: "https://github.com/o/r/pull/3",
  title: "Café",
  mergeCommit: { oid: "abc" },
  comments: [{ id: "c", body: "Later", createdAt: "2026-01-02T00:00:00Z" }],
  reviews: [{ id: "", body: "", state: "APPROVED", submittedAt: "2026-01-02T01:00:00+05:30" }],
};
const TEXT = JSON.stringify([PULL], null, 2).replaceAll("\n", "\r\n");

test.each([
  ["UTF-8 with a mark", Buffer.from(`\ufeff${TEXT}`)],
  ["UTF-16, as PowerShell writes it", Buffer.from(`\ufeff${TEXT}`, "utf16le")],
  ["Latin-1", Buffer.from(TEXT, "latin1")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16()],
])("an export in %s is read", (_, bytes) => {
  expect(parseThreads(bytes, "pull_request", "prs.json")).toMatchObject([
    { number: 3, title: "Café", commit: "abc", replies: [{ verdict: "approved" }, { body: "Later" }] },
  ]);
});

test("comments from every page of the API join their thread once, and those on code say where", () => {
  const comment = (node_id, day, more) => ({
    node_id,
    html_url: `${PULL.url}#${node_id}`,
    created_at: `2026-01-0${day}T00:00:00Z`,
    ...more,
  });
  const pages = [
    [comment("c", 2, { body: "Later" }), comment("d", 4, { body: "The 101st ]" })],
    [comment("e", 3, { body: "Why?", path: "a.js", line: null, original_line: 7 })],
  ];
  for (const text of [pages.map((page) => JSON.stringify(page)).join(""), JSON.stringify(pages, null, 2)]) {
    const threads = [...parseThreads(Buffer.from(TEXT), "pull_request", "-"), ...parseComments(Buffer.from(text), "-")];
    const [{ title, replies }, ...others] = mergeThreads(threads);
    expect([title, replies.map(({ body }) => body), others]).toEqual([
      "Café",
      ["", "Later", "a.js:7: Why?", "The 101st ]"],
      [],
    ]);
  }
});

test.each([
  ["", "is empty"],
  ["12\tOPEN\tCrash", "is not JSON"],
  ['[{"title": "Crash"}]', "neither a number nor a url in its item 1"],
  ['[{"number": 1, "comments": 2}]', "[0].comments must be an array"],
  [TEXT, "holds pull requests"],
  [Buffer.from(TEXT, "utf16le"), "UTF-16 with no byte order mark"],
])("a bad export is refused with its cause (%#)", (content, cause) => {
  expect(() => parseThreads(Buffer.from(content), "issue", "issues.json")).toThrow(cause);
});
