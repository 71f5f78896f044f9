import type { Reading } from "../globs.ts";
import type { PolicyChange } from "../nouns/policy.ts";
import type { Tripwire } from "../nouns/tripwire.ts";
import type { Output } from "../operations/registry.ts";
import { quote } from "../refusal.ts";
import { counted, some } from "../text.ts";

/** The patterns of one setting, as `paths_match` takes them. */
export interface Patterns {
  patterns: string[];
  as: Reading;
}

export function patternsOfPolicy({ escalation = [], checks = [] }: PolicyChange): Patterns[] {
  return [
    ...escalation.map(({ scope }): Patterns => ({ patterns: [scope], as: "guard" })),
    ...checks.flatMap(({ paths }): Patterns[] => (paths ? [{ patterns: paths, as: "check" }] : [])),
  ];
}

export function patternsOfTripwires(tripwires: readonly Tripwire[]): Patterns[] {
  return tripwires.flatMap(({ when: { path_touched } }): Patterns[] =>
    path_touched === undefined ? [] : [{ patterns: [path_touched], as: "guard" }],
  );
}

export function matchesText(patterns: readonly string[], found: Output<"paths_match">): string {
  const { files, matched, examples, unmatched } = found;
  const subject = `${some(patterns, 5)} ${patterns.length === 1 ? "matches" : "match"}`;
  if (matched === 0) return `${subject} no file yet.`;
  const shown = `${matched > examples.length ? ", such as" : ":"} ${examples.map(quote).join(", ")}`;
  const idle = unmatched.length > 0 ? ` Nothing matches ${some(unmatched, 5)} yet.` : "";
  return `${subject} ${matched} of ${counted(files, "file")}${shown}.${idle}`;
}
