import { sharingRounds } from "../../engine/store/shared-rounds.ts";

/** Lets the questions that are asked at about the same time share one call, which answers them in order. */
export function together<Question, Answer>(
  ask: (questions: Question[]) => Promise<Answer[]>,
): (question: Question) => Promise<Answer> {
  const share = sharingRounds(async (questions: Question[]) => {
    const answers = await ask(questions);
    return new Map(questions.map((question, at) => [question, answers[at]]));
  });
  return async (question) => (await share(question)).get(question) as Answer;
}
