import { type AskRecord, type Claim, changesetOf } from "../../../protocol/nouns/ask.ts";
import { type Changeset, isLive, isOrdinary } from "../../../protocol/nouns/changeset.ts";
import { isVouchedFor } from "../../../protocol/rules/stacks.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { mayBuildOn, newestRevision } from "../indexes/stack-records.ts";
/**
 * The newest revision of the Changeset that a task must land after, unless that has landed. It is that of the task that
 * it was posted on, or the one that its earlier Changeset stood on.
 */
export async function requiredParent(state: RepoState, ask: AskRecord): Promise<Changeset | undefined> {
  if (!ask.task || (!ask.on && ask.id === ask.task && !changesetOf(ask))) return undefined;
  const task = await state.tasks.need(ask.task);
  const earlier = await state.changesets.get(task.changeset ?? changesetOf(ask) ?? "");
  const declared = ask.on && (await state.tasks.need(ask.on));
  // A task that was cancelled, with those that wait for it let go, will never have a change to stand on.
  const id = declared ? !declared.delivered && declared.changeset : earlier && !earlier.loose && earlier.on;
  const parent = id ? await newestRevision(state, id) : undefined;
  if (parent?.task && (await state.tasks.need(parent.task)).delivered) return undefined;
  return parent && parent.state !== "merged" && parent.target === ask.target && isOrdinary(parent) ? parent : undefined;
}

/** Whether a working folder may start from a Changeset. One that has ended will do, since zz moves the result later. */
async function mayStartFrom(state: RepoState, changeset: Changeset): Promise<boolean> {
  if (isLive(changeset)) return mayBuildOn(state, changeset);
  const isUnwanted = ["merged", "dropped", "vetoed", "rolled"].includes(changeset.state);
  return !isUnwanted && isVouchedFor(changeset, await state.rolesOf(changeset.author));
}

/** The unlanded change that work on an Ask starts from now, if there is one. */
export async function footingOf(state: RepoState, ask: AskRecord): Promise<Claim["on"]> {
  const chosen = ask.claim?.on?.loose && (await newestRevision(state, ask.claim.on.changeset));
  if (chosen)
    return (await mayBuildOn(state, chosen)) ? { changeset: chosen.id, head: chosen.head, loose: true } : undefined;
  const parent = await requiredParent(state, ask);
  return parent && (await mayStartFrom(state, parent)) ? { changeset: parent.id, head: parent.head } : undefined;
}
