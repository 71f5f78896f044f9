import fc from "fast-check";
import { expect, test } from "vitest";
import { lineFollower } from "../../src/engine/core/repo/follow-line.ts";
import { bestLines } from "../../src/engine/search/best-lines.ts";
import { conflict, forbidden, malformed } from "../../src/protocol/refusal.ts";
import { incidentStart } from "../../src/protocol/since.ts";
import { changeText } from "../../src/protocol/words/settings.ts";
import { screenWords } from "../../web/ui/screen-words.ts";

test.each([
  ["a.b(c)", "axb(c)\na.b(c)\n", [2, 2], true],
  ["Word", "word\nWord\n", [2, 2], true],
  ["no key was set", 'x\r\n"No key "\r\nf"was\\n" +\r\n"set."\r\ny', [2, 4], true],
  ["key secret missing", "a key\nthe secret key\n", [2, 2], false],
])("the best lines for %j", (query, text, lines, exact) => {
  expect(bestLines(text, query)).toMatchObject({ lines, exact });
});

test("a snippet of a very long line has the match, and a text with none of the words has no lines", () => {
  const { snippet } = bestLines(`${"x ".repeat(50_000)}needle${" y".repeat(50_000)}`, "needle");
  expect([snippet.includes("needle"), snippet.length]).toEqual([true, 240]);
  expect([bestLines("hay", "needle"), bestLines("hay", " ")]).toEqual([undefined, undefined]);
});

test("a line is followed to its own text if it is kept, and otherwise to a line that exists", () => {
  const edits = fc.array(fc.constantFrom("keep", "drop", "replace", "add"), { minLength: 1, maxLength: 30 });
  const property = fc.property(edits, (edits) => {
    const before = edits.map((_, at) => `old ${at}`);
    const after = [
      ...edits.flatMap(
        (edit, at) => ({ keep: [before[at]], drop: [], replace: [`new ${at}`], add: [`new ${at}`, before[at]] })[edit],
      ),
      "end",
    ];
    const follow = lineFollower(`${before.join("\n")}\n`, `${after.join("\n")}\n`);
    for (const [at, text] of before.entries()) {
      const { line, isChanged } = follow(at + 1);
      expect(isChanged).toBe(!after.includes(text));
      expect(after[line - 1]).toEqual(isChanged ? expect.any(String) : text);
    }
  });
  fc.assert(property, { seed: 23 });
  expect(lineFollower("a\nb\nc\nd\n", "new\na\nB\nC\nd\n")(3)).toEqual({ line: 4, isChanged: true });
});

test("an incident starts at an age, a local date or time, or a commit", () => {
  const nowMs = Date.parse("2026-12-29T12:00:00Z");
  const start = (typed) => incidentStart(typed, nowMs);
  expect(["1w", "1.5h", "123d"].map(start)).toEqual([
    "2026-12-22T12:00:00.000Z",
    "2026-12-29T10:30:00.000Z",
    "2026-08-28T12:00:00.000Z",
  ]);
  expect(["2026-12-29", "2026-12-29 14:05"].map(start)).toEqual([
    new Date(2026, 11, 29).toJSON(),
    new Date(2026, 11, 29, 14, 5).toJSON(),
  ]);
  for (const typed of ["1234d", "abc123", "2026-12-29T09:00:00+01:00"]) expect(start(typed)).toBe(typed);
  for (const typed of ["yesterday", "3.1.0"]) expect(() => start(typed)).toThrow("since must be an age");
  for (const typed of ["2026-02-30", "2026-12-29 25:00"]) expect(() => start(typed)).toThrow("no such day or time");
});

test("a change of settings reads as words", () => {
  const change = {
    review: { max_attempts: 2 },
    committee: ["a@x", "b@x"],
    setup: null,
    keep: [],
    checks: [{ name: "a" }],
  };
  expect(changeText(change)).toBe(
    "set review.max_attempts to 2; set committee to a@x, b@x; clear setup; clear keep; change checks",
  );
});

test.each([
  [forbidden("other", "ask_edit needs more.", "An owner can run: zz repo grant 'a' viewer"), "This needs more.", ""],
  [
    malformed("other", "not_before must be a time.", "Give one, or use --after. Nothing was changed."),
    "The not before must be a time.",
    "Nothing was changed.",
  ],
  [
    conflict("other", "It is held: zz resume", "Wait. Or see it with `zz status`. Use task_list."),
    "It is held.",
    "Wait.",
  ],
  [conflict("other", "The host is down.", "zz goes on later."), "The host is down.", "zz goes on later."],
])("a refusal on the screen: %s", (refusal, message, hint) => {
  expect(screenWords(refusal)).toEqual({ message, hint });
});
