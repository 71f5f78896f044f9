import type { Client } from "../client/client.ts";
import type { MachineSource } from "../folders/machine.ts";
import { isFinished, type Task } from "../protocol/nouns/task.ts";
import { Refusal } from "../protocol/refusal.ts";
import { commandRunner } from "./agent/command-runner.ts";
import { REVIEWER_SCRIPT, SAMPLE_FILES, SAMPLE_TASKS, WORKER_SCRIPT } from "./demo-sample.ts";
import type { WorkEvent } from "./events.ts";
import type { WorkerRole } from "./roles.ts";
import { work } from "./work.ts";

const WORKERS = ["script-1", "script-2", "script-3"];
const REVIEWER = "script-reviewer";
const MAX_ROUNDS = 5;
const MAX_DEMO_REPOS = 1_000;
const SCRIPT_SECONDS = 60;

export type DemoEvent =
  | WorkEvent
  | { type: "posted"; repo: string; tasks: { description: string; waits: boolean }[] }
  | { type: "round"; number: number }
  | { type: "landed" | "conflicted"; task: Task };

export interface DemoOptions {
  client: Client;
  token?: string;
  machine: MachineSource;
  signal: AbortSignal;
  onEvent: (event: DemoEvent) => void;
}

/** Takes the first free name, so that no repo of the user's is ever touched. */
async function createRepo(client: Client): Promise<string> {
  for (let number = 1; ; number++) {
    try {
      const name = number === 1 ? "demo" : `demo-${number}`;
      return (await client.call("repo_create", { name, description: "Made by zz demo, with scripted workers" })).slug;
    } catch (error) {
      if (!(error instanceof Refusal && error.kind === "conflict") || number === MAX_DEMO_REPOS) throw error;
    }
  }
}

async function setUp(client: Client): Promise<string> {
  const repo = await createRepo(client);
  const files = Object.entries(SAMPLE_FILES).map(([path, content]) => ({ path, content }));
  const { review_ask } = await client.call("changeset_submit", { repo, base: null, message: "Start Greeter", files });
  await client.call("ask_answer", { repo, ask: review_ask, action: "grant" });
  await client.call("queue_drain", { repo });
  const { username: principal } = await client.as(REVIEWER).call("whoami", {});
  await client.call("role_grant", { repo, principal, role: "maintainer" });
  const ids: string[] = [];
  for (const { description, after } of SAMPLE_TASKS) {
    const depends_on = ids.filter((_, index) => (after as number[]).includes(index));
    ids.push((await client.call("ask_post", { repo, kind: "work", payload: { description }, depends_on })).id);
  }
  return repo;
}

/** Workers and the reviewer take turns, so that the conflict and the denial happen on every run. */
export async function runDemo(options: DemoOptions): Promise<{ repo: string; tasks: Task[] }> {
  const { client, signal, onEvent } = options;
  const repo = await setUp(client);
  const posted = SAMPLE_TASKS.map(({ description, after }) => ({ description, waits: after.length > 0 }));
  onEvent({ type: "posted", repo, tasks: posted });

  const runWorker = (name: string, role: WorkerRole, script: string): Promise<unknown> =>
    work({
      ...options,
      client: client.as(name),
      repo,
      roles: [role],
      runner: commandRunner({ agent: script }),
      parallel: 1,
      untilIdle: true,
      leaseSeconds: SCRIPT_SECONDS,
      timeoutSeconds: SCRIPT_SECONDS,
    });

  let before: Task[] = [];
  for (let number = 1; number <= MAX_ROUNDS; number++) {
    onEvent({ type: "round", number });
    await Promise.all(WORKERS.map((name) => runWorker(name, "worker", WORKER_SCRIPT)));
    await runWorker(REVIEWER, "reviewer", REVIEWER_SCRIPT);
    signal.throwIfAborted();
    const { items: tasks } = await client.call("task_list", { repo });
    const news = tasks.map((task, index) => ({ task, was: before[index] }));
    for (const { task, was } of news) if (task.state === "landed" && !was?.commit) onEvent({ type: "landed", task });
    for (const { task, was } of news) if (task.conflicts > (was?.conflicts ?? 0)) onEvent({ type: "conflicted", task });
    if (tasks.every(isFinished)) return { repo, tasks };
    before = tasks;
  }
  throw new Refusal("broken", "demo_stuck", "The demo's tasks did not all land.", `See \`zz status -R ${repo}\`.`);
}
