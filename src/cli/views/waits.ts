import type { Output } from "../../protocol/operations/registry.ts";
import { needLines, uncountedText } from "../../protocol/words/waits.ts";
import { dim, type Text, yellow } from "../../terminal/text.ts";

/** What keeps a Changeset from landing, after an empty line. */
export function waitLines(changeset: Output<"changeset_get">): Text[] {
  const lines: Text[] = [
    ...needLines(changeset).map((need) => `    ${need}`),
    ...(changeset.waits_for?.uncounted ?? []).map((approval) => yellow(`    ${uncountedText(approval)}`)),
  ];
  return lines.length > 0 ? ["", dim("Waits for"), ...lines] : [];
}
