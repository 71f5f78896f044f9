import { networkInterfaces } from "node:os";
import { expect, onTestFinished } from "vitest";
import { createSandbox, ZZ } from "../support/cli.ts";
import { REPO } from "../support/world.ts";
import { startModel } from "./model.mjs";
import { pathOf, TOOLS } from "./tools.mjs";

export const NAMES = Object.keys(TOOLS);
export const TASK = "Add greeting.txt, which says hello";

/** The trial is root in its namespace. In one more, zz has an ordinary user's id, and none of root's powers. */
const AS_ORDINARY_USER = ["--user", "--map-user=1000", "--map-group=1000"];

const FILES = {
  "package.json": JSON.stringify({ scripts: { test: "node test.js" } }),
  "test.js": 'console.log("Tests passed as user", process.getuid());',
  "old.txt": "old\n",
};

export const writeResult = (result: object) => (request) => ({
  write: request.resultFile,
  content: JSON.stringify(result),
});
export const GREET = { write: "greeting.txt", content: "hello\n" };

export function assertNoNetwork() {
  if (Object.keys(networkInterfaces()).some((name) => name !== "lo"))
    throw new Error("A real agent must not run with a network. Use: npm run test:agents");
}

/** A checkout with one task, and a new home in which the tool has only its settings for a model with this script. */
export async function setUp(tool: string, script, { files = {}, listen = {}, settings = TOOLS[tool].setUp } = {}) {
  assertNoNetwork();
  const sandbox = createSandbox();
  const cwd = await sandbox.checkout("hello", { ...FILES, ...files });
  await sandbox.ok(["init"], { cwd });
  await sandbox.ok(["repo", "ask", TASK], { cwd });
  const model = await startModel(script, listen);
  onTestFinished(model.close);
  const { env: variables, login, files: home } = settings(model.url);
  sandbox.write(home, "home");
  const api = (name: string, input = {}) => sandbox.json(["api", name, JSON.stringify({ repo: REPO, ...input })]);

  const environment = ({ hasLogin = true, env = {} } = {}) => ({
    PATH: pathOf(tool),
    ZZ_SANDBOX: undefined,
    ...variables,
    ...(hasLogin && login),
    ...env,
  });

  /** Starts `zz work`. */
  function start(args: string[], { isRoot = true, ...options } = {}) {
    const words = [ZZ, "work", ...(args.includes("--acp") ? [] : ["--agent", tool]), ...args];
    const at = { cwd, env: environment(options) };
    if (isRoot) return sandbox.spawn(process.execPath, words, at);
    return sandbox.spawn("unshare", [...AS_ORDINARY_USER, process.execPath, ...words], at);
  }

  /** Runs `zz work` to its end. `said` is all that it printed, and the run's log. */
  async function work(args: string[], options = {}) {
    const { code, stdout, stderr } = await start(args, options).exited;
    const [task] = (await api("task_list")).items;
    const { stdout: log } = await sandbox.zz(["ask", "log", task.id], { cwd });
    expect(model.faults).toEqual([]);
    return { code, stdout, stderr, log, task, said: `${stdout}${stderr}${log}` };
  }

  /** Approves the one Changeset, and gives it once the greeting is on the branch. */
  async function land(said: string) {
    const { items } = await api("changeset_list");
    expect(items, said).toHaveLength(1);
    await sandbox.ok(["review", items[0].id, "--approve"], { cwd });
    expect((await api("file_read", { path: "greeting.txt" })).content).toBe("hello\n");
    expect((await api("repo_status")).tasks.landed).toBe(1);
    return items[0];
  }

  return { sandbox, cwd, model, home, api, environment, start, work, land };
}
