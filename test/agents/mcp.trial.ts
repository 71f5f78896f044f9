import { expect, test } from "vitest";
import { setUp, TASK } from "./set-up.ts";

const tool = (call, input) => ({ call, input, namespace: "mcp__zz" });
const askIn = ({ results }) => /ask-\w+/.exec(results.join())[0];
const TAKE_A_TASK = [tool("ask_claim_next", {}), (request) => tool("ask_brief", { ask: askIn(request) })];

/** Runs Codex by itself in the checkout, with this added to its settings. */
async function runCodex({ sandbox, cwd, home, model, environment }, settings, env = {}) {
  sandbox.write({ ".codex/config.toml": `${home[".codex/config.toml"]}\n${settings}` }, "home");
  const words = ["exec", "--strict-config", "--sandbox", "workspace-write", "Do a task from zz"];
  const { code, stdout, stderr } = await sandbox.run("codex", words, { cwd, env: environment({ env }) });
  const said = `${stdout}${stderr}${model.requests.at(-1)?.results}`;
  expect({ code, faults: model.faults }, said).toEqual({ code: 0, faults: [] });
  return said;
}

test("codex lands a task from its checkout, through zz mcp", async () => {
  const trial = await setUp("codex", [
    ...TAKE_A_TASK,
    { run: "echo hello > greeting.txt" },
    (request) => tool("changeset_submit", { ask: askIn(request), message: "Say hello", checkout: ["."] }),
  ]);
  const said = await runCodex(trial, await trial.sandbox.ok(["mcp", "config", "codex"], { cwd: trial.cwd }));
  expect((await trial.land(said)).author).toBe("ada@example.com[codex]");
  expect(trial.model.requests[2].results[1]).toContain(TASK);
});

test("codex lands a task through /mcp", async () => {
  const files = [{ path: "greeting.txt", content: "hello\n" }];
  const baseIn = ({ results }) => /commit\W+(\w{40})/.exec(results.join())[1];
  const trial = await setUp("codex", [
    ...TAKE_A_TASK,
    tool("file_read", { path: "old.txt" }),
    (request) => tool("changeset_submit", { ask: askIn(request), message: "Say hello", base: baseIn(request), files }),
  ]);
  const { sandbox, cwd } = trial;
  const server = await sandbox.serve();
  const settings = await sandbox.ok(["mcp", "config", "codex", "--http"], { cwd, env: server.env });
  const said = await runCodex(trial, settings, { ZZ_TOKEN: server.token });
  await server.stop();
  expect((await trial.land(said)).author).toBe("ada@example.com[codex]");
});
