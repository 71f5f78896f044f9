import type { QueueStatus } from "../../../protocol/nouns/checks.ts";
import type { Restraints } from "../../../protocol/nouns/restraints.ts";
import type { Firing } from "../../../protocol/nouns/tripwire.ts";
import { titleOf } from "../../../protocol/text.ts";
import { heldByPlace } from "../../core/changesets/held.ts";
import { heldChanges } from "../../core/queue/status.ts";
import { monthlyBudget } from "../../core/tasks/budgets.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { openIncidents } from "../reverts/progress.ts";

/**
 * Returns the newest firings that are still in force, oldest first. A firing about a Changeset ends when that Changeset
 * does.
 */
export async function liveFirings(state: RepoState, limit: number): Promise<Firing[]> {
  if (state.repo.settings.tripwires.length === 0) return [];
  const firings = await state.rows("firings").find("newestInForce", limit);
  return firings.reverse();
}

export async function restraintsOf(
  state: RepoState,
  nowMs: number,
  queue: QueueStatus,
  limit: number,
): Promise<Restraints> {
  const lanes = await state.lanes.find("paused", "oldest", limit);
  const claimed = await state.asks.find("heldClaims", limit);
  return {
    holds: [
      ...lanes.flatMap(({ id, hold }) => (hold ? [{ lane: id, ...hold }] : [])),
      ...claimed.flatMap(({ id, lane, claim }) => (claim?.hold ? [{ lane, ask: id, ...claim.hold }] : [])),
    ],
    stopped_lanes: lanes.flatMap(({ id, stop }) => (stop ? [{ lane: id, ...stop }] : [])),
    stopped_agents: state.repo.settings.stopped.slice(0, limit),
    held_changes: await heldChanges(state),
    held_reviews: (await state.tallies())("held:changeset_review"),
    held: (await heldByPlace(state, limit)).map(({ changeset: { id, message }, reason }) => ({
      changeset: id,
      title: titleOf(message),
      reason,
    })),
    reports: await state.rows("reports").find("open", "oldest", limit),
    fired: await liveFirings(state, limit),
    budget: await monthlyBudget(state, nowMs),
    incidents: await openIncidents(state, queue.waits_for, limit),
  };
}
