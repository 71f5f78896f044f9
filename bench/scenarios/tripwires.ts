import type { Tripwire } from "../../src/protocol/nouns/tripwire.ts";
import { baselineRate } from "../baseline.ts";
import { targetOn } from "../database.ts";
import { drainRate } from "../hosted-repo.ts";
import { compared, type Scenario } from "../scenario.ts";
import { generateFiles, separateChanges } from "../workload.ts";

/** Each tripwire is evaluated for every change, and none fires. */
const TEN: Tripwire[] = [
  { id: "auth", when: { path_touched: "auth/**" }, action: "review" },
  { id: "keys", when: { path_touched: "**/*.pem" }, action: "hold" },
  { id: "low-trust", when: { trust_below: 0.2 }, action: "review" },
  { id: "no-trust", when: { trust_below: 0.1 }, action: "block_merges" },
  { id: "spend", when: { budget_exceeded: true }, action: "hold" },
  { id: "lane-spend", lane: "_repo", when: { budget_exceeded: true }, action: "review" },
  { id: "loud", when: { message_share: 0.5 }, action: "review" },
  { id: "louder", when: { message_share: 0.8, window: 1_000 }, action: "block_merges" },
  { id: "tainted", when: { reported: "tainted" }, action: "hold" },
  { id: "defector", when: { reported: "defection" }, action: "runbook" },
];

export const tripwires: Scenario = {
  name: "tripwires",
  work: "The drain, with ten tripwires set",
  async run(dir) {
    const workload = separateChanges(generateFiles(1_000), 1_000);
    const times = targetOn({ sqlite: 15, postgres: 12 });
    const rate = await baselineRate(dir, workload);
    return compared(await drainRate(dir, "tripwires", workload, TEN), { name: "baseline", rate, times });
  },
};
