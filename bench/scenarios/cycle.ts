import { baselineRate } from "../baseline.ts";
import { targetOn } from "../database.ts";
import { CLIENTS, cycleRate, host } from "../hosted-repo.ts";
import { compared, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { generateFiles, separateChanges } from "../workload.ts";

export const CHANGES = 3_000;

export const cycle: Scenario = {
  name: "cycle",
  work: `Post, claim, submit, approve, land; ${CLIENTS} clients, one operation a request`,
  async run(dir) {
    const workload = separateChanges(generateFiles(CHANGES), CHANGES);
    const times = targetOn({ sqlite: 6, postgres: 3 });
    const rate = await baselineRate(dir, workload);
    return withServer(dir, [], async (server) => {
      const hosted = await host(server, "cycle", workload.files);
      return compared(await cycleRate(server, hosted, workload), { name: "baseline", rate, times });
    });
  },
};
