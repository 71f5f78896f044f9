import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { WaitsFor } from "../../../protocol/nouns/wait.ts";
import { waitsFor } from "../../../protocol/rules/gate.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import { outsideOf, pathsOfTask } from "../../../protocol/rules/scope.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import type { OutOfScopePaths } from "../../../protocol/words/scope.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { partsOf } from "../indexes/records.ts";
import { changesetFacts } from "./facts.ts";

// Details for a Changeset's reviewer that depend on the current rules, and so are computed on each read.

/**
 * Lists the changed paths outside the Lane's scope or the task's paths. It covers a Lane's parts, which get no review.
 */
export async function outOfScopePathsOf(state: RepoState, changeset: Changeset): Promise<OutOfScopePaths> {
  const [beyondLane, beyondTask] = [new Set<string>(), new Set<string>()];
  for (const { lane, task, write_set, parts } of [changeset, ...(await partsOf(state, changeset))]) {
    for (const path of outsideOf((await state.lanes.need(lane)).scope, write_set)) beyondLane.add(path);
    if (!task || parts) continue;
    for (const path of outsideOf(pathsOfTask(await state.asks.need(task)), write_set)) beyondTask.add(path);
  }
  return {
    out_of_scope: changeset.write_set.filter((path) => beyondLane.has(path)),
    outside_task_paths: changeset.write_set.filter((path) => beyondTask.has(path)),
  };
}

export async function waitsOf(state: RepoState, changeset: Changeset): Promise<WaitsFor | null> {
  const isQueued = changeset.state === "approved" && !changeset.gathers;
  if (changeset.state !== "in_review" && !isQueued) return null;
  const facts = await changesetFacts(state, await state.asks.need(changeset.review_ask));
  const { needs, uncounted } = waitsFor(policyOn(state, changeset.target), facts);
  // The rules see a stopped Agent only as one with no Role, so the real reason is filled in here.
  const { stopped } = state.repo.settings;
  return {
    needs,
    uncounted: uncounted.map((one) => (isStopped(stopped, one.agent) ? { ...one, why: "stopped" } : one)),
  };
}
