import { parse } from "acorn";
import { simple } from "acorn-walk";

const namesPrototype = ({ key }) => (key?.name ?? key?.value) === "__proto__";

/**
 * In Node 20, an object such as `{ ...a, b }` gets a hidden class that no other has, which is slow to make and slows all
 * code that reads it. That happens only where a spread comes first, so this puts the usual prototype before it.
 */
export function withQuickSpreads(code) {
  const starts = [];
  simple(parse(code, { ecmaVersion: "latest", sourceType: "module" }), {
    ObjectExpression({ properties }) {
      const [first, second] = properties;
      if (second && first.type === "SpreadElement" && !properties.some(namesPrototype)) starts.push(first.start);
    },
  });
  const cuts = [0, ...starts.sort((a, b) => a - b)];
  return cuts.map((start, index) => code.slice(start, cuts[index + 1])).join("__proto__: Object.prototype, ");
}
