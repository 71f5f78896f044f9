import type { AskKind } from "../../../protocol/nouns/ask.ts";
import { changesetOf } from "../../../protocol/nouns/ask.ts";
import { type AskFacts, checkAnswerable } from "../../../protocol/rules/claims.ts";
import { type ActorContext, mayAnswer } from "../../../protocol/rules/context.ts";
import { checkAction, close } from "../../../protocol/rules/posting.ts";
import { assert } from "../../assert.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { askFacts } from "../repo/lookup.ts";
import type { Answerer } from "./hooks.ts";
import { ANSWERERS, checkWorkGuards } from "./hooks.ts";
import { askView } from "./view.ts";

const CLOSED_BY_ANSWER: readonly AskKind[] = [
  "work",
  "resolve_conflict",
  "ingest_repo",
  "analyze_changeset",
  "add_filechange",
  "summarize_changeset",
];

export const taskAnswerer: Answerer = {
  handles: (kind) => CLOSED_BY_ANSWER.includes(kind),
  answer: async (_tx, context, facts, action, payload) => close(context, facts, action, payload),
};

/**
 * Whether zz has ended this review because the change conflicts. A reviewer can't foresee that, and the queue would have
 * sent the change back anyway, so an approval that comes too late is ignored instead of refused.
 */
async function isOvertakenReview(state: RepoState, context: ActorContext, { ask, lane }: AskFacts): Promise<boolean> {
  if (ask.kind !== "changeset_review" || ask.answer?.action !== "deny" || !mayAnswer(context, ask, lane)) return false;
  return (await state.changesets.need(changesetOf(ask) as string)).state === "conflicted";
}

export const answerHandlers = {
  async ask_answer(call, { ask: given, action, payload, claim }) {
    let landing: string | undefined;
    const answered = await call.commit(async (tx, context) => {
      const facts = await askFacts(tx, given);
      const { id, kind } = facts.ask;
      checkAction(kind, action);
      if (action === "grant" && (await isOvertakenReview(tx, context, facts))) return askView(tx, id);
      checkAnswerable(context, facts, claim);
      if (facts.ask.task || payload.revise) await checkWorkGuards(tx, context, facts.ask);
      const answerer = tx.hooks.of(ANSWERERS).findLast((each) => each.handles(kind, action, payload));
      assert(answerer, `some feature answers a ${kind} Ask`);
      await tx.append(await answerer.answer(tx, context, facts, action, payload, call.engine.limits));
      landing = kind === "submit_changeset" && action === "complete" ? id : undefined;
      return askView(tx, id);
    });
    if (!landing) return answered;
    await call.engine.scheduler.catchUp(call.repo);
    return call.read((state) => askView(state, landing as string));
  },
} satisfies SomeHandlers;
