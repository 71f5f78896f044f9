import { type AskRecord, changesetOf } from "../../../protocol/nouns/ask.ts";
import type { PathRoles, Role } from "../../../protocol/nouns/role.ts";
import type { Firing } from "../../../protocol/nouns/tripwire.ts";
import { offersFastPath } from "../../../protocol/rules/fast-path.ts";
import { authorsOf } from "../../../protocol/rules/gate.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import type { ChangesetFacts } from "../../../protocol/rules/review.ts";
import { pathsOfTask } from "../../../protocol/rules/scope.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { partsOf } from "../indexes/records.ts";
import { LANDING_GUARDS } from "./hooks.ts";

/** Gathers what the rules need about the Changeset of a review or a `submit_changeset`. */
export async function changesetFacts(state: RepoState, ask: AskRecord): Promise<ChangesetFacts> {
  const changeset = await state.changesets.need(changesetOf(ask) as string);
  const parts = changeset.parts && (await partsOf(state, changeset));
  const authors = authorsOf({ changeset, parts });
  const roles = new Map<string, Role | null>();
  const pathRoles = new Map<string, PathRoles | undefined>();
  for (const agent of [...authors, ...changeset.reviews.map(({ agent }) => agent)]) {
    const { role, byPath } = await state.rolesOf(agent);
    // Approvals by a stopped Agent no longer count.
    roles.set(agent, !authors.includes(agent) && isStopped(state.repo.settings.stopped, agent) ? null : role);
    pathRoles.set(agent, byPath);
  }
  const firings: Firing[] = [];
  for (const guard of state.hooks.of(LANDING_GUARDS)) firings.push(...(await guard.firingsOn(state, changeset)));
  return {
    changeset,
    parts,
    roles,
    pathRoles,
    taskPaths:
      changeset.task && offersFastPath(policyOn(state, changeset.target))
        ? pathsOfTask(await state.asks.need(changeset.task))
        : [],
    fastPath: changeset.fast_path?.applies
      ? { topics: changeset.topics, trust: await state.rows("trust").get(changeset.author) }
      : undefined,
    firings,
    lane: await state.lanes.need(changeset.lane),
    task: changeset.task ? await state.tasks.need(changeset.task) : undefined,
    // A review that the queue asked for lists the paths that the change touches once merged.
    paths: ask.kind === "changeset_review" ? (ask.payload.files as string[]) : changeset.write_set,
  };
}
