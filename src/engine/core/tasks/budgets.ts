import type { Output } from "../../../protocol/operations/registry.ts";
import { isOverCap, monthOf } from "../../../protocol/rules/budgets.ts";
import { holdAutomatically } from "../../../protocol/rules/holds.ts";
import { timeOf } from "../../../protocol/text.ts";
import { exactUsdText } from "../../../protocol/words/plain.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { lineageOf } from "../repo/lanes.ts";

export async function monthlyBudget(state: RepoState, nowMs: number): Promise<Output<"budget_get">> {
  const month = monthOf(timeOf(nowMs));
  const spent_usd = (await state.tallies())(`microdollars:${month}`) / 1e6;
  const cap_usd = state.policy.budget.monthly_cap_usd;
  return { month, spent_usd, cap_usd, exhausted: cap_usd !== null && spent_usd > cap_usd };
}

export async function isExhausted(state: RepoState, nowMs: number): Promise<boolean> {
  return state.policy.budget.monthly_cap_usd !== null && (await monthlyBudget(state, nowMs)).exhausted;
}

/** Holds this Lane, and each Lane above it, if it is over its cap. A cap covers the costs of a Lane's descendants. */
export async function holdLanesOverCap(tx: Transaction, laneId: string): Promise<void> {
  for (const lane of await lineageOf(tx, laneId)) {
    if (isOverCap(lane))
      await tx.append(
        holdAutomatically(
          tx.context,
          lane,
          `It has spent ${exactUsdText(lane.budget?.spent_usd ?? 0)}, and its cap is ${exactUsdText(lane.budget?.cap_usd ?? 0)}.`,
        ),
      );
  }
}

export const budgetHandlers = {
  budget_get: (call) => call.read((state) => monthlyBudget(state, call.engine.clock())),
} satisfies SomeHandlers;
