import { ROOT_LANE } from "../names.ts";
import type { AskRecord } from "../nouns/ask.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import type { Part } from "../operations/parts.ts";
import { malformed, quote } from "../refusal.ts";
import { titleOf } from "../text.ts";
import { type ActorContext, requireRole } from "./context.ts";
import { checkOpen, targetOfLane } from "./lanes.ts";
import { post } from "./posting.ts";

export function checkMayDecompose(context: ActorContext, ask: AskRecord, lane: LaneRecord): void {
  requireRole(context, "contributor", "Decomposing a task");
  if (ask.kind !== "work") {
    throw malformed(
      "not_decomposable",
      `${ask.id} is a ${ask.kind} Ask, and only work can be split into parts.`,
      `See it with: zz ask show ${ask.id}`,
    );
  }
  checkOpen(lane);
}

/** Checks that ids are unique, and that `after` names only earlier parts. So the parts can't form a cycle. */
export function checkOrder(parts: readonly Part[]): void {
  const earlier = new Set<string>();
  for (const [index, { id, after = [] }] of parts.entries()) {
    const unknown = after.find((name) => !earlier.has(name));
    if (unknown !== undefined) {
      throw malformed(
        "unknown_part",
        `Part ${index + 1} comes after ${quote(unknown)}, which is not the id of an earlier part.`,
        "List a part before those that wait for it. Other Asks go in depends_on.",
      );
    }
    if (id === undefined) continue;
    if (earlier.has(id)) throw malformed("repeated_part", `Two parts have the id ${quote(id)}.`, "Give each its own.");
    earlier.add(id);
  }
}

/**
 * Opens the Lane for one part. It copies the parent Lane's coordinators and maintainers, so splitting a task gives the
 * splitter no new rights.
 */
export function openPartLane(
  context: ActorContext,
  id: string,
  origin: LaneRecord,
  { task, target }: AskRecord,
  part: Part,
): Draft<"LANE"> {
  const { scope, coordinators, maintainers, appointed } = origin;
  const sharesBranch = origin.review_gate === "end_of_lane" && target === targetOfLane(context, origin);
  return {
    type: "LANE",
    lane: id,
    from: context.agent,
    opened: {
      name: titleOf(part.description),
      objective: origin.id === ROOT_LANE ? "" : origin.objective,
      origin: origin.id,
      part_of: task,
      status: "active",
      target,
      ...(sharesBranch
        ? { review_gate: origin.review_gate, gathers_in: origin.gathers_in ?? origin.id }
        : { review_gate: context.policy.review.review_gate }),
      trigger: { kind: "decomposition", proposed_by: context.agent },
      scope,
      coordinators,
      maintainers,
      appointed,
    },
  };
}

/** `depends_on` holds full ids, including those of the earlier parts that this one waits for. */
export function postPart(
  context: ActorContext,
  lane: LaneRecord,
  parent: AskRecord,
  part: Part,
  depends_on: string[],
): Draft<"ASK"> {
  const { description, paths, decompose, not_before, priority = parent.priority } = part;
  const payload = {
    description,
    ...(paths && { paths }),
    ...(decompose && { decompose }),
    ...(not_before && { not_before }),
  };
  return { ...post(context, lane, { kind: "work", payload, depends_on, priority }), parent: parent.task };
}

/** How an agent gives its parts, for a brief. */
export const PARTS_FORMAT = `Write {"parts": [{"id": "schema", "description": "…"}, {"id": "api", "description": "…", "after": ["schema"]}]} to the file named by $ZZ_RESULT. Each part goes to a worker who sees its description alone, and must be able to land by itself. "after" names earlier parts that must land first.`;
