import fc from "fast-check";
import { expect, test } from "vitest";
import { escapeControls, jsonText } from "../../src/protocol/words/plain.ts";
import { markdownTree, textOf } from "../../web/ui/markdown-tree.ts";
import { missingFrom, UNSEEN, written } from "../support/written.ts";

const tagsOf = (pieces) => pieces.flatMap((piece) => (piece.tag ? [piece.tag, ...tagsOf(piece.children)] : []));

test("Markdown loses nothing that was written", () => {
  fc.assert(
    fc.property(written, (text) => {
      expect(missingFrom(textOf(markdownTree(text.source)), text)).toBeUndefined();
    }),
    { seed: 17, numRuns: 3_000 },
  );
});

test.each([
  ["# A\n\n**b** *c d* `e` [f](g)", "h1 p strong em code a span", "Ab *c d* e f (g)"],
  [
    "3. a\n3. b\n\n> c\n\n---\n\n```js\nd\n```",
    "ol li span div li span div blockquote p hr pre span code",
    "3. a3. bcjs\nd",
  ],
  ["- [x] a\n+ b", "ul li span div span ul li span div", "- [x] a+ b"],
  ["a | b\n-|-\nc | d", "table thead tr th th tbody tr td td", "abcd"],
  ["a | b\n-|-\nc | d | **", "p", "a | b\n-|-\nc | d | **"],
  ["# In C #", "p", "# In C #"],
])("Markdown is still laid out: %j", (source, tags, text) => {
  const tree = markdownTree(source);
  expect([tagsOf(tree).join(" "), textOf(tree)]).toEqual([tags, text]);
});

test("Markdown too deep to parse is shown as it is", () => {
  const source = `${">".repeat(20_000)} deep`;
  expect(textOf(markdownTree(source))).toBe(source);
});

test("a terminal gets every character as itself or spelled out, and JSON keeps its value", () => {
  const read = (shown) =>
    shown.replace(/\\(?:x(1b|ad)|u([\da-f]{4})|u\{(\w+)\})/g, (_, ...codes) =>
      String.fromCodePoint(Number.parseInt(codes.find(Boolean), 16)),
    );
  fc.assert(
    fc.property(written, ({ source }) => {
      const [shown, json] = [escapeControls(source), jsonText(source)];
      expect(UNSEEN.filter((character) => (shown + json).includes(character))).toEqual([]);
      expect([read(shown), JSON.parse(json)]).toEqual([source.replaceAll("\r\n", "\n"), source]);
    }),
    { seed: 17, numRuns: 300 },
  );
});

test("joiners that shape an emoji or a word are left alone, but not a run of them", () => {
  const shaped = "⚠\ufe0f 👩🏽\u200d💻 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3 می\u200cخواهم क्\u200dष";
  expect(escapeControls(shaped)).toBe(shaped);
  expect(escapeControls("⚠\ufe0f\ufe0f\u200d")).toBe("⚠\ufe0f\\ufe0f\\u200d");
});
