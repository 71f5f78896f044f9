import fc from "fast-check";
import { expect, test } from "vitest";
import { PurgedText } from "../../src/maintenance/purge/text.ts";

const BODY = [
  "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSj/AgEAAoIBAQC7+",
  "VJTUt9Us8cKjMzEfYyjiWA4R4M2bS1GB4t7NXp98C3SC6dVMvDui",
];
const PEM = ["-----BEGIN KEY-----", ...BODY, "dA==", "-----END KEY-----"].join("\n");

test.each([
  ["as it is", 'pä$$"wörd\\(1)', 'a pä$$"wörd\\(1) b', "a (purged) b"],
  ["in JSON", 'pass"wo\\rd/1', JSON.stringify(JSON.stringify('pass"wo\\rd/1')), String.raw`"\"(purged)\""`],
  ["in YAML", "it's a long secret", "'it''s a long\n  secret'", "'(purged)'"],
  ["with other line ends and an indent", PEM, `key: ${PEM.replaceAll("\n", "\r\n  ")}!`, "key: (purged)!"],
  ["in a diff", PEM, `+${PEM.replaceAll("\n", "\n+")}`, "+(purged)"],
  ["on one line", PEM, `KEY="${PEM.replaceAll("\n", "\\n")}"`, 'KEY="(purged)"'],
  ["one long line at a time", PEM, `-----BEGIN KEY----- ${BODY[1]} dA==`, "-----BEGIN KEY----- (purged) dA=="],
  ["cut short in a title", "correct-horse-battery", "Use correct-horse-b…", "Use (purged)…"],
  ["but not a short piece", "correct-horse-battery", "Use correct…", "Use correct…"],
  ["but not another with its start", "correct-horse-battery", "correct-horse-staple", "correct-horse-staple"],
])("a text is found %s", (_, text, given, expected) => {
  const purged = new PurgedText(`${text}\n`);
  expect([purged.erase(given), purged.eraseBytes(Buffer.from(given)).toString()]).toEqual([expected, expected]);
  if (given !== expected) expect(purged.mayBeInJson(JSON.stringify({ given }))).toBe(true);
});

test("a piece at either end of a long output that was cut is found", () => {
  const middle = " ".repeat(1_000);
  expect(new PurgedText("correct-horse-battery").erase(`t-horse-battery${middle}correct-horse-b`)).toBe(
    `(purged)${middle}(purged)`,
  );
});

test("the longest text is found, whatever it is made of, and across the windows of a large file", () => {
  for (const unit of ["a b", "\"'/", "語x", "a\nb", "\\."]) {
    const text = `<${unit.repeat(8_000).slice(0, 7_998)}>`;
    const file = Buffer.concat([Buffer.alloc(16 * 1024 * 1024 - 5), Buffer.from(`${text}!`)]);
    expect(new PurgedText(text).eraseBytes(file).subarray(-10).toString()).toBe("\0(purged)!");
  }
});

test("however a stream is cut into pieces, they join up to what erasing the whole gives", () => {
  const text = "top-secret";
  const stream = fc.array(fc.constantFrom(text, "top-", "x", "\n")).map((parts) => parts.join(""));
  const property = fc.property(stream, fc.array(fc.nat(60)), (whole, cuts) => {
    const ends = [0, ...cuts.sort((a, b) => a - b), Infinity];
    const pieces = ends.slice(1).map((end, index) => whole.slice(ends[index], end));
    expect(new PurgedText(text).eraseAcross(pieces).join("")).toBe(whole.replaceAll(text, "(purged)"));
  });
  fc.assert(property, { seed: 1 });
});
