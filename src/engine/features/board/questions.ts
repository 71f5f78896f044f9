import type { QuestionSet } from "../../../protocol/nouns/board.ts";
import { conflict } from "../../../protocol/refusal.ts";
import { answerQuestions, passQuestions, postQuestions } from "../../../protocol/rules/questions.ts";
import { findAsk } from "../../core/repo/lookup.ts";
import { askView } from "../../core/tasks/view.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { findSeatFactsForWrite } from "./seat-facts.ts";

async function findQuestions(state: RepoState, given: string): Promise<QuestionSet> {
  const { id, kind, answer } = await findAsk(state, given);
  const set = await state.rows("questions").get(id);
  if (set) return set;
  const hint = `See it with: zz ask show ${id}`;
  throw kind === "question" && answer
    ? conflict("already_answered", `${id} was already answered by ${answer.from}.`, hint)
    : conflict("not_a_question", `${id} is a ${kind} Ask, and not a question.`, hint);
}

export const questionHandlers = {
  question_post: (call, input) =>
    call.commit(async (tx, context) => {
      const ask = postQuestions(context, await findSeatFactsForWrite(tx, context, input), input.to, input.questions);
      await tx.append([ask]);
      return tx.rows("questions").need(ask.id);
    }),

  question_answer: (call, input) =>
    call.commit(async (tx, context) => {
      const set = await findQuestions(tx, input.question);
      const facts = { ...(await findSeatFactsForWrite(tx, context, input, set)), set, ask: await tx.asks.need(set.id) };
      await tx.append([answerQuestions(context, facts, input.answers)]);
      return askView(tx, set.id);
    }),

  question_decline: (call, input) =>
    call.commit(async (tx, context) => {
      const set = await findQuestions(tx, input.question);
      await tx.append([passQuestions(context, await findSeatFactsForWrite(tx, context, input, set), set, input.to)]);
      return tx.rows("questions").need(set.id);
    }),
} satisfies SomeHandlers;
