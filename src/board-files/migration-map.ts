import { lexer } from "marked";
import { isNode, parseDocument } from "yaml";
import * as z from "zod";
import { type Checkout, commitOf } from "../checkout/checkout.ts";
import { quote } from "../protocol/refusal.ts";
import { parseYaml } from "../protocol/yaml-text.ts";
import { decodeText } from "../text-files/decode.ts";
import type { Fault } from "./faults.ts";
import { plainSpaces, type Tree } from "./tree.ts";

const MAP_SUFFIX = ".zz-map.yaml";
/** The name of the block that holds any text before a document's first heading. */
const TOP = "(top)";

const Path = z
  .string()
  .trim()
  .regex(/^\P{Cc}*$/u, "must be one line");

const MigrationMap = z.strictObject({
  source: Path.min(1),
  commit: z
    .string()
    .regex(/^\w[\w./~^-]*$/, "must be a commit's id, or a tag")
    .optional(),
  blocks: z.array(
    z.strictObject({
      block: z.preprocess((name) => (typeof name === "number" ? String(name) : name), z.string()),
      to: Path.nullish(),
      reason: z.string().trim().nullish(),
    }),
  ),
});

interface Block {
  title: string;
  line: number;
}

const newlinesIn = (text: string): number => text.split("\n").length - 1;

/** Headings are compared by their letters and digits, so that a link's anchor names one too. */
const keyOf = (title: string): string =>
  title
    .normalize("NFKC")
    .replace(/[^\p{L}\p{N}]/gu, "")
    .toLowerCase() || title;

function blocksOf(markdown: string): Block[] {
  const text = markdown.replace(/^---\n(?:[^\n]*\n)*?---\n/, (front) => "\n".repeat(newlinesIn(front)));
  const blocks: Block[] = [];
  let offset = 0;
  for (const token of lexer(text)) {
    const start = Math.max(text.indexOf(token.raw, offset), offset);
    const isText = token.type !== "space" && blocks.length === 0;
    if (token.type === "heading" || isText)
      blocks.push({ title: token.type === "heading" ? token.text : TOP, line: newlinesIn(text.slice(0, start)) + 1 });
    offset = start + token.raw.length;
  }
  return blocks;
}

function whyUnresolved(tree: Tree, to: string): string | undefined {
  const [, path = "", heading] = /^(?:file:)?([^#]*)(?:#(.*))?$/s.exec(to.replaceAll("\\", "/")) ?? [];
  const problem = tree.problem(path) ?? (tree.isFile(path) ? undefined : "is not a file");
  if (problem) return `${quote(path)} ${problem}`;
  if (!heading || blocksOf(tree.text(path) ?? "").some(({ title }) => keyOf(title) === keyOf(heading)))
    return undefined;
  return `${path} has no heading ${quote(heading)}`;
}

async function sourceText(checkout: Checkout, tree: Tree, path: string, at?: string): Promise<string | undefined> {
  if (at === undefined) return tree.text(path);
  const commit = await commitOf(checkout, at);
  const shown = commit && (await checkout.run(["cat-file", "blob", `${commit}:${path}`], { allow: [128] }));
  return shown && shown.code === 0 ? decodeText(shown.stdout).replace(/\r\n?/g, "\n") : undefined;
}

/** Lists the migration maps that git tracks, and the untracked ones that it does not ignore. */
export async function findMaps(checkout: Checkout, tree: Tree): Promise<string[]> {
  const listed = await checkout.text([
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
    `*${MAP_SUFFIX}`,
  ]);
  return [...new Set(listed.split("\0"))]
    .filter((path) => path !== "" && (tree.problem(path) || tree.has(path)))
    .sort();
}

export async function mapFaults(checkout: Checkout, tree: Tree, file: string): Promise<Fault[]> {
  const text = plainSpaces(tree.text(file) ?? "");
  const hint = "A map has source and blocks. Each of those has block, and to or reason.";
  const { source: given, commit, blocks } = parseYaml(MigrationMap, file, text, hint);
  const document = parseDocument(text);
  const fault = (path: (string | number)[], message: string): Fault => {
    const node = document.getIn(path, true);
    return { file, line: newlinesIn(text.slice(0, isNode(node) ? node.range?.[0] : 0)) + 1, message };
  };
  const source = given.replaceAll("\\", "/");
  const original = await sourceText(checkout, tree, source, commit);
  if (original === undefined) return [fault(["source"], `${source} does not exist${commit ? ` at ${commit}` : ""}.`)];

  const unmapped = blocksOf(original);
  const faults: Fault[] = [];
  for (const [index, { block, to, reason }] of blocks.entries()) {
    const fail = (cause: string): number =>
      faults.push(fault(["blocks", index], `The block ${quote(block)} ${cause}.`));
    const at = unmapped.findIndex(({ title }) => keyOf(title) === keyOf(block));
    if (at < 0) fail(`is not in ${source}, or is listed too often`);
    else unmapped.splice(at, 1);
    const why = to ? whyUnresolved(tree, to) : "it has no `to`";
    if (why && !reason) fail(`has neither a resolving destination nor a reason: ${why}`);
  }
  for (const { title, line } of unmapped)
    faults.push(fault(["blocks"], `The block ${quote(title)} (${source}:${line}) is not in the map.`));
  return faults;
}
