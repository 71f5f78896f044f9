import type { Proposal } from "../nouns/changeset.ts";
import type { OpenIncident } from "../nouns/revert.ts";
import { quote } from "../refusal.ts";
import { counted, some } from "../text.ts";
import { shortCommit } from "./plain.ts";

const PATHS_NAMED = 20;

function rollName({ agent, lane }: Pick<OpenIncident, "agent" | "lane">): string {
  return `ROLL of ${agent ?? `the Lane ${lane}`}`;
}

export function incidentText(incident: OpenIncident): string {
  return `The ${rollName(incident)} has left ${counted(incident.left, "landing")} on the branch`;
}

/** Tells a reviewer that a Changeset takes the place of a revert. Empty unless it is a revision of one. */
export function revisedRevertLines({ reverts }: Pick<Proposal, "reverts">): string[] {
  if (!reverts?.leaves) return [];
  const ordered = reverts.incident ? `, which the ${rollName(reverts.incident)} ordered` : "";
  return [
    `This resolves the revert of ${shortCommit(reverts.commit)}${ordered}. Once it lands, that commit counts as undone.`,
  ];
}

/** Warns that a revision of a revert leaves some of the reverted change in place. Empty if it leaves none. */
export function leftoverLines({ reverts }: Pick<Proposal, "reverts">): string[] {
  if (!reverts?.leaves?.length) return [];
  const change = `the ${reverts.incident ? "rolled" : "reverted"} change`;
  return [`It leaves some of ${change} in ${some(reverts.leaves.map(quote), PATHS_NAMED)}.`];
}
