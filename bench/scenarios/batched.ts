import { baselineRate } from "../baseline.ts";
import { targetOn } from "../database.ts";
import { cycleRate, host } from "../hosted-repo.ts";
import { leanClient } from "../lean-client.ts";
import { compared, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { generateFiles, separateChanges } from "../workload.ts";
import { CHANGES } from "./cycle.ts";

/** Two full batches, so that the server has one to work on while the client reads the other's reply. */
const IN_FLIGHT = Number(process.env.ZZ_BENCH_IN_FLIGHT ?? 200);

export const batched: Scenario = {
  name: "batched",
  work: `The cycle through one client that gathers its calls; ${IN_FLIGHT} tasks in flight`,
  async run(dir) {
    const workload = separateChanges(generateFiles(CHANGES), CHANGES);
    const times = targetOn({ sqlite: 10, postgres: 6 });
    const rate = await baselineRate(dir, workload);
    return withServer(dir, [], async (server) => {
      const hosted = await host(server, "batched", workload.files);
      const client = leanClient(server.url, server.token, { batch: true });
      const measured = await cycleRate({ ...server, client }, hosted, workload, IN_FLIGHT);
      return compared(measured, { name: "baseline", rate, times });
    });
  },
};
