import { conflict, malformed, quote } from "../protocol/refusal.ts";
import { Lines } from "./lines.ts";
import {
  axesOf,
  type Correction,
  copiesIn,
  type Destination,
  destinationsOf,
  type Rule,
  readRule,
  rulePath,
  ruleText,
  searchCopies,
  skillPath,
  statement,
} from "./rules.ts";
import { absentText, SLOTS_FILE, type Workspace } from "./slots.ts";

export interface Captured {
  copies: { file: string; line: number }[];
  /** The files that this run changed. */
  written: string[];
  /** What was left out, and why. */
  skipped: string[];
}

function chooseAxis(workspace: Workspace, given: string | undefined, skipped: string[]): string | undefined {
  const names = [...axesOf(workspace).keys()];
  if (given === undefined ? names.length === 1 : names.includes(given)) return given ?? names[0];
  if (given === undefined ? names.length === 0 : Object.hasOwn(workspace.slots.axes, given)) {
    skipped.push(absentText(given === undefined ? "axes" : `axes.${given}`, "no axis document has the rule"));
    return given;
  }
  throw malformed(
    "wrong_usage",
    given === undefined ? "A rule goes in exactly one axis document." : `There is no axis ${quote(given)}.`,
    names.length > 0 ? `Give --axis with one of: ${names.join(", ")}.` : `Add it under axes in ${SLOTS_FILE}.`,
  );
}

function chooseSkill({ tree, slots }: Workspace, given: Correction, skipped: string[]): string | undefined {
  if (slots.provider === undefined) {
    skipped.push(absentText("provider", "there is no rule file, and no skill has a check"));
    return undefined;
  }
  const name = given.skill ?? given.subject;
  const path = skillPath(slots.provider, name);
  if (tree.has(path)) return name;
  if (given.skill ?? given.check) skipped.push(`${path} does not exist, so no skill has a check.`);
  return undefined;
}

function checkMayReplace(path: string, earlier: Rule, rule: Rule, replace: boolean): void {
  if (earlier.locked && statement(earlier) !== statement(rule))
    throw conflict(
      "rule_locked",
      `The rule in ${path} is LOCKED.`,
      "Only its operator changes it, by deleting that file and capturing the rule again.",
    );
  if (!replace)
    throw conflict(
      "rule_exists",
      `${path} says something else.`,
      "Give another subject, or --replace to overwrite it.",
    );
}

function place(lines: Lines, destination: Destination): void {
  const { line, mark } = destination;
  const found = copiesIn(lines, destination);
  const own = line === undefined ? undefined : found.shift();
  for (const index of found.reverse()) lines.replace(index, 1, []);
  if (line === undefined) return;
  const kind = mark.slice(0, mark.indexOf(":"));
  const last = lines.find((text) => text.includes(kind)).at(-1);
  if (own !== undefined) lines.replace(own, 1, [line]);
  else if (last !== undefined) lines.insertAfter(last, [line]);
  else lines.add([line]);
}

/**
 * Writes a rule to each of its files, then reads them again to confirm it. The caller must hold the checkout's lock.
 */
export function writeRule(workspace: Workspace, given: Correction, replace: boolean): Captured {
  const { tree, slots } = workspace;
  const skipped: string[] = [];
  const rule = {
    ...given,
    axis: chooseAxis(workspace, given.axis, skipped),
    skill: chooseSkill(workspace, given, skipped),
  };
  const file = slots.provider && rulePath(slots.provider, rule.subject);
  const text = ruleText(rule);
  const destinations = destinationsOf(workspace, rule);
  const isNew = file !== undefined && tree.text(file) !== text;
  if (isNew && tree.has(file)) {
    const earlier = readRule(workspace, file);
    checkMayReplace(file, earlier, rule, replace);
    const left = destinationsOf(workspace, earlier).filter(
      ({ path }) => !destinations.some((kept) => kept.path === path),
    );
    destinations.push(...left.map((destination) => ({ ...destination, line: undefined })));
  }
  // A file that can't be edited is refused before any is written.
  for (const { path } of destinations) Lines.of(tree, path);

  const written: string[] = [];
  const edit = (path: string, change: (lines: Lines) => void): void => {
    const lines = Lines.of(tree, path);
    change(lines);
    if (lines.bytes.length + Number(tree.has(path)) > 0 && tree.write(path, lines.bytes)) written.push(path);
  };
  // The rule file is written first and old copies are removed last, so that running again completes an interrupted run.
  if (isNew) edit(file, (lines) => lines.replace(0, lines.texts.length, text.slice(0, -1).split("\n")));
  destinations.sort((a, b) => Number(a.line === undefined) - Number(b.line === undefined));
  for (const destination of destinations) edit(destination.path, (lines) => place(lines, destination));

  const { copies, faults } = searchCopies(workspace, file ? readRule(workspace, file) : rule, file ?? SLOTS_FILE);
  const [fault] = faults;
  if (fault) throw conflict("rule_unconfirmed", `${fault.file}, line ${fault.line}: ${fault.message}`, "Run it again.");
  return { copies: [...(file ? [{ file, line: 1 }] : []), ...copies], written, skipped };
}
