import { changesetRef, ROOT_LANE } from "../../../protocol/names.ts";
import type { AskRecord } from "../../../protocol/nouns/ask.ts";
import { type Changeset, type Conflict, hasEnded, type Proposal, pathsOf } from "../../../protocol/nouns/changeset.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { conflict, Refusal } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { conflictedEarly, namingOriginal } from "../../../protocol/rules/landing.ts";
import { submit } from "../../../protocol/rules/submitting.ts";
import { checkIsTarget } from "../../../protocol/rules/targets.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import { changesetFacts } from "../../core/changesets/facts.ts";
import { checkPathGuards } from "../../core/changesets/hooks.ts";
import { checkMayStackOn } from "../../core/changesets/stacking.ts";
import { afterSubmit } from "../../core/changesets/submit.ts";
import { followUpOf } from "../../core/changesets/submit-facts.ts";
import { topicsOf } from "../../core/changesets/topics.ts";
import { newestRevision } from "../../core/indexes/stack-records.ts";
import type { Change } from "../../core/queue/change-merger.ts";
import { discard, type Rebased, rebase } from "../../core/queue/change-merger.ts";
import { signedIn } from "../../core/repo/admit.ts";
import { checkTargetExists, headOf } from "../../core/repo/git.ts";
import { openAsksOf } from "../../core/repo/in-flight.ts";
import { findChangeset } from "../../core/repo/lookup.ts";
import type { Git } from "../../ports/git.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { branchAt } from "../reverts/branch.ts";
import { findLanding } from "../reverts/find-landing.ts";
import { idsOf, type Landing } from "../reverts/landings.ts";
export const backportIndexer: Indexer = {
  async CHANGESET(state, { changeset: { id, backports }, draft }) {
    if (backports && !draft) await state.link("backports", backports.commit, id);
  },
};

/** The newest backport of a landing to a target, unless that has come to nothing. */
async function backportOf(
  state: RepoState,
  { commit, changeset }: { commit: string; changeset: string | null },
  target: string,
): Promise<Changeset | undefined> {
  const all = await state.changesets.needAll(await state.linked("backports", commit));
  const own = all.filter((each) => each.target === target && each.backports?.changeset === changeset);
  const [newest] = own.sort((one, other) => other.seq - one.seq);
  if (!newest || !hasEnded(newest)) return newest;
  const followUp = await followUpOf(state, newest);
  return followUp && newest;
}

async function checkNotThere(
  { git }: RepoCall,
  state: RepoState,
  landing: Landing,
  to: string,
  head: string,
): Promise<void> {
  const [name] = idsOf(landing);
  if (landing.changeset?.state === "rolled" || landing.decisions.some(({ reverted_by }) => reverted_by))
    throw conflict(
      "already_reverted",
      `${name} has been reverted, or is being rolled back.`,
      "Backport what replaced it.",
    );
  const earlier = await backportOf(state, { commit: landing.commit, changeset: landing.changeset?.id ?? null }, to);
  if (earlier)
    throw conflict(
      "already_backported",
      `${name} ${earlier.state === "merged" ? "has landed on" : "is on its way to"} ${to}, as ${earlier.id}.`,
      `See it with: zz review ${earlier.id}`,
    );
  if (await branchAt(git, to, head).has(landing)) throw alreadyThere(name as string, to);
}

function alreadyThere(name: string, to: string): Refusal {
  return conflict("already_there", `${to} already has the change of ${name}.`, "There is nothing to do.");
}

/** The unlanded Changeset to stack on: the one that was named, or the backport of the one that the original stood on. */
async function parentOf(
  state: RepoState,
  landing: Landing,
  to: string,
  given: string | undefined,
): Promise<Changeset | undefined> {
  const below = landing.changeset?.on ? await newestRevision(state, landing.changeset.on) : undefined;
  const parent = given
    ? await newestRevision(state, (await findChangeset(state, given)).id)
    : below?.commit && (await backportOf(state, { commit: below.commit, changeset: below.id }, to));
  if (parent) await checkMayStackOn(state, parent, to);
  return parent && parent.state !== "merged" ? parent : undefined;
}

