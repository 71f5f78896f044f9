import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { wholeNumber } from "../simulation/options.ts";
import { swarm } from "./swarm.ts";

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { project: text, agents: text, tasks: text, kills: text, seed: text } });
const [agents, tasks, kills, seed] = Object.entries({ agents: 200, tasks: 1_000, kills: 20, seed: randomInt(1e9) }).map(
  ([name, usual]) => wholeNumber(name, values[name]) ?? usual,
);
const [root, dir] = [resolve("."), mkdtempSync(join(tmpdir(), "zz-swarm-"))];
const project = resolve(process.env.INIT_CWD ?? ".", values.project ?? root);
console.log(`Seed ${seed}: ${agents} Agents and ${tasks} tasks, on ${project}`);
const onKill = (what: string, submitted: number) => console.error(`Killed ${what}, with ${submitted} submitted`);
const script = join(root, "cloudflare/dist/worker.js");
const run = await swarm({ root, script, dir, project, agents, tasks, kills, seed, onKill }).finally(() =>
  rmSync(dir, { recursive: true, force: true, maxRetries: 5 }),
);
console.log(`${kills} kills: ${run.workerdKills} of workerd, and ${run.serviceKills} of the git service
${run.entries} entries, ${run.repeats} requests repeated
${run.problems.join("\n") || "Each task landed once, and a mirror restores on a laptop with the whole history."}`);
if (run.problems.length > 0) process.exitCode = 1;
