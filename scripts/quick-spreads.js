import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { parse } from "acorn";
import { simple } from "acorn-walk";
import { transform } from "esbuild";

const setsPrototype = ({ key }) => (key?.name ?? key?.value) === "__proto__";

/**
 * Speeds up object literals that start with a spread. In Node 20, each `{ ...a, b }` gets a new hidden class, which is
 * slow to create and slows every function that reads the object. Putting `__proto__: Object.prototype` first avoids
 * that and leaves the value the same. docs/performance.md has the measurement.
 */
export function withQuickSpreads(code) {
  const starts = [];
  simple(parse(code, { ecmaVersion: "latest", sourceType: "module" }), {
    ObjectExpression({ properties }) {
      const [first, second] = properties;
      if (second && first.type === "SpreadElement" && !properties.some(setsPrototype)) starts.push(first.start);
    },
  });
  const cuts = [0, ...starts.sort((a, b) => a - b)];
  return cuts.map((start, index) => code.slice(start, cuts[index + 1])).join("__proto__: Object.prototype, ");
}

/** An esbuild plugin that applies `withQuickSpreads` to zz's own TypeScript. Dependencies are bundled unchanged. */
export const quickSpreads = {
  name: "quick-spreads",
  async setup(plugin) {
    const sourceFolder = `${resolve("src")}/`;
    const tsconfigRaw = await readFile("tsconfig.json", "utf8");
    plugin.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      if (!path.startsWith(sourceFolder)) return undefined;
      const source = await readFile(path, "utf8");
      if (!source.includes("...")) return undefined;
      // Acorn reads only JavaScript, so the types are removed first.
      const { code } = await transform(source, { loader: "ts", sourcefile: path, tsconfigRaw });
      return { contents: withQuickSpreads(code), loader: "js" };
    });
  },
};
