import type { Changeset, Proposal } from "../../../protocol/nouns/changeset.ts";
import { capped } from "../../../protocol/nouns/checks.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import { conflict, malformed } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { deferReview, sendBackBrokenPart } from "../../../protocol/rules/gathering.ts";
import { waive } from "../../../protocol/rules/review.ts";
import { checkMaySubmit, type SubmitFacts, submit } from "../../../protocol/rules/submitting.ts";
import { checkSameTarget, policyOn } from "../../../protocol/rules/targets.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { ShardRecord } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { gathererOf } from "../indexes/records.ts";
import { openAsksOf } from "../repo/in-flight.ts";
import { CLAIM_GUARDS, checkWorkGuards } from "../tasks/hooks.ts";
import { checkBase } from "./base.ts";
import { changesetFacts } from "./facts.ts";
import { commitFiles } from "./from-files.ts";
import { ownShard, takeCommit } from "./from-shard.ts";
import type { SubmissionStep } from "./hooks.ts";
import { checkPathGuards, inspectChangeset, SUBMISSION_STEPS } from "./hooks.ts";
import { inheritedFailures } from "./inherited-failures.ts";
import { placeInLane } from "./lane-parts.ts";
import { placeInStack } from "./stacking.ts";
import { storeChangeset } from "./storing.ts";
import { type Ancestry, ancestryOf, submitFacts, targetOfSubmission } from "./submit-facts.ts";

type Submission = Parsed<"changeset_submit">;

function checkShape({ files, shard, head, ask, revises }: Submission): void {
  if (ask && revises)
    throw malformed(
      "invalid_input",
      "Both ask and revises were given.",
      "Give ask to answer a task, or revises to replace a Changeset that you wrote or are reviewing.",
    );
  if (files ? !shard && !head : shard && head) return;
  throw malformed(
    "invalid_input",
    "A Changeset comes either as files, or as a shard with its head.",
    "Give files alone, or both shard and head.",
  );
}

/** Tests the tripwires on a new Changeset, and grants its review if the rules don't call for one. */
export async function afterSubmit(tx: Transaction, id: string): Promise<void> {
  const changeset = await tx.changesets.need(id);
  await inspectChangeset(tx, changeset, changeset.write_set);
  const review = await tx.asks.need(changeset.review_ask);
  if (changeset.gathers) {
    if (review.answer) return;
    const facts = await changesetFacts(tx, review);
    const sentBack = sendBackBrokenPart(tx.context, facts, await openAsksOf(tx, id));
    await tx.append(sentBack.length > 0 ? sentBack : deferReview(tx.context, facts, review));
    return;
  }
  if (!review.answer && !policyOn(tx, changeset.target).require_changeset_review)
    await tx.append(waive(tx.context, await changesetFacts(tx, review), review));
}

interface CheckedSubmission {
  facts: SubmitFacts;
  ancestry: Ancestry;
  place: Pick<Changeset, "target" | "gathers" | "parts">;
}

/** Reads the facts about a submission, and refuses it if the rules don't allow it. */
async function checkSubmission(state: RepoState, context: ActorContext, input: Submission): Promise<CheckedSubmission> {
  const facts = await submitFacts(state, context, input);
  checkMaySubmit(context, facts, input);
  const answered = facts.ask ?? facts.replaces?.open[0];
  if (answered) await checkWorkGuards(state, context, answered);
  const place = { target: await targetOfSubmission(state, facts, input), ...(await placeInLane(state, facts)) };
  return { facts, ancestry: await ancestryOf(state, facts), place };
}

interface Admission {
  id: string;
  target: string;
  shard: ShardRecord | undefined;
  /** The head of the Lane's branch, if the change is for that branch. */
  laneHead: string | undefined;
  /** The commit of the revert that this change revises. */
  revert: string | undefined;
  mayBeEmpty: boolean;
  ancestry: Ancestry;
  related: Pick<Proposal, "revises" | "parts">;
}

/** Returns what is needed to store the commit. Most refusals happen here, before any work in git. */
async function admit(state: RepoState, context: ActorContext, input: Submission): Promise<Admission> {
  const { facts, ancestry, place } = await checkSubmission(state, context, input);
  const { revises, reverts } = ancestry;
  return {
    id: context.newId("cs"),
    target: place.target,
    shard: input.shard ? await ownShard(state, context.agent, input.shard) : undefined,
    laneHead: place.gathers ? (await gathererOf(state, facts.lane.id)).branch?.head : undefined,
    revert: reverts && revises ? (await state.changesets.need(revises)).head : undefined,
    mayBeEmpty: facts.ask?.kind === "resolve_conflict",
    ancestry,
    related: { revises, parts: place.parts },
  };
}

export const submitHandlers = {
  async changeset_submit(call, input) {
    checkShape(input);
    const { engine, repo } = call;
    const { message, files = [], own_checks } = input;
    const base = input.base ?? null;
    const { id, target, shard, laneHead, mayBeEmpty, related, revert, ancestry } = await call.precheck(
      (state, context) => admit(state, context, input),
    );
    const parent = await checkBase(call, { base, target, laneHead }, input.base === undefined);

    const checked = own_checks && {
      own_checks: { ...own_checks, failure: own_checks.failure && capped(own_checks.failure) },
    };
    let inherited: Pick<Proposal, "inherited_failures"> = {};
    const steps: SubmissionStep[] = [];
    const submitted = await storeChangeset(
      call,
      id,
      (ref) =>
        shard
          ? takeCommit(call, { shard, base, target, ref, message, revert, head: input.head as string, mayBeEmpty })
          : commitFiles(call, { base, target, ref, message, revert, files, filtered: new Set(input.filtered) }),
      async (tx, context, content) => {
        // The history may have moved on while git worked, so the facts that decide are those of this transaction.
        const { facts, ancestry, place } = await checkSubmission(tx, context, input);
        if (!tx.changesets.assumeNew(id)) throw conflict("id_taken", `The new id ${id} is taken.`, "Submit it again.");
        checkSameTarget(target, place.target, "Its task now");
        const isPlacedByCaller = input.revises !== undefined;
        const proposal = {
          ...content,
          base,
          message,
          ...ancestry,
          ...place,
          ...(await placeInStack(tx, facts, { ...ancestry, ...place, base: parent?.id, isPlacedByCaller })),
          shard: shard?.slug ?? null,
          ...checked,
          ...inherited,
        };
        if (facts.ask && !facts.ask.claim)
          for (const guard of tx.hooks.of(CLAIM_GUARDS)) await guard(tx, context, facts.ask);
        await checkPathGuards(tx, context, content.write_set, input.seat);
        const amended = steps.reduce<Proposal>((each, step) => step.amend?.(each) ?? each, proposal);
        await tx.append(submit(context, facts, amended, input));
        await afterSubmit(tx, id);
        for (const step of steps) await step.record?.(tx, id);
        const { review_ask, submit_ask } = await tx.changesets.need(id);
        return { id, review_ask, submit_ask };
      },
      async ({ head, topics, write_set }) => {
        inherited = await inheritedFailures(engine, repo, { ...related, target, base, head, write_set, own_checks });
        for (const prepare of engine.hooks.of(SUBMISSION_STEPS))
          steps.push(await prepare(call, { ...ancestry, target, base, head, topics, write_set, parent }));
      },
    );
    for (const step of steps) await step.afterwards?.(id).catch(engine.onError);
    return submitted;
  },
} satisfies SomeHandlers;
