import { type Changeset, isLive } from "../../../protocol/nouns/changeset.ts";
import { conflict, malformed, missing, Refusal } from "../../../protocol/refusal.ts";
import { counted, some } from "../../../protocol/text.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import { targetHeads } from "../../core/repo/git.ts";
import { findChangeset, startingWith } from "../../core/repo/lookup.ts";
import type { Git } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { type Landing, landingOfChangeset } from "./landings.ts";
import { pushesIn } from "./pushes.ts";

/** How far back to look for the start of a push. No push records more Decisions than this. */
const DECISIONS_SEARCHED = 1_001;

/**
 * Returns the parent whose tree the revert goes back to. For a merge, that is the parent that contains the branch's
 * earlier commits, which after a plain `git pull` is the second.
 */
async function parentToRevertTo(state: RepoState, git: Git, commit: string): Promise<string | null> {
  const { parents } = await git.readCommit(commit);
  const decision = parents.length > 1 && (await state.rows("decisions").get(commit));
  if (!decision) return parents[0] ?? null;
  const earlier = await state.rows("decisions").find("newestUpTo", decision.seq, DECISIONS_SEARCHED);
  const onto = pushesIn(earlier.reverse()).at(-1)?.onto;
  for (const parent of parents) if (!onto || (await git.isAncestor(onto, parent))) return parent;
  return parents[0] as string;
}

async function landingOfCommit(state: RepoState, git: Git, commit: string, on: string): Promise<Landing> {
  const decision = await state.rows("decisions").get(commit);
  if (decision?.changeset) return landingOfChangeset(state, git, await state.changesets.need(decision.changeset));
  const before = await parentToRevertTo(state, git, commit);
  const known = { decisions: decision ? [decision] : [], author: decision?.author ?? "", position: decision?.seq ?? 0 };
  return { target: decision?.target ?? on, commit, changeset: null, before, after: commit, ...known };
}

/** Like `findChangeset`, but its refusals suit a caller who may have meant a commit. */
async function changesetNamed(state: RepoState, given: string): Promise<Changeset> {
  try {
    return await findChangeset(state, given);
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== "changeset_not_found") throw error;
    const isAsk = (await startingWith(state.asks, "ask", given)).length > 0;
    const message = isAsk ? error.message : `There is no commit, Changeset or task ${given} in ${state.repo.slug}.`;
    throw missing(error.code, message, `See what has landed on ${state.repo.default_branch} with: git log`);
  }
}

async function landedChangeset(state: RepoState, given: string, verb: string): Promise<Changeset> {
  const [task] = given.startsWith("cs-") ? [] : await startingWith(state.tasks, "ask", given);
  if (task?.parts)
    throw malformed(
      "task_has_parts",
      `${task.id} was split into ${counted(task.parts.length, "part")}.`,
      `Name each of them instead: ${some(task.parts)}`,
    );
  const changeset = await changesetNamed(state, given);
  if (changeset.commit) return changeset;
  const hint = isLive(changeset) ? `To end it: zz veto ${changeset.id} --reason TEXT` : "See what has with: git log";
  throw conflict("not_landed", `${changeset.id} has not landed, so there is nothing to ${verb}.`, hint);
}

/** Finds what a caller means by the id of a Changeset, a task or a commit. `verb` says what they want to do with it. */
export async function findLanding({ git }: RepoCall, state: RepoState, given: string, verb: string): Promise<Landing> {
  const commit = await git.resolveCommit(given);
  if (!commit) return landingOfChangeset(state, git, await landedChangeset(state, given, verb));
  const matches = [
    ...(await startingWith(state.changesets, "cs", given)),
    ...(await startingWith(state.tasks, "ask", given)),
  ];
  if (matches[0])
    throw malformed(
      "ambiguous_id",
      `${given} is the start of both ${matches[0].id} and the commit ${commit}.`,
      "Type more of it.",
    );
  const heads = await targetHeads(git, state);
  for (const [target, head] of heads)
    if (await git.isAncestor(commit, head)) return landingOfCommit(state, git, commit, target);
  throw missing(
    "not_landed",
    `${shortCommit(commit)} is not on ${state.defaultBranch}${heads.size > 1 ? ", or any other target" : ""}.`,
    "Name a commit that has landed.",
  );
}
