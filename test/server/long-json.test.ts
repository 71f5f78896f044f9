import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { stringifyInPieces, withListsDigested } from "../../src/engine/runtime/long-json.ts";
import { parseInPieces } from "../../src/hosts/http/parse-in-pieces.ts";

const outcomeOf = async (parse) => {
  try {
    return { value: await parse() };
  } catch (error) {
    return { error: error.message };
  }
};

test("text parsed in pieces gives what JSON.parse does, whichever character is dropped or doubled", async () => {
  const text = String.raw`{"a":[1, "],\"[,",{"b":[2,3,4]},[5,6],"\\",null],"c":{"d":[7,8,9]},"__proto__":[1,2,3,4],"a2":[]}`;
  const texts = [
    text,
    '{[1,2,3,4,5]:1,"b":2}',
    '{"a":[1,2,3,4,5,],"b":2}',
    '{"a":[1,2,3,4,5},"b":2}',
    "[[1,2,3,4,5,6]]",
  ];
  for (let at = 0; at < text.length; at++)
    texts.push(text.slice(0, at) + text.slice(at + 1), text.slice(0, at + 1) + text.slice(at));
  for (const each of texts)
    expect(await outcomeOf(() => parseInPieces(each, 2)), each).toEqual(await outcomeOf(() => JSON.parse(each)));
});

test("a long list is written as JSON.stringify writes it, and its digests tell it from another", async () => {
  const items = Array.from({ length: 4_001 }, (_, at) => (at % 7 ? { at } : undefined));
  const value = { first: "x", items, absent: undefined, few: [1] };
  expect(await stringifyInPieces(value)).toBe(JSON.stringify(value));
  const digested = (input) => withListsDigested(input, (text) => hash("sha256", text, "buffer"));
  expect(await digested(value)).toEqual(await digested(structuredClone(value)));
  expect(await digested(value)).not.toEqual(await digested({ ...value, items: items.with(4_000, 1) }));
});
