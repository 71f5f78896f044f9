import type { Node } from "web-tree-sitter";
import { counted } from "../../protocol/text.ts";
import { child, field } from "../languages/rules.ts";
import type { Declaration } from "./declarations.ts";
import { clipped, listed } from "./prose.ts";

const TESTS_LISTED = 4;
const MAX_DEPTH = 8;
const TEST_PATH = /(^|\/)(tests?|specs?|__tests__)\/|[._-](test|spec)s?\.\w+$|(^|\/)test_[^/]*$|Tests?\.\w+$/i;
const SUITE = /^(RSpec\.|test\.)?(describe|context|suite)\b/;
const CASE = /^(it|test|specify)(\.(only|skip\w*|each|for|concurrent|serial|runIf)\b|$)/;
const TEST_NAME = /^(test|Test|Benchmark|Fuzz)(?![a-z]{2})/;
const TEST_MARK = /^\s*(@(Parameterized)?Test\b|#\[(\w+::)?test\b|\[(Fact|Theory|Test(Case|Method)?)\b)/m;
const TEST_MACRO = /^(?:TYPED_)?TEST(?:_[FP])?\(\w+, (\w+)\)/;

interface Titles {
  suites: string[];
  cases: string[];
}

/** Collects from calls such as `describe("title", () => …)` in JavaScript, and `it "title" do` in Ruby. */
function collect(block: Node | undefined, titles: Titles, depth: number): void {
  for (const statement of (depth < MAX_DEPTH && block?.namedChildren) || []) {
    const call = statement.type === "expression_statement" ? statement.firstNamedChild : statement;
    const list = field(call, "arguments");
    if (!call || !list?.firstNamedChild) {
      if (call && /^(for_in_statement|module|class)$/.test(call.type)) collect(field(call, "body"), titles, depth + 1);
      continue;
    }
    const callee = call.text.slice(0, list.startIndex - call.startIndex).trim();
    const title = list.firstNamedChild.text.replace(/^(["'`])([\s\S]*)\1$/, "$2").replace(/\\(["'`])/g, "$1");
    if (SUITE.test(callee)) {
      if (depth === 0) titles.suites.push(title);
      const inner = field(call, "block") ?? child(list, "arrow_function", "function_expression");
      collect(field(inner, "body"), titles, depth + 1);
    } else if (CASE.test(callee)) titles.cases.push(title);
  }
}

/** Summarises the tests in a test file. Returns undefined for any other file. */
export function testsIn(path: string, text: string, root: Node, declarations: Declaration[]): string | undefined {
  if (!TEST_PATH.test(path)) return undefined;
  const titles: Titles = { suites: [], cases: [] };
  collect(root, titles, 0);
  const named = declarations.flatMap(({ name, noun, call, start, end }) => {
    const own = name.slice(name.lastIndexOf(".") + 1);
    const isTest = noun === "function" && (TEST_NAME.test(own) || TEST_MARK.test(text.slice(start, end)));
    return isTest ? [own] : (TEST_MACRO.exec(call)?.[1] ?? []);
  });
  const cases = [...titles.cases.map((title) => `"${clipped(title, 70)}"`), ...named];
  if (cases.length === 0) return undefined;
  const subject = titles.suites.length > 0 ? ` of ${listed([...new Set(titles.suites)], TESTS_LISTED)}` : "";
  return `Has ${counted(cases.length, "test")}${subject}: ${listed(cases, TESTS_LISTED)}.`;
}
