import { Command } from "commander";
import { RAISE_BUDGET, withheldText } from "../../protocol/rules/budgets.ts";
import { usdText } from "../../protocol/words/plain.ts";
import { dim, listing, red } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { collect } from "../paging.ts";
import { stateText } from "../views/state.ts";

async function budget(context: Context): Promise<void> {
  const { client, repo } = await context.inRepo();
  const now = await client.call("budget_get", { repo });
  const policy = await client.call("policy_get", { repo });
  const lanes = (await collect(client.list("lane_list", { repo }))).flatMap(({ id, status, budget }) =>
    budget && budget.cap_usd !== null
      ? [{ lane: id, status, spent_usd: budget.spent_usd, cap_usd: budget.cap_usd }]
      : [],
  );
  const { month, spent_usd, cap_usd, exhausted } = now;
  context.output.result({ ...now, lanes }, () => [
    `${month} has cost ${usdText(spent_usd)}${cap_usd === null ? ", and has no cap" : ` of ${usdText(cap_usd)}`}.`,
    ...(exhausted
      ? [red(`The budget is spent, so ${withheldText(policy)}.`), dim(`Raise it: zz ${RAISE_BUDGET}`)]
      : []),
    "",
    ...listing(
      ["LANE", "STATUS", "SPENT", "CAP"],
      lanes.map((one) => [one.lane, stateText(one.status), usdText(one.spent_usd), usdText(one.cap_usd)]),
      "No Lane has a cap.",
    ),
    dim("A run that reports no cost is not counted."),
  ]);
}

export function budgetCommand(): Command {
  return new Command("budget")
    .description("Show what this month, and each Lane with a cap, has cost")
    .action(withContext(budget));
}
