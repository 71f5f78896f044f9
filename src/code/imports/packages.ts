import { folderKey, folderOf, type Import, type Snapshot } from "../facts.ts";
import { child, field, parts } from "../languages/rules.ts";
import { capitalised, type Dialect, filesIn, filesNamedFor, withBody } from "./dialect.ts";

/** The same folder, and every file that is named after a type which the code mentions. */
const neighboursWith =
  (extension: string) =>
  async (files: Snapshot, from: string, words: ReadonlySet<string>): Promise<string[]> => [
    ...(await filesIn(files, folderOf(from), extension)),
    ...(await filesNamedFor(files, capitalised(words), extension)),
  ];

export const java: Dialect = {
  imports(node) {
    if (node.type !== "import_declaration") return undefined;
    const module = child(node, "scoped_identifier", "identifier")?.text ?? "";
    const names = module.split(".");
    const chain = capitalised(names).slice(0, 1);
    if (child(node, "asterisk")) return [{ kind: "open", module, chain }];
    return [{ kind: "named", module, chain, as: names.at(-1) }];
  },
  importTypes: [],
  resolve: async (files, _from, _module, chain) => ({ files: await filesNamedFor(files, chain.slice(0, 1), ".java") }),
  neighbours: neighboursWith(".java"),
};

const NAMESPACE = "namespace_declaration";

export const csharp: Dialect = {
  imports(node): Import[] | undefined {
    if (node.type !== "using_directive") return undefined;
    const [module, as] = [parts(node).at(-1)?.text ?? "", field(node, "name")?.text];
    const chain = module.split(".").slice(-1);
    if (as !== undefined) return [{ kind: "named", module, chain, as }];
    return [{ kind: "open", module, chain: node.children.some(({ type }) => type === "static") ? chain : [] }];
  },
  importTypes: [],
  inside: (node) => (node.type === NAMESPACE ? withBody(node) : undefined),
  naming(node, names) {
    // An extension method is called without naming its class.
    const methods = node.descendantsOfType("method_declaration");
    const extensions = methods.filter((one) => /^\(\s*this\b/.test(field(one, "parameters")?.text ?? ""));
    return { handles: [...names, ...extensions.flatMap((one) => field(one, "name")?.text ?? [])] };
  },
  async resolve(files, _from, module, chain) {
    if (chain.length > 0) return { files: await filesNamedFor(files, chain, ".cs") };
    return { files: (await files.named(folderKey(module))).filter((path) => path.endsWith(".cs")) };
  },
  neighbours: neighboursWith(".cs"),
};
