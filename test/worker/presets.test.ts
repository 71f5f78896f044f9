import { chmodSync, readFileSync } from "node:fs";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { commandRunner } from "../../src/worker/agent/command-runner.ts";
import { PRESETS } from "../../src/worker/agent/presets.ts";
import { resetTimeIn } from "../../src/worker/agent/reset-time.ts";
import { createSandbox } from "../support/cli.ts";

const STAND_IN = `#!/bin/sh
[ "$2" = --help ] && exit
[ "$1" = db ] && exec cat database
printf '%s\\n' "$@" > args; for last; do :; done; if [ -f "$last" ]; then cat "$last"; else cat; fi > given
cat events; cat errors >&2; [ "$CODE" = hang ] && sleep 600; exit "$CODE"`;

const RECORDED_AT = new Date("2026-12-29T21:11:00Z");

beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"], now: RECORDED_AT }));
afterEach(() => void vi.useRealTimers());

/** What the real tool printed against a scripted model, less the events and fields that zz has no use for. */
function recorded(tool: string, name: string) {
  const lines = readFileSync(new URL(`recorded/${tool}.jsonl`, import.meta.url), "utf8")
    .trimEnd()
    .split("\n");
  return lines.map((line) => JSON.parse(line)).find(({ run }) => run === name) ?? expect.unreachable(name);
}

/** Runs a stand-in for the tool, which prints these events. */
async function run(
  agent: string,
  { events = [], stderr = "", code = 0, database = "" } = {},
  { onLog = () => {}, ...more } = {},
) {
  const { root, path, write } = createSandbox();
  const lines = events.map((event) => `${JSON.stringify(event)}\n`);
  write({ [agent]: STAND_IN, events: lines.join(""), errors: stderr, brief: "A job", database });
  chmodSync(path(agent), 0o755);
  const PATH = `${root}:${process.env.PATH}`;
  const seen = { log: "", warnings: [] };
  const end = await commandRunner({ agent, path: PATH }).run({
    folder: root,
    brief: "A job",
    env: { PATH, CODE: String(code), ZZ_BRIEF: path("brief"), ZZ_RESULT: path("result.json") },
    signal: new AbortController().signal,
    onOutput(text) {
      seen.log += text;
      onLog();
    },
    onWarning: (reason) => seen.warnings.push(reason),
    ...more,
  });
  return { ...end, ...seen, read: (name: string) => readFileSync(path(name), "utf8") };
}

const replay = (tool: string, name: string) => run(tool, recorded(tool, name));

test.each([...PRESETS.keys()])("%s gets the brief, and never on its command line", async (name) => {
  const { read, costUsd } = await run(name);
  expect(read("given")).toBe("A job");
  expect(read("args")).toContain("/result.json");
  expect(read("args")).not.toContain("A job");
  expect(costUsd).toBeUndefined();
});

test.each([
  ["claude", "bypassPermissions", "acceptEdits"],
  ["codex", "--dangerously-bypass-approvals-and-sandbox", "workspace-write"],
  ["gemini", "yolo", "auto_edit"],
])("%s runs with %s only in the sandbox, and with %s outside it", async (name, free, cautious) => {
  const modes = async (more) =>
    (await run(name, {}, more))
      .read("args")
      .split("\n")
      .filter((word) => [free, cautious].includes(word));
  expect([await modes({ wrapper: ["env"] }), await modes({})]).toEqual([[free], [cautious]]);
});

test.each([
  ["claude", "denies", 0.018, /^> Write \/tree\/a.txt\n> Bash node -e 1 .*\nDone.\n/s],
  ["claude", "subagents", 0.027, /^> Agent /],
  ["codex", "works", undefined, /\n> shell .*rm old.txt.*\nDone.\n$/],
  ["gemini", "denies", undefined, /^> write_file \/tree\/a.txt\n.*\nDone.\n$/s],
  ["opencode", "works", 0.018, /^> write \/tree\/a.txt\n> bash node -e 1 .*\nDone.\n$/s],
  ["pi", "works", 0.024, /^> write \/tree\/a.txt\n> bash node -e 1 .*\nDone.\n$/s],
])("the run of %s that %s gives its cost, and a log that a person can read", async (tool, name, usd, log) => {
  const costUsd = usd && expect.closeTo(usd, 9);
  expect(await replay(tool, name)).toMatchObject({ status: "finished", costUsd, log: expect.stringMatching(log) });
});

test.each([
  ["claude", "subagents", "claude-sonnet-4-5"],
  ["claude", "bad key", undefined],
  ["pi", "works", "claude-opus-5-5"],
  ["gemini", "denies", undefined],
])("the run of %s named %s gives the model %s", async (tool, name, model) => {
  expect((await replay(tool, name)).model).toBe(model);
});

test("Gemini CLI gives the model that it was told to use", async () => {
  expect((await run("gemini", { events: [{ type: "init", model: "gemini-pro" }] })).model).toBe("gemini-pro");
});

test.each([
  ["claude", ["Bash node -e 1 && rm old.txt && echo {} > $ZZ_RESULT", "Bash touch ~/outside"]],
  ["codex", ["shell /bin/bash -lc 'touch ~/x'"]],
  [
    "gemini",
    ["run_shell_command node -e 1 && rm old.txt && echo {} > $ZZ_RESULT", "run_shell_command touch ~/outside"],
  ],
  ["opencode", ["bash rm old.txt"]],
])("what %s denied is reported", async (tool, calls) => {
  const { log, warnings } = await replay(tool, "denies");
  expect(log.match(/(?<=^Denied: ).*/gm)).toEqual(calls);
  expect(warnings).toEqual([expect.stringContaining(`${tool} denied "${calls.join('", "')}".`)]);
});

