import type { RunFindings } from "../../protocol/nouns/board.ts";
import { dim, indented, type Text } from "../../terminal/text.ts";
import { relativeTime } from "./state.ts";

export function findingsLines(runs: readonly RunFindings[]): Text[] {
  const labelled = (label: string, texts: string[]): Text[] => texts.flatMap((text) => indented(`${label}: ${text}`));
  return runs.flatMap((run) => [
    "",
    dim(`findings by ${run.from} on ${run.task}, ${relativeTime(run.at)}`),
    ...run.findings.flatMap(({ place, text, evidence, patch }) => [
      ...indented(`${place}: ${text}`),
      ...indented(`Evidence: ${evidence}${patch ? `\nRepair:\n${patch}` : ""}`).map((line) => ["  ", line]),
    ]),
    ...labelled("Assumed", run.assumptions),
    ...labelled("Did otherwise", run.deviations),
    ...labelled("Left open", run.open_questions),
  ]);
}
