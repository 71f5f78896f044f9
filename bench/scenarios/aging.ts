import { cycleRate, host } from "../hosted-repo.ts";
import { compared, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { generateFiles, separateChanges } from "../workload.ts";

const ROUND_CHANGES = 1_000;
const ROUNDS = 50;
/** One round's rate swings by a third with the background work that falls in it, which hides the trend. */
const COMPARED_ROUNDS = 10;
/** Without a warm-up, the first round would include JIT compilation, and make the last look better than it is. */
const WARM_UP_ROUNDS = 2;

/** The rate over rounds of equal size, taken together. */
function overall(rates: number[]): number {
  return rates.length / rates.reduce((time, rate) => time + 1 / rate, 0);
}

export const aging: Scenario = {
  name: "aging",
  work: "The cycle, for the last 10,000 of 50,000 changes",
  optIn: true,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const files = generateFiles(ROUND_CHANGES);
      async function ratesIn(name: string, rounds: number): Promise<number[]> {
        const { repo } = await host(server, name, files);
        const rates: number[] = [];
        for (let round = 1; round <= rounds; round++) {
          const base = (await server.client.call("repo_get", { repo })).head as string;
          const workload = separateChanges(files, ROUND_CHANGES, `// Round ${round}`);
          const rate = await cycleRate(server, { repo, base }, workload);
          console.error(`  ${name}: ${round * ROUND_CHANGES} landed, ${Math.round(rate)}/s`);
          rates.push(rate);
        }
        return rates;
      }

      await ratesIn("warm-up", WARM_UP_ROUNDS);
      const rates = await ratesIn("aging", ROUNDS);
      const first = overall(rates.slice(0, COMPARED_ROUNDS));
      return compared(overall(rates.slice(-COMPARED_ROUNDS)), { name: "for the first", rate: first, times: 0.9 });
    }),
};
