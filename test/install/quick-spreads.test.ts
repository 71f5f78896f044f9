import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { withQuickSpreads } from "../../scripts/quick-spreads.js";

test.each([
  "({ ...a, c: 3 })",
  "({ ...a, ...{ ...a, b: { ...null, d: 4 } } })",
  "({ ...a, __proto__: null })",
  "({ ...a, '__proto__': a })",
  `({ ...JSON.parse('{"__proto__": {"admin": true}}'), c: 3 })`,
  "(({ ...rest }) => rest)(a)",
  "({ text: '{ ...a, é }', ...a })",
])("the build leaves the value of %s as it was", (code) => {
  const [before, after] = [code, withQuickSpreads(code)].map((text) => new Function("a", `return ${text}`)({ b: 2 }));
  expect(Object.entries(after)).toEqual(Object.entries(before));
  expect(Object.getPrototypeOf(after)).toEqual(Object.getPrototypeOf(before));
});

test("objects that one spread makes share a hidden class", () => {
  const made = withQuickSpreads("const made = Array.from({ length: 100 }, (_, b) => ({ ...{ a: 1 }, b }));");
  const script = `${made} console.log(%HaveSameMap(made[98], made[99]))`;
  expect(String(execFileSync(process.execPath, ["--allow-natives-syntax", "-e", script]))).toContain("true");
});
