import { posix } from "node:path";
import { stringify } from "yaml";
import * as z from "zod";
import { nonEmptyText } from "../protocol/nouns/board.ts";
import type { Fault } from "./faults.ts";
import { Lines } from "./lines.ts";
import { markdownLine } from "./rendered-files.ts";
import { frontMatter } from "./roles.ts";
import { SLOTS_FILE, type Workspace } from "./slots.ts";

const SUFFIX = ".rule.md";

const FileName = z
  .string()
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,59}$/u,
    "must be up to 60 letters, digits and dashes, such as no-force-push",
  );

const sentence = nonEmptyText(500).transform((text) => text.replace(/\s+/g, " "));

/** The front matter of a rule file, from which each copy is made. */
const RuleHead = z.object({
  rule: sentence,
  locked: z.boolean().default(false),
  axis: z.string().optional(),
  skill: FileName.optional(),
  check: sentence.optional(),
});
export type Rule = z.output<typeof RuleHead> & { subject: string };

export const Correction = RuleHead.extend({
  subject: FileName,
  why: nonEmptyText(1_000),
  how: nonEmptyText(1_000),
  said: nonEmptyText(1_000).optional(),
});
export type Correction = z.output<typeof Correction>;

export const rulePath = (provider: string, subject: string): string => `.${provider}/rules/${subject}${SUFFIX}`;
export const skillPath = (provider: string, name: string): string => `.${provider}/skills/${name}/SKILL.md`;

export function statement({ rule, locked }: Rule): string {
  return locked ? `LOCKED: ${rule}` : rule;
}

export function ruleText(correction: Correction): string {
  const { subject, rule, locked, axis, skill, check, why, how, said } = correction;
  const sections = {
    Rule: statement(correction),
    Why: why,
    "How to apply it": how,
    "The operator's words": said?.replace(/^/gm, "> "),
  };
  const body = Object.entries(sections).flatMap(([title, text]) => (text ? [`## ${title}\n\n${text}`] : []));
  const head = stringify({ rule, locked, axis, skill, check }, { lineWidth: 0 });
  return `---\n${head}---\n\n# ${subject}\n\n${body.join("\n\n")}\n`.replace(/\r\n?/g, "\n").replaceAll("\0", "\ufffd");
}

export function ruleFiles({ tree, slots: { provider } }: Workspace): string[] {
  if (provider === undefined) return [];
  const folder = `.${provider}/rules`;
  return tree.list(folder).flatMap((name) => (name.endsWith(SUFFIX) ? [`${folder}/${name}`] : []));
}

export function readRule({ tree }: Workspace, path: string): Rule {
  const hint = "The front matter has rule, and may have locked, axis, skill and check.";
  return { subject: posix.basename(path, SUFFIX), ...frontMatter(RuleHead, path, tree.text(path) ?? "", hint) };
}

/** A file that may hold a copy of a rule, and the line that it should hold, if any. */
export interface Destination {
  path: string;
  /** The comment at the end of the rule's line, by which the line is found. */
  mark: string;
  line: string | undefined;
}

export function axesOf({ slots }: Workspace): Map<string, string> {
  return new Map(Object.entries(slots.axes).flatMap(([name, path]) => (path === undefined ? [] : [[name, path]])));
}

/** Every axis document, and the rule's skill if that exists. */
export function destinationsOf(workspace: Workspace, rule: Rule): Destination[] {
  const { tree, slots } = workspace;
  const axes = axesOf(workspace);
  const own = axes.get(rule.axis ?? "");
  const mark = `<!-- zz rule: ${rule.subject} -->`;
  const line = `- ${markdownLine(statement(rule))} ${mark}`;
  // Two axes may share a document.
  const documents = new Map([...axes.values()].map((path) => [tree.real(path), path]));
  const destinations: Destination[] = [...documents].map(([real, path]) => ({
    path,
    mark,
    line: own !== undefined && real === tree.real(own) ? line : undefined,
  }));
  const skill = slots.provider && rule.skill && skillPath(slots.provider, rule.skill);
  if (!skill || !tree.has(skill)) return destinations;
  const checkMark = `<!-- zz check: ${rule.subject} -->`;
  const check = markdownLine(statement({ ...rule, rule: rule.check ?? rule.rule }));
  return [...destinations, { path: skill, mark: checkMark, line: `- [ ] ${check} ${checkMark}` }];
}

export function copiesIn(lines: Lines, { mark }: Destination): number[] {
  return lines.find((text) => text.trimEnd().endsWith(mark));
}

/** Searches the files for a rule's copies. `file` is where to report one that is missing. */
export function searchCopies(
  workspace: Workspace,
  rule: Rule,
  file: string,
): { copies: Omit<Fault, "message">[]; faults: Fault[] } {
  const copies: Omit<Fault, "message">[] = [];
  const faults: Fault[] = [];
  const name = `The rule ${rule.subject}`;
  if (axesOf(workspace).size > 0 && !Object.hasOwn(workspace.slots.axes, rule.axis ?? ""))
    faults.push({ file, line: 1, message: `${name} names no axis that ${SLOTS_FILE} has.` });
  for (const destination of destinationsOf(workspace, rule)) {
    const { path, line: wanted } = destination;
    const lines = Lines.of(workspace.tree, path);
    const { texts } = lines;
    const found = copiesIn(lines, destination);
    if (wanted !== undefined && found.length === 0)
      faults.push({ file: path, line: Math.max(texts.length, 1), message: `${name} (${file}) is missing here.` });
    for (const index of found) {
      const place = { file: path, line: index + 1 };
      if (wanted === undefined) faults.push({ ...place, message: `${name} belongs to another axis.` });
      else if (index !== found[0]) faults.push({ ...place, message: `${name} is repeated.` });
      else if (texts[index]?.trim() !== wanted) faults.push({ ...place, message: `${name} differs from ${file}.` });
      else copies.push(place);
    }
  }
  return { copies, faults };
}
