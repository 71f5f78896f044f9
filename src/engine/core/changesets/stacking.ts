import { type Changeset, isLive, isOrdinary, type Proposal } from "../../../protocol/nouns/changeset.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { missesParent, notStackable, stackLoop, unreviewedBase } from "../../../protocol/rules/stacks.ts";
import type { SubmitFacts } from "../../../protocol/rules/submitting.ts";
import { checkSameTarget } from "../../../protocol/rules/targets.ts";
import { titleOf } from "../../../protocol/text.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { mayBuildOn, newestRevision, stackFrom } from "../indexes/stack-records.ts";
import { requiredParent } from "../tasks/footing.ts";

const PIECES_SHOWN = 100;

async function isInStack(state: RepoState, top: string, id: string): Promise<boolean> {
  for await (const below of stackFrom(state, top)) if (below.id === id) return true;
  return false;
}

/** Refuses a Changeset that may not be the base of a new one for this target. */
export async function checkMayStackOn(state: RepoState, parent: Changeset, target: string): Promise<void> {
  checkSameTarget(target, parent.target, `${parent.id}, which it stands on,`);
  if (!isOrdinary(parent)) throw notStackable(parent);
  // A parent that ended while the work went on is allowed, so that the work is kept. It holds the new change instead.
  if (isLive(parent) && !(await mayBuildOn(state, parent))) throw unreviewedBase(parent);
}

interface NewChange extends Pick<Proposal, "revises" | "gathers" | "parts" | "reverts"> {
  target: string;
  /** The Changeset whose head is its base. */
  base: string | undefined;
  /** Whether the caller said which Changeset it revises, and so chooses where the revision stands. */
  isPlacedByCaller: boolean;
}

/** Says which Changeset a new one stands on. Work that must follow another does so whatever its base is. */
export async function placeInStack(
  state: RepoState,
  { ask, replaces }: SubmitFacts,
  change: NewChange,
): Promise<Pick<Proposal, "on" | "loose">> {
  const base = change.base === undefined ? undefined : await state.changesets.need(change.base);
  if (!isOrdinary(change)) {
    if (base) throw notStackable({ id: "This change" });
    return {};
  }
  const task = replaces?.changeset.task ? await state.tasks.need(replaces.changeset.task) : undefined;
  const answered = ask ?? (task && (await state.asks.need(task.ask)));
  const required =
    answered && (answered.on || !change.isPlacedByCaller) ? await requiredParent(state, answered) : undefined;
  if (base) await checkMayStackOn(state, base, change.target);
  const isBaseLanded = base && (await newestRevision(state, base.id)).state === "merged";
  if (base && required && !isBaseLanded && !(await isInStack(state, base.id, required.id)))
    throw missesParent(required.id, base.id);
  const on = (required && (!base || isBaseLanded) ? required : base)?.id;
  if (!on) return {};
  const revised = change.revises && (await newestRevision(state, change.revises)).id;
  if (revised && (await isInStack(state, on, revised))) throw stackLoop(revised, on);
  const isLoose = !required && (ask?.claim?.on?.loose || replaces?.changeset.loose);
  return { on, ...(isLoose && { loose: true }) };
}

/** The stack that a Changeset is in, lowest first. Where it forks above that one, it lists each branch in turn. */
export async function stackOf(state: RepoState, changeset: Changeset): Promise<Output<"changeset_get">["stack"]> {
  const pieces = [changeset];
  for (let lowest = changeset; lowest.on && pieces.length < PIECES_SHOWN / 2; ) {
    lowest = await newestRevision(state, lowest.on);
    // The landed changes below a stack that zz made could go back through the whole history.
    if (pieces.some(({ id }) => id === lowest.id) || (lowest.state === "merged" && pieces[0]?.loose)) break;
    pieces.unshift(lowest);
  }
  for (const next = [...(changeset.above ?? [])]; next[0] && pieces.length < PIECES_SHOWN; ) {
    const piece = await state.changesets.need(next.shift() as string);
    pieces.push(piece);
    next.unshift(...(piece.above ?? []));
  }
  return pieces.length > 1 ? pieces.map(({ id, state, message }) => ({ id, state, title: titleOf(message) })) : [];
}
