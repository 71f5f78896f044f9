import { mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { ROOT, TEST_WORKER } from "../support/cloudflare.ts";
import { swarm } from "./swarm.ts";

test.runIf(process.platform === "linux")(
  "tasks land once across kills of workerd and the git service, and a laptop restores them",
  async () => {
    const sandbox = createSandbox();
    const [project, dir] = [await sandbox.checkout(), sandbox.path("swarm")];
    mkdirSync(dir);
    const run = await swarm({
      root: ROOT,
      script: TEST_WORKER,
      dir,
      project,
      agents: 10,
      tasks: 40,
      kills: 3,
      seed: 1,
    });
    expect(run).toMatchObject({ workerdKills: 2, serviceKills: 2, problems: [] });
  },
);
