import type { Need, UncountedApproval, WaitsFor } from "../nouns/wait.ts";
import { quote } from "../refusal.ts";
import { counted, some } from "../text.ts";

function named(paths: readonly string[]): string {
  return some(paths.map(quote));
}

function anyOf(names: readonly string[]): string {
  return names.length > 2 ? `one of ${names.join(", ")}` : names.join(" or ");
}

/** A need as a line of its own, under "Waits for". */
function needText(need: Need): string {
  switch (need.kind) {
    case "approvals": {
      const tally = `approval: it has ${need.have} of ${need.need}${need.paths ? ` for ${named(need.paths)}` : ""}`;
      return need.requested ? `${tally}, since more review was requested` : tally;
    }
    case "person":
      if (need.rule !== undefined) return `a person, because of ${need.rule} (${named(need.paths ?? [])})`;
      return `a person${need.paths ? ` who maintains ${named(need.paths)}` : ""}, as the Policy asks`;
    case "approver":
      return `${anyOf(need.approvers)}, because of ${need.rule} (${named(need.paths)})`;
    default:
      return lackText(need);
  }
}

/** A need as the end of a sentence that starts "It still needs". */
export function lackText(need: Need): string {
  switch (need.kind) {
    case "approvals": {
      const short = counted(need.need - need.have, need.have > 0 || need.requested ? "more approval" : "approval");
      const where = need.paths ? ` for ${named(need.paths)}` : "";
      return `${short}${where}${need.requested ? ", since more review was requested" : ""}`;
    }
    case "person":
      return `a person's approval${need.paths ? `, since it touches ${named(need.paths)}` : ""}`;
    case "approver":
      return `the approval of ${anyOf(need.approvers)}, since it touches ${named(need.paths)}`;
    case "tripwire":
      return `the approval of a person who maintains the repo, since the tripwire ${need.tripwire} fired: ${need.why}`;
    case "grant":
      return `a grant that lets ${need.author} change ${named(need.paths)}`;
    case "proposal":
      return `to be proposed again without ${need.without}`;
  }
}

/** One line for each thing that a Changeset waits for. */
export function needLines({ state, waits_for }: { state: string; waits_for: WaitsFor | null }): string[] {
  if (!waits_for) return [];
  // The rules were loosened while it was in review, and only a verdict ends a review.
  if (waits_for.needs.length === 0 && state === "in_review") return ["a reviewer's verdict, and nothing else"];
  return waits_for.needs.map(needText);
}

/** What to say after an approval that was not enough. */
export function stillWaitsText(waits: WaitsFor | null): string {
  const needs = waits?.needs.map(lackText) ?? [];
  return `It needs ${needs.join("; and ") || "another approval"}.`;
}

const WHY_UNCOUNTED: Record<UncountedApproval["why"], string> = {
  stopped: "that Agent is stopped",
  no_authority: "that Agent may no longer approve here",
  other_paths: "that Agent maintains none of the paths that it changes",
  own_work: "the Policy does not let that Agent approve its own work",
};

export function uncountedText({ agent, why }: UncountedApproval): string {
  return `The approval of ${agent} no longer counts: ${WHY_UNCOUNTED[why]}.`;
}
