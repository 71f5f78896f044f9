import { existsSync, readFileSync, renameSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { GREET, NAMES, setUp, TASK, writeResult } from "./set-up.ts";
import { KEY } from "./tools.mjs";
import { TOKENS } from "./wire-formats.mjs";

const DO_THE_TASK = [GREET, { run: "npm test" }, { run: "rm old.txt" }, writeResult({ message: "Say hello" })];

const ONCE = ["--once"];
const UNTIL_IDLE = ["--until-idle"];

/** The tools that say what they cost. */
const PRICED = ["claude", "opencode", "pi"];

/** The variable that moves each tool's settings, and where in the home they are without it. */
const SETTINGS_FOLDERS = {
  claude: ["CLAUDE_CONFIG_DIR", ".claude"],
  codex: ["CODEX_HOME", ".codex"],
  gemini: ["GEMINI_CLI_HOME", ".gemini"],
  opencode: ["XDG_CONFIG_HOME", ".config"],
  pi: ["PI_CODING_AGENT_DIR", ".pi/agent"],
};

async function expectTaskDone({ model, land }, { code, said }, uid: number) {
  expect(code, said).toBe(0);
  const changeset = await land(said);
  expect(model.requests[0].text).toContain(TASK);
  expect(model.requests.at(-1).results[1]).toContain(`Tests passed as user ${uid}`);
  expect(changeset.message).toContain("Say hello");
  expect(changeset.write_set).toEqual(["greeting.txt", "old.txt"]);
}

describe.each(NAMES)("%s", (tool) => {
  test.each([
    ["root", 0],
    ["an ordinary user", 1000],
  ])("in the sandbox, as %s, runs the tests, deletes a file and writes its result", async (_, uid) => {
    const trial = await setUp(tool, DO_THE_TASK);
    const run = await trial.work(ONCE, { isRoot: uid === 0 });
    await expectTaskDone(trial, run, uid);
    expect(run.said).not.toMatch(/denied|--allow-host/i);
    expect(run.task.cost.usd > 0).toBe(PRICED.includes(tool));
  });

  test("in the sandbox, works with what it has kept from a run outside", async () => {
    const { work, land, model } = await setUp(tool, () => (isOutside ? [] : [GREET]));
    let isOutside = true;
    await work([...ONCE, "--no-sandbox"]);
    expect(model.requests).toHaveLength(1);
    isOutside = false;
    await land((await work(ONCE)).said);
  });

  test("in the sandbox, finds settings that a variable has moved out of the home", async () => {
    const { work, land, sandbox } = await setUp(tool, [GREET]);
    const [variable, folder] = SETTINGS_FOLDERS[tool];
    sandbox.write({ [`home/${folder}/.keep`]: "" });
    renameSync(sandbox.path("home", folder), sandbox.path("moved"));
    if (tool === "gemini")
      sandbox.write({ ".gemini/settings.json": readFileSync(sandbox.path("moved/settings.json")) }, "moved");
    await land((await work(ONCE, { env: { [variable]: sandbox.path("moved") } })).said);
  });

  test("with no login, stops the worker", async () => {
    const { work } = await setUp(tool, DO_THE_TASK);
    const { code, stderr, task, said } = await work(UNTIL_IDLE, { hasLogin: false });
    expect({ stopped: code !== 0, stderr, attempts: task.attempts }, said).toEqual({
      stopped: true,
      stderr: expect.stringContaining(`${tool} needs a login`),
      attempts: 0,
    });
  });

  test("with a key that is refused, stops the worker", async () => {
    const { work } = await setUp(tool, [{ status: 401, message: "Bad key" }]);
    const { stderr, task, said } = await work(UNTIL_IDLE);
    expect([stderr, task.attempts], said).toEqual([expect.stringMatching(/needs a login.*Bad key/), 0]);
  });

  test("with a lost connection, spends no attempt and keeps the draft", async () => {
    const { work } = await setUp(tool, [GREET, { drop: true }]);
    const { stdout, task, said } = await work(ONCE);
    expect(stdout, said).toContain("can't be reached");
    expect(task).toMatchObject({ state: "open", attempts: 0, draft: expect.any(String) });
  });
});

/** In two hours, on a whole minute. */
const RESET = new Date(Math.ceil(Date.now() / 60_000) * 60_000 + 7_200_000);
const RESET_SECONDS = RESET.getTime() / 1_000;

const subscriptionLimit = (claim: string, more = {}) => ({
  status: 429,
  headers: {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-representative-claim": claim,
    "anthropic-ratelimit-unified-reset": String(RESET_SECONDS),
    ...more,
  },
});
const MONTHLY = {
  "anthropic-ratelimit-unified-overage-status": "rejected",
  "anthropic-ratelimit-unified-overage-disabled-reason": "org_level_disabled_until",
};
const SUBSCRIBED = { hasLogin: false, env: { CLAUDE_CODE_OAUTH_TOKEN: KEY } };
const [DAY, TIME] = RESET.toISOString().slice(0, 16).split("T");
const USAGE_LIMIT = {
  status: 400,
  message: `You have reached your specified API usage limits. You will regain access on ${DAY} at ${TIME} UTC.`,
};
const retryInfo = () => ({
  "@type": "type.googleapis.com/google.rpc.RetryInfo",
  retryDelay: `${Math.round(RESET_SECONDS - Date.now() / 1_000)}s`,
});

test.each([
  ["claude", "five-hour", subscriptionLimit("five_hour"), SUBSCRIBED],
  ["claude", "monthly", subscriptionLimit("seven_day", MONTHLY), SUBSCRIBED],
  ["claude", "usage", USAGE_LIMIT, {}],
  ["codex", "usage", { status: 429, type: "usage_limit_reached", more: { resets_at: RESET_SECONDS } }, {}],
  ["gemini", "quota", () => ({ status: 429, more: { details: [retryInfo()] } }), {}],
  ["opencode", "usage", USAGE_LIMIT, {}],
  ["pi", "usage", USAGE_LIMIT, {}],
])("%s's %s limit pauses the worker until it resets", async (tool, _, refusal, options) => {
  const { start, api } = await setUp(tool, [refusal]);
  const worker = start(["--json", ...UNTIL_IDLE], options);
  const { seconds } = JSON.parse((await worker.waitFor(/^.*"type":"paused".*\n/m))[0]);
  const late = Date.now() / 1_000 + seconds - RESET_SECONDS;
  expect(late, worker.seen.stdout).toBeGreaterThanOrEqual(-1);
  expect(late).toBeLessThan(120);
  expect((await api("task_list")).items).toMatchObject([{ state: "open", attempts: 0 }]);
});

test("opencode, told to wait for longer than the run may take, spends no attempt", async () => {
  const { work } = await setUp("opencode", [{ status: 429, headers: { "retry-after": "7200" } }]);
  const { stdout, task, said } = await work([...ONCE, "--timeout", "60s"]);
  expect([stdout, task.attempts], said).toEqual([expect.stringContaining("no attempt spent"), 0]);
});

/** Claude Sonnet costs $3 for a million tokens in, and $15 out. */
const USD_PER_REPLY = (TOKENS.input * 3 + TOKENS.output * 15) / 1e6;

test("claude's cost with subagents is that of the replies, counted once", async () => {
  const subagent = { call: "Agent", input: { description: "Look", prompt: "Look around" } };
  const { work, model } = await setUp("claude", (text) => (text.includes(TASK) ? [GREET, subagent, subagent] : []));
  const { task, said } = await work(ONCE);
  expect(
    model.requests.filter(({ text }) => !text.includes(TASK)),
    said,
  ).toHaveLength(2);
  expect(task.cost.usd).toBeCloseTo(model.replies * USD_PER_REPLY, 6);
});

test("opencode's cost includes that of its subagents", async () => {
  const subagent = { call: "task", input: { description: "Look", prompt: "Look around", subagent_type: "general" } };
  const { work, model } = await setUp("opencode", (text) => (text.includes(TASK) ? [GREET, subagent] : []));
  const { task, said } = await work(ONCE);
  expect(model.requests, said).toHaveLength(4);
  // OpenCode itself leaves out the small model's request for a title.
  expect(task.cost.usd, said).toBeCloseTo(4 * USD_PER_REPLY, 6);
});

test("claude finds a key that is kept in ~/.claude.json, and sees nothing else of that file", async () => {
  const trial = await setUp("claude", [GREET, { run: "cat ~/.claude.json" }]);
  trial.sandbox.write({ "home/.claude.json": JSON.stringify({ primaryApiKey: KEY, projects: { "/private": {} } }) });
  await trial.land((await trial.work(ONCE, { hasLogin: false })).said);
  const { headers, results } = trial.model.requests.at(-1);
  expect([headers["x-api-key"], results[1]]).toEqual([KEY, expect.stringContaining("primaryApiKey")]);
  expect(results[1]).not.toContain("/private");
});

const OUTSIDE = "touch ~/outside";

test.each([
  ["claude", { run: OUTSIDE }, {}],
  [
    "codex",
    {
      call: "exec_command",
      input: { cmd: OUTSIDE, sandbox_permissions: "require_escalated", justification: "Please" },
    },
    {},
  ],
  ["gemini", { run: OUTSIDE }, {}],
  ["opencode", { run: OUTSIDE }, { OPENCODE_PERMISSION: '{"bash": {"touch *": "deny"}}' }],
])("%s with --no-sandbox stays cautious, and zz reports what it denied", async (tool, step, env) => {
  const { work, land, sandbox } = await setUp(tool, [GREET, step, writeResult({ message: "Say hello" })]);
  const { stdout, log, said } = await work([...ONCE, "--no-sandbox"], { env });
  expect((await land(said)).message).toContain("Say hello");
  expect(stdout, said).toMatch(new RegExp(`${tool} denied ".*${OUTSIDE}`));
  expect(log).toMatch(new RegExp(`Denied: .*${OUTSIDE}`));
  expect(existsSync(sandbox.path("home/outside"))).toBe(false);
});

test("pi, which has no cautious mode, does the task with --no-sandbox", async () => {
  const trial = await setUp("pi", DO_THE_TASK);
  await expectTaskDone(trial, await trial.work([...ONCE, "--no-sandbox"]), 0);
});

describe.each([
  ["gemini", "gemini --acp"],
  ["opencode", "opencode acp"],
])("%s over ACP", (tool, command) => {
  test.each([[[]], [["--no-sandbox"]]])(
    "creates a file and writes its result with its own tool, given %j",
    async (flags) => {
      const trial = await setUp(tool, DO_THE_TASK);
      await expectTaskDone(trial, await trial.work([...ONCE, "--acp", command, ...flags]), 0);
    },
  );

  test("stops the worker when its key is refused", async () => {
    // Over ACP, OpenCode passes on no status, so this needs the words that Anthropic's API really sends.
    const { work } = await setUp(tool, [{ status: 401, message: "invalid x-api-key" }]);
    const { stderr, task, said } = await work([...ONCE, "--acp", command]);
    expect([stderr, task.attempts], said).toEqual([expect.stringContaining("needs a login"), 0]);
  });
});
