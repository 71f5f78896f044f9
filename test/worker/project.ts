import { existsSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { ADA, createSandbox, type RunOptions } from "../support/cli.ts";
import { BY_DEFAULT, useDisk } from "../support/confinement.ts";
import { serveHere } from "../support/server.ts";

export const REPO = `${ADA}/hello`;
export const APPROVE = `echo '{"verdict": "approve"}' > "$ZZ_RESULT"`;

/** Adds the task's text to log.txt, and resolves a conflict there by keeping both sides. */
export const APPEND = `if [ "$ZZ_ASK_KIND" = resolve_conflict ]; then
  grep -v -e '^<<<<<<<' -e '^=======' -e '^>>>>>>>' log.txt > "$ZZ_RESULT.txt"; cp "$ZZ_RESULT.txt" log.txt
else
  grep -qxF "$ZZ_TASK" log.txt || echo "$ZZ_TASK" >> log.txt
fi`;

export const eitherRole = (worker, reviewer) =>
  `if [ "$ZZ_ASK_KIND" = changeset_review ]; then ${reviewer}\nelse ${worker}\nfi`;

export const eventually = (look) => expect.poll(look, { timeout: 60_000, interval: 50 });

/**
 * A repo with a reviewer, set up and inspected through a server. With `local`, the server is stopped
 * while `zz work` runs to its end, so that nothing but the workers' own processes can land a change. With `confine`,
 * workers use the sandbox as they do by default, and may write under $OUT.
 */
export async function createProject({
  local = false,
  confine = false,
  files = { "log.txt": "start\n" },
  policy = undefined,
  limits = {},
} = {}) {
  if (confine) useDisk();
  const sandbox = createSandbox();
  let server = await serveHere(sandbox, limits);
  const call = (operation, input = {}) => server.client.call(operation, { repo: REPO, ...input });
  await server.client.call("repo_create", { name: "hello" });
  await server.client.call("agent_create", { name: "reviewer" });
  await call("role_grant", { principal: "reviewer", role: "maintainer" });
  if (policy) await call("policy_set", { policy });

  async function approve(ask) {
    await call("ask_answer", { ask, action: "grant" });
    await call("queue_drain");
  }

  async function land(contents) {
    const { head } = await call("repo_get");
    const edits = Object.entries(contents).map(([path, content]) => ({ path, content }));
    await approve((await call("changeset_submit", { base: head, message: "By hand", files: edits })).review_ask);
  }

  /** `agent` is a command for `--agent`, or another runner's flag and value. */
  const workCommand = (agent, args = [], env = {}): [string[], RunOptions] => [
    ["work", "-R", REPO, ...(Array.isArray(agent) ? agent : ["--agent", agent]), ...args],
    { env: { ...(local ? {} : server.env), ...(confine && BY_DEFAULT), OUT: sandbox.root, ...env } },
  ];
  const start = (agent, args = [], env = {}) => sandbox.start(...workCommand(agent, args, env));

  /** Runs `zz work` to its end, whatever its exit code. */
  const run = (agent, args = [], env = {}) => sandbox.zz(...workCommand(agent, args, env));

  async function swarm(size, agent, args = [], env = {}) {
    if (local) await server.stop();
    const one = () => (size === 1 ? run(agent, args, env) : start(agent, args, env).exited);
    const results = await Promise.all(Array.from({ length: size }, one));
    if (local) server = await serveHere(sandbox, limits);
    return results;
  }

  /** Runs one `zz work`, which must succeed, and gives what it printed. */
  async function work(agent, args = ["--once"], env = {}) {
    const [result] = await swarm(1, agent, args, env);
    expect(result.code, result.stdout + result.stderr).toBe(0);
    return result.stdout;
  }

  const task = (id) => call("task_get", { task: id });
  if (confine) await sandbox.ok(["sandbox", "save", "-R", REPO, "--env", "OUT", "--sandbox-write", "."], server);
  if (Object.keys(files).length > 0) await land(files);
  return {
    sandbox,
    server: () => server,
    call,
    approve,
    land,
    start,
    run,
    swarm,
    work,
    task,
    post: async (description, more = {}) =>
      (await call("ask_post", { kind: "work", payload: { description }, ...more })).id,
    pauses: async () => (await call("history_list", { limit: 1_000 })).items.filter(({ type }) => type === "PAUSE"),
    tasks: async () => (await call("task_list", { limit: 1_000 })).items,
    changeset: async (id) => call("changeset_get", { changeset: (await task(id)).changeset }),
    read: async (path, more = {}) => (await call("file_read", { path, ...more })).content,
    /** A file that an agent wrote under $OUT. */
    out: (name) => (existsSync(sandbox.path(name)) ? readFileSync(sandbox.path(name), "utf8") : ""),
  };
}
