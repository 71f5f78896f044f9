import { accountOf, isManaged } from "../names.ts";
import { type AskRecord, isTaskKind } from "../nouns/ask.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import type { Policy } from "../nouns/policy.ts";
import { conflict, type Refusal } from "../refusal.ts";
import { exactUsdText } from "../words/plain.ts";
import type { ActorContext } from "./context.ts";

export function monthOf(time: string): string {
  return time.slice(0, "YYYY-MM".length);
}

export function isOverCap({ budget }: Pick<LaneRecord, "budget">): boolean {
  return typeof budget?.cap_usd === "number" && budget.spent_usd > budget.cap_usd;
}

type Withholding = { applies(context: ActorContext, lane: LaneRecord): boolean; words: string };

const WHEN_EXHAUSTED: Record<Policy["budget"]["on_exhausted"], Withholding> = {
  hold_work: { applies: () => true, words: "no tasks are offered" },
  hold_cascades: {
    applies: (_context, lane) => lane.cascade !== undefined,
    words: "no tasks of cascades are offered",
  },
  queue_external: {
    applies: ({ agent, owner }) => accountOf(agent) !== accountOf(owner),
    words: "tasks are offered only within the owner's account",
  },
  require_human: { applies: ({ agent }) => isManaged(agent), words: "no tasks are offered to managed agents" },
};

export const RAISE_BUDGET = "repo policy set budget.monthly_cap_usd=AMOUNT";

/** What happens once the month's budget is spent. */
export function withheldText({ budget }: Policy): string {
  return WHEN_EXHAUSTED[budget.on_exhausted].words;
}

/** Why the caller can't take this Ask, once the month's budget is spent. Reviews go on, so that what was paid for can land. */
export function budgetProblem(
  context: ActorContext,
  { ask, lane }: { ask: Pick<AskRecord, "kind">; lane: LaneRecord },
): Refusal | undefined {
  const { monthly_cap_usd, on_exhausted } = context.policy.budget;
  const { applies, words } = WHEN_EXHAUSTED[on_exhausted];
  if (!isTaskKind(ask.kind) || !applies(context, lane)) return undefined;
  return conflict(
    "budget_exhausted",
    `This month's budget of ${exactUsdText(monthly_cap_usd ?? 0)} is spent, so ${words}.`,
    `An owner can raise it: zz ${RAISE_BUDGET}`,
  );
}
