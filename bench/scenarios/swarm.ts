import assert from "node:assert/strict";
import type { Client } from "../../src/client/client.ts";
import type { Ask } from "../../src/protocol/nouns/ask.ts";
import { AGENTS, connectAgents } from "../agents.ts";
import { type Hosted, host, verify } from "../hosted-repo.ts";
import { rateOf, type Scenario } from "../scenario.ts";
import { type Server, withServer } from "../server.ts";
import { peakMemoryMib } from "../usage.ts";
import { generateFiles } from "../workload.ts";

const TASKS = Number(process.env.ZZ_BENCH_TASKS ?? 50_000);
const REVIEWERS = 100;
const MAX_MEMORY_MIB = 1_024;
const CLAIM = { wait_seconds: 55, ttl_seconds: 3_600 };

const NUMBERS = [...Array(TASKS).keys()];
/** A fifth wait for an earlier task, a twentieth are denied once, and a fiftieth collide in pairs. */
const waitsFor = (task: number): string[] => (task % 5 === 4 ? [String(task >> 1)] : []);
const isDeniedOnce = (task: number): boolean => task % 20 === 7;
const contestedBy = (task: number): string | undefined =>
  task % 100 < 2 ? `contested/${Math.floor(task / 100)}.txt` : undefined;

const fileOf = (task: number): [string, string] => [
  `work/${task % 23}/${task % 19}/task-${task}.ts`,
  `export const task${task} = ${task};\n`,
];
const numberIn = (text: unknown): number => Number(/\d+/.exec(String(text))?.[0]);

async function work(client: Client, { repo, base }: Hosted, ask: Ask): Promise<void> {
  const task = numberIn((await client.call("ask_brief", { repo, ask: ask.id })).task);
  const [path, content] = fileOf(task);
  const contested = contestedBy(task);
  const files = [{ path, content }];
  if (contested) files.push({ path: contested, content: ask.kind === "work" ? `${task}\n` : "Both\n" });
  // Both of a pair start from the first commit, so that they are sure to collide.
  const from = contested && ask.kind === "work" ? base : (await client.call("repo_get", { repo })).head;
  await client.call("changeset_submit", { repo, ask: ask.id, base: from, message: `Do task ${task}`, files });
}

async function review(client: Client, repo: string, ask: Ask, denied: Set<number>): Promise<void> {
  const task = numberIn(ask.payload.message);
  await client.call("changeset_diff", { repo, changeset: ask.id });
  const denies = isDeniedOnce(task) && !denied.has(task);
  if (denies) denied.add(task);
  const verdict = denies ? { action: "deny" as const, payload: { reason: "Again", follow_up: true } } : {};
  await client.call("ask_answer", { repo, ask: ask.id, action: "grant", ...verdict });
}

async function untilAllLanded({ client }: Server, repo: string): Promise<void> {
  for (let landed = 0; landed < TASKS; await new Promise((resolve) => setTimeout(resolve, 1_000))) {
    const { tasks } = await client.call("repo_status", { repo });
    assert.equal(tasks.needs_attention + tasks.closed, 0);
    landed = tasks.landed;
  }
}

/** Every task landed once, with its denial and its conflict, and the history shows no Ask claimed twice. */
async function verifySwarm(server: Server, hosted: Hosted, files: Map<string, string>): Promise<void> {
  const { repo } = hosted;
  const ids: string[] = [];
  let conflicts = 0;
  for await (const task of server.client.list("task_list", { repo })) {
    const number = numberIn(task.description);
    assert.deepEqual([task.state, task.attempts], ["landed", Number(isDeniedOnce(number))]);
    conflicts += task.conflicts;
    ids.push(task.changeset as string);
    files.set(...fileOf(number));
    if (contestedBy(number)) files.set(contestedBy(number) as string, "Both\n");
  }
  assert.deepEqual([ids.length, conflicts], [TASKS, Math.ceil(TASKS / 100)]);
  const claimed: unknown[] = [];
  for await (const { payload } of server.client.list("ask_list", { repo, kind: "claim_request" }))
    claimed.push(payload.target);
  assert.equal(new Set(claimed).size, claimed.length);
  await verify(server, hosted, ids, files);
}

export const swarm: Scenario = {
  name: "swarm",
  work: `${AGENTS} Agents work ${TASKS} tasks, with dependencies, denials and conflicts`,
  optIn: true,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const files = generateFiles(1_000);
      const hosted = await host(server, "swarm", files);
      const { repo } = hosted;
      const agents = await connectAgents(server, AGENTS);
      for (const { name } of agents.slice(0, REVIEWERS))
        await server.client.call("role_grant", { repo, principal: name, role: "maintainer" });
      // Each Agent has its own signal, since adding a listener to a shared one takes longer the more it has.
      const controllers = agents.map(() => new AbortController());
      const stopAll = (): void => {
        for (const controller of controllers) controller.abort();
      };
      const denied = new Set<number>();
      const running = agents.map(async ({ client }, at) => {
        const { signal } = controllers[at] as AbortController;
        const kinds: Ask["kind"][] = at < REVIEWERS ? ["changeset_review"] : ["work", "resolve_conflict"];
        while (!signal.aborted) {
          const { ask } = await client
            .call("ask_claim_next", { repo, kinds, ...CLAIM }, { signal })
            .catch((error) => (signal.aborted ? { ask: null } : Promise.reject(error)));
          if (ask) await (at < REVIEWERS ? review(client, repo, ask, denied) : work(client, hosted, ask));
        }
      });
      const tasks = NUMBERS.map((task) => ({ key: String(task), description: `Task ${task}`, after: waitsFor(task) }));
      const rate = await rateOf(TASKS, async () => {
        const posted = server.client.call("ask_import", { repo, tasks });
        await Promise.all([...running, posted.then(() => untilAllLanded(server, repo)).finally(stopAll)]);
      }).finally(stopAll);
      const memoryMib = peakMemoryMib(server.pid);
      await verifySwarm(server, hosted, files);
      return {
        measured: `${memoryMib} MiB, ${Math.round(rate)} tasks/s`,
        target: `under ${MAX_MEMORY_MIB} MiB`,
        met: memoryMib < MAX_MEMORY_MIB,
      };
    }),
};
