import { baselineRate } from "../baseline.ts";
import { cycleRate, host } from "../hosted-repo.ts";
import { compared, type Scenario } from "../scenario.ts";
import { type Server, withServer, withWorker } from "../server.ts";
import { generateFiles, separateChanges } from "../workload.ts";

const CHANGES = 1_000;

export const cloudflareCycle: Scenario = {
  name: "cloudflare-cycle",
  work: "The cycle under workerd, beside the baseline and a server on SQLite",
  optIn: true,
  async run(dir) {
    const workload = separateChanges(generateFiles(CHANGES), CHANGES);
    const cycle = async (server: Server): Promise<number> =>
      cycleRate(server, await host(server, "cycle", workload.files), workload);
    const [baseline, served, rate] = [
      await baselineRate(dir, workload),
      await withServer(dir, [], cycle),
      await withWorker(dir, cycle),
    ];
    const [first, second] = [
      compared(rate, { name: "baseline", rate: baseline, times: 0 }),
      compared(rate, { name: "zz serve", rate: served, times: 0 }),
    ];
    return {
      ...first,
      against: `${first.against}, ${second.against}`,
      ratio: `${first.ratio}, ${second.ratio}`,
      target: "none",
    };
  },
};
