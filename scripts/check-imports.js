// Checks the rules of .dependency-cruiser.cjs, and two that it can't state: no cycle among sibling folders, and no SQL
// in the engine. It works on the current folder.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { cruise } from "dependency-cruiser";

const { forbidden, options } = createRequire(import.meta.url)("../.dependency-cruiser.cjs");

const SQL =
  /\b(SELECT\s[\s\S]*?\sFROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET|ORDER BY|WHERE \w+|AND \w+ (=|IN|IS|<|>))\s/;

/** For an import, the two sibling folders that it goes between, if it does. */
function siblingsOf(from, to) {
  const [one, other] = [from.split("/"), to.split("/")];
  const depth = one.findIndex((name, index) => name !== other[index]);
  if (depth < 0 || depth >= one.length - 1 || depth >= other.length - 1) return undefined;
  return [one, other].map((names) => names.slice(0, depth + 1).join("/"));
}

function* folderCycles(modules) {
  /** For each folder, the siblings that it imports, each with one import that shows it. */
  const edges = new Map();
  for (const { source, dependencies } of modules) {
    for (const { resolved } of dependencies) {
      const [from, to] = siblingsOf(source, resolved) ?? [];
      if (from) edges.set(from, (edges.get(from) ?? new Map()).set(to, `${source} → ${resolved}`));
    }
  }
  const done = new Set();
  function* visit(folder, way) {
    for (const [next, example] of done.has(folder) ? [] : (edges.get(folder) ?? [])) {
      const steps = [...way, { folder, example }];
      const start = steps.findIndex((step) => step.folder === next);
      if (start < 0) yield* visit(next, steps);
      else
        yield `folder-cycle: ${steps
          .slice(start)
          .map((step) => step.example)
          .join(", and ")}`;
    }
    done.add(folder);
  }
  for (const folder of edges.keys()) yield* visit(folder, []);
}

const { output } = await cruise(["src", "web"], { ...options, validate: true, ruleSet: { forbidden } });
const own = output.modules.filter(({ source }) => /^(src|web)\//.test(source));
const faults = [
  ...output.summary.violations.map(({ rule, from, to }) => `${rule.name}: ${from} → ${to}`),
  ...folderCycles(own),
  ...own
    .filter(({ source }) => /^src\/(engine|directory)\//.test(source) && SQL.test(readFileSync(source, "utf8")))
    .map(({ source }) => `sql-in-the-engine: ${source}`),
];
console.log(faults.length > 0 ? faults.join("\n") : `The imports of ${own.length} files follow the rules.`);
process.exitCode = Number(faults.length > 0);