test.each([
  ["claude", "five-hour limit", "2026-12-29T23:11:31Z"],
  ["claude", "monthly limit", "2026-12-29T23:11:31Z"],
  ["claude", "usage limit", "2027-01-01T00:00Z"],
  // Codex gives local time, to the minute.
  ["codex", "usage limit", `${RECORDED_AT.toDateString()} 23:12`],
  ["gemini", "429", "2026-12-29T23:11Z"],
  ["opencode", "usage limit", "2027-01-01T00:00Z"],
  ["pi", "usage limit", "2027-01-01T00:00Z"],
])("%s's %s lasts until %s", async (tool, name, time) => {
  if (tool === "codex") vi.setSystemTime(new Date(RECORDED_AT.toDateString()));
  expect(await replay(tool, name)).toMatchObject({ status: "outage", resetsAt: new Date(time), costUsd: undefined });
});

const each = (name: string, tools: Iterable<string>, status: string, reason: RegExp) =>
  [...tools].map((tool) => [tool, name, status, reason] as const);

test.each([
  ...each("429", ["claude", "codex", "opencode", "pi"], "outage", /is limiting it/),
  ...each("no credit", ["claude", "codex"], "outage", /is limiting it/),
  ...each("daily limit", ["gemini"], "outage", /is limiting it/),
  ...each("lost connection", PRESETS.keys(), "outage", /can't be reached/),
  ...each("no login", PRESETS.keys(), "unusable", /needs a login: "\w/),
  ...each("bad key", PRESETS.keys(), "unusable", /needs a login: ".*key/),
  ...each("401", ["gemini"], "unusable", /needs a login/),
  ...each("unknown model", ["claude"], "unusable", /can't use its model/),
  ...each("no provider", ["opencode"], "unusable", /can't use its model: "Model not found/),
  ...each("long prompt", ["claude"], "failed", /exited with code 1/),
  ...each("bad request", ["claude", "codex"], "failed", /exited with code 1/),
])("%s with %s is: %s", async (tool, name, status, reason) => {
  expect(await replay(tool, name)).toMatchObject({ status, reason: expect.stringMatching(reason) });
});

test("Claude's errors are known by their fields, whatever their words", async () => {
  const { events, ...rest } = recorded("claude", "five-hour limit");
  const reworded = JSON.parse(JSON.stringify(events).replaceAll(/You've hit[^"]*/g, "Come back later"));
  expect(await run("claude", { ...rest, events: reworded })).toMatchObject({
    status: "outage",
    resetsAt: expect.any(Date),
  });
});

test("OpenCode is asked what its subagents cost, and the worker is warned if it does not say", async () => {
  const task = { type: "tool_use", sessionID: "ses_1", part: { tool: "task" } };
  const events = [task, { type: "step_finish", part: { cost: 1 } }];
  expect(await run("opencode", { events, database: '[{"cost": 3}]' })).toMatchObject({ costUsd: 3, warnings: [] });
  expect(await run("opencode", { events })).toMatchObject({
    costUsd: 1,
    warnings: [expect.stringContaining("subagents")],
  });
});

const TALK = "API Error: 429 rate limit, connection refused, not logged in";

test.each([
  ["claude", { type: "result", is_error: true, result: TALK }],
  ["codex", { type: "item.completed", item: { type: "agent_message", text: TALK } }],
  ["gemini", { type: "message", role: "assistant", content: TALK }],
  ["opencode", { type: "text", part: { text: TALK } }],
  ["pi", { type: "message_end", message: { role: "assistant", content: [{ text: TALK }] } }],
])("%s's work may speak of limits and logins, and still be what failed", async (tool, event) => {
  expect((await run(tool, { events: [null, event], stderr: TALK, code: 1 })).status).toBe("failed");
});

test("an error that the tool gets over is no failure, and one that it doesn't is, even with exit code 0", async () => {
  const events = [...recorded("pi", "429").events, ...recorded("pi", "works").events];
  expect((await run("pi", { events })).status).toBe("finished");
  events.push({ type: "message_end", message: { role: "assistant", stopReason: "error", errorMessage: "400 Bad" } });
  expect((await run("pi", { events })).status).toBe("failed");
});

test("a run whose time is up is an outage only if the tool was waiting for its provider", async () => {
  const [retry] = recorded("claude", "lost connection").events;
  const [call] = recorded("claude", "denies").events;
  const statusAfter = async (events) => {
    const stop = new AbortController();
    return (await run("claude", { events, code: "hang" }, { signal: stop.signal, onLog: () => stop.abort() })).status;
  };
  expect([await statusAfter([call, retry]), await statusAfter([retry, call])]).toEqual(["outage", "failed"]);
});

test("OpenCode's silent wait for a limit to end is cut short", async () => {
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const onLog = () => queueMicrotask(() => vi.advanceTimersByTime(300_000));
  expect((await run("opencode", { ...recorded("opencode", "waits"), code: "hang" }, { onLog })).status).toBe("outage");
});

test.each([
  ["or try again at Jan 2nd, 2027 9:05 AM.", new Date(2027, 0, 2, 9, 6)],
  ["Your quota will reset after 2h3m4s.", new Date("2026-12-29T23:14:04Z")],
  ["Please retry in 34.5s.", new Date("2026-12-29T21:11:34.500Z")],
  ["Try again in ~120 min.", new Date("2026-12-29T23:11Z")],
  ["You will regain access on 2020-01-01 at 00:00 UTC.", undefined],
  ["You will regain access on 2027-13-45 at 00:00 UTC.", undefined],
  ["Try again in a while.", undefined],
])("the reset time in %j", (message, time) => {
  expect(resetTimeIn(message)).toEqual(time);
});
