import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { acpRunner } from "../../src/worker/acp/runner.ts";
import { isAlive } from "../sandbox/processes.ts";
import { createSandbox } from "../support/cli.ts";
import { createProject, eventually } from "./project.ts";

const AGENT = `'${process.execPath}' '${fileURLToPath(new URL("acp-agent.mjs", import.meta.url))}'`;

function start(command) {
  const { root, path, write } = createSandbox();
  write({ "tree/kept": "", "run/brief.md": "", private: "mine" });
  const stop = new AbortController();
  const run = { log: "", warnings: [], path, stop };
  const ended = acpRunner(command).run({
    folder: path("tree"),
    brief: "Do it",
    env: { PATH: process.env.PATH, OUT: root, ZZ_RESULT: path("run/result.json") },
    signal: stop.signal,
    onOutput: (text) => {
      run.log += text;
    },
    onWarning: (reason) => run.warnings.push(reason),
  });
  return Object.assign(run, { ended });
}

test("an ACP agent does a task and reviews it", async () => {
  const project = await createProject();
  const id = await project.post("Add slugify()");
  const printed = await project.work(["--acp", `${AGENT} work`], ["--role", "worker,reviewer", "--until-idle"]);
  expect(printed).toContain("Done: 1 submitted, 1 approved. Cost: $0.50.");
  await project.call("queue_drain");
  expect(await project.read("brief.txt")).toContain("Add slugify()");
  expect(await project.sandbox.ok(["ask", "log", id, "-R", "hello"], { env: project.server().env })).toContain(
    "On it.\n> Write\n",
  );
});

test("permissions are confined to the folder and the result, and are given only once", async () => {
  const run = start(`${AGENT} permits`);
  expect(await run.ended).toEqual({ status: "finished" });
  expect(JSON.parse(readFileSync(run.path("run/result.json"), "utf8"))).toEqual([
    ...Array(3).fill("allow_once"),
    ...Array(5).fill("reject_once"),
  ]);
  expect(run.log).toContain("[zz refused Edit: it is outside the folder]");
});

test.each([
  ["folders", "run"],
  ["plain", "tree"],
])("an agent (%s) is given a result file that its own tools may write, in %s", async (kind, folder) => {
  const run = start(`${AGENT} result ${kind}`);
  expect(await run.ended).toEqual({ status: "finished" });
  expect(readFileSync(run.path("run/result.json"), "utf8")).toBe(run.path(folder));
  expect(readdirSync(run.path("tree"))).toEqual(["kept"]);
});

test("a link in place of the result is not followed, and is not left in the folder", async () => {
  const run = start(`${AGENT} result link`);
  expect(await run.ended).toMatchObject({ status: "failed", reason: expect.stringContaining("must be a file") });
  expect([readdirSync(run.path("run")), readdirSync(run.path("tree"))]).toEqual([["brief.md"], ["kept"]]);
});

test.each([
  ["stop max_tokens", "failed", /limit of tokens/],
  ["stop refusal", "failed", /refused/],
  [`error '[-32603, "Internal error", {"details": "Rate limit reached"}]'`, "outage", /limiting/],
  [`error '[-32603, "A private detail"]'`, "failed", /^The agent reported an error, with code -32603\.$/],
  [`error '[500, "exception TypeError: fetch failed sending request"]'`, "outage", /can't be reached/],
  [`error '[401, "Bad key"]'`, "unusable", /needs a login/],
  ["crash", "failed", /did not finish its turn.*code 3/],
  ["login", "unusable", /needs a login/],
  ["future", "unusable", /version 99/],
])("an agent that does %s is %s", async (script, status, reason) => {
  const end = await start(`${AGENT} ${script}`).ended;
  expect(end).toMatchObject({ status, reason: expect.stringMatching(reason) });
  expect(end.costUsd).toBeUndefined();
});

test.each([
  ["zz-no-such-agent", /was not found/, /--acp/],
  ["echo Hello; echo Usage: tool >&2", /did not answer in the Agent Client Protocol.*Usage: tool/, /--agent/],
])("%s stops the worker", async (command, reason, hint) => {
  expect(await start(command).ended).toMatchObject({
    status: "unusable",
    reason: expect.stringMatching(reason),
    hint: expect.stringMatching(hint),
  });
});

test("a program that stays silent is warned of, and then stops the worker", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const run = start("sleep 600");
  vi.advanceTimersByTime(15_000);
  expect(run.warnings).toEqual([expect.stringContaining("has not answered yet")]);
  vi.advanceTimersByTime(105_000);
  vi.useRealTimers();
  expect(await run.ended).toMatchObject({ status: "unusable", reason: expect.stringContaining("did not answer") });
});

test("an agent that ignores a cancel is ended, with all that it started", async () => {
  const run = start(`${AGENT} hang`);
  await eventually(() => run.log).toMatch(/pids .*\n/);
  const pids = run.log.match(/\d+/g).map(Number);
  run.stop.abort();
  expect((await run.ended).status).toBe("failed");
  expect(run.log).toContain("told to cancel");
  await eventually(() => pids.slice(0, process.platform === "linux" ? 2 : 1).filter(isAlive)).toEqual([]);
});
