import { Document, parseDocument, stringify } from "yaml";
import { type Policy, PolicyChange } from "../../protocol/nouns/policy.ts";
import { parse, tryParse } from "../../protocol/parse.ts";
import { malformed, quote } from "../../protocol/refusal.ts";
import { wrongUsage } from "../failure.ts";
import { readYaml } from "../yaml-file.ts";

const KEYS_HINT = "`zz repo policy` shows every key. Nothing was changed.";

export function policyText(policy: Policy): string {
  return stringify(policy, { lineWidth: 0 }).trimEnd();
}

/**
 * A key that accepts a string gets the value as typed, because parsing a shell command as YAML would often change it.
 */
function assignedValue(key: string, text: string): unknown {
  const alone = (value: unknown): unknown => key.split(".").reduceRight((inner, name) => ({ [name]: inner }), value);
  if (text !== "null" && "value" in tryParse(PolicyChange, alone(text), "The Policy")) return text;
  const document = parseDocument(text, { prettyErrors: false });
  const [error] = document.errors;
  if (error) throw malformed("invalid_yaml", `The value of ${key} is not YAML: ${error.message}.`, "Put it in quotes.");
  parse(PolicyChange, alone(document.toJS()), "The Policy", KEYS_HINT);
  return document.toJS();
}

export function changeFromAssignments(assignments: readonly string[]): PolicyChange {
  const change = new Document({});
  for (const assignment of assignments) {
    const [, key, text] = /^(\w+(?:\.\w+)?)=(.*)$/s.exec(assignment) ?? [];
    if (key === undefined || text === undefined)
      throw wrongUsage(
        `${quote(assignment)} is not KEY=VALUE.`,
        "For example: zz repo policy set review.max_attempts=5",
      );
    change.setIn(key.split("."), change.createNode(assignedValue(key, text)));
  }
  return parse(PolicyChange, change.toJS(), "The Policy", KEYS_HINT);
}

export function changeFromFile(file: string): Promise<PolicyChange> {
  return readYaml(file, PolicyChange, "the Policy", KEYS_HINT);
}