/** The landing's own change and words. */
async function changeOf(
  git: Git,
  { commit, changeset, before, after }: Landing,
): Promise<Change & Pick<Proposal, "files" | "message">> {
  const original = changeset?.message ?? (await git.readCommit(commit)).message;
  const files = await git.changes(before, after);
  const message = namingOriginal(original, commit);
  return { base: before, head: after, files, write_set: pathsOf(files), message };
}

/** A backport that conflicts is proposed as the original commit, which its worker merges onto the target. */
async function storeOriginal({ engine, git }: RepoCall, change: Change & Pick<Proposal, "files">): Promise<Rebased> {
  const { base, head, files, write_set } = change;
  const id = engine.newId("cs");
  await git.moveRefs([{ ref: changesetRef(id), from: null, to: head }]);
  return { id, base, head, files, write_set, topics: await topicsOf(git, [head, base], write_set) };
}

async function record(
  tx: Transaction,
  context: ActorContext,
  proposal: Proposal,
  conflicts: Conflict[] | undefined,
): Promise<Omit<Output<"backport">, "commit">> {
  const { id, write_set } = proposal;
  await checkPathGuards(tx, context, write_set);
  await tx.append(submit(context, { lane: await tx.lanes.need(ROOT_LANE), ask: undefined }, proposal, {}));
  const { review_ask, submit_ask } = await tx.changesets.need(id);
  if (conflicts) {
    const open = await openAsksOf(tx, id);
    const facts = await changesetFacts(tx, open[0] as AskRecord);
    await tx.append(conflictedEarly(context, { ...facts, open }, conflicts, proposal.on ?? proposal.target));
  } else await afterSubmit(tx, id);
  const task = tx.appended.find((entry) => entry.type === "ASK" && entry.kind === "resolve_conflict")?.id ?? null;
  return { id, review_ask, submit_ask, conflicts: [...new Set(conflicts?.map(({ path }) => path))], task };
}

export const backportHandlers = {
  async backport(call, { id: given, to, on }) {
    const { engine, repo, git } = call;
    await checkTargetExists(call, to);
    const head = await headOf(engine, repo, to);
    const { landing, parent } = await call.precheck(async (state) => {
      const landing = await findLanding(call, state, given, "backport");
      await checkNotThere(call, state, landing, to, head as string);
      return { landing, parent: await parentOf(state, landing, to, on) };
    });
    const { commit, changeset, author } = landing;
    const change = await changeOf(git, landing);
    const rebased = await rebase(
      engine,
      repo,
      { ...change, target: to, author: signedIn(call).username },
      parent?.head ?? (head as string),
    );
    const made = "conflicts" in rebased ? await storeOriginal(call, change) : rebased;
    const original = changeset?.backports ?? { author, lane: changeset?.lane ?? ROOT_LANE };
    const backports = { commit, changeset: changeset?.id ?? null, author: original.author, lane: original.lane };
    const links = { target: to, on: parent?.id, backports, task: null, revises: null, shard: null };
    const proposal = { ...made, ...links, message: change.message, read_set: [] };
    try {
      if (made.files.length === 0) throw alreadyThere(changeset?.id ?? shortCommit(commit), to);
      return await call.commit(async (tx, context) => {
        checkIsTarget(tx, to);
        await checkNotThere(call, tx, landing, to, head as string);
        return {
          ...(await record(tx, context, proposal, "conflicts" in rebased ? rebased.conflicts : undefined)),
          commit,
        };
      });
    } catch (error) {
      // After any error other than a refusal, the transaction may have committed, so the ref must stay.
      if (error instanceof Refusal && error.status < 500) await discard(git, made).catch(engine.onError);
      throw error;
    }
  },
} satisfies SomeHandlers;
