import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { resolveModel } from "../../src/worker/model/model.ts";
import { modelRunner } from "../../src/worker/model/runner.ts";
import { createSandbox } from "../support/cli.ts";
import { FORMATS, type Format, KEY, type Script, startProvider, type Turn } from "../support/provider.ts";

const call = (name: string, input: unknown = {}): Turn => ({ calls: [[name, input]] });
const FINISH = call("finish");
const error = (status: number, message: string, type?: string, headers?): Turn => ({
  error: { status, message, type, headers },
});

async function start(format: Format, script: Script = [], files: Record<string, string | Buffer> = {}) {
  const provider = await startProvider(format, script);
  const { root } = createSandbox();
  const folder = join(root, "work");
  execFileSync("git", ["init", "-q", folder]);
  for (const [path, content] of Object.entries(files)) writeFileSync(join(folder, path), content);
  const result = join(root, "result.json");
  const env = { PATH: process.env.PATH, ...provider.env, ZZ_ASK_KIND: "work", ZZ_RESULT: result };
  const run = ({ price = undefined, wrapper = undefined, brief = "The brief", id = provider.model, ...options } = {}) =>
    modelRunner({
      model: resolveModel(id, { OPENAI_BASE_URL: provider.url, OPENAI_API_KEY: KEY, ...env }, price),
      maxTurns: 20,
      retryWaitsMs: [0, 0],
      ...options,
    }).run({ folder, brief, env, wrapper, signal: new AbortController().signal, onOutput() {} });

  /** What the tools answer to `calls`. */
  async function use(calls: Turn["calls"], options = {}) {
    script.push({ calls }, FINISH);
    expect(await run(options)).toEqual({ status: "finished" });
    return provider.requests.at(-1).results;
  }
  return { ...provider, root, folder, result, run, use, read: (path) => readFileSync(join(folder, path), "utf8") };
}

describe("the tools", () => {
  test("read, list, search and edit", async () => {
    const files = {
      "é.txt": "\ufeffone\r\ntwo\r\ntwo\r\n",
      "old.txt": Buffer.from([0xe9]),
      ".gitignore": "no.txt",
      "no.txt": "two",
    };
    const { use, read } = await start("openai", [], files);
    expect(
      await use([
        ["write_file", { path: "src/a.ts", content: "1\n2\n3\n" }],
        ["read_file", { path: "src/a.ts", first_line: 2, lines: 1 }],
        ["list_files", {}],
        ["list_files", { glob: "**/*.ts" }],
        ["edit_file", { path: "é.txt", old_text: "two", new_text: "2" }],
        ["edit_file", { path: "é.txt", old_text: "one\ntwo", new_text: "$&\n1" }],
        ["edit_file", { path: "old.txt", old_text: "a", new_text: "b" }],
        ["search", { pattern: "tw(o|$(x))" }],
        ["search", { pattern: "two", path: "src" }],
        ["read_file", '{"path": '],
        ["fly", {}],
        ["write_file", { content: "x".repeat(10_000) }],
      ]),
    ).toEqual([
      "Written.",
      "2\n[Lines 2 to 2 of 3.]",
      ".gitignore\nno.txt\nold.txt\nsrc/\né.txt",
      "src/a.ts\n",
      expect.stringContaining("2 times"),
      "Edited.",
      expect.stringContaining("not UTF-8"),
      "é.txt:3:two\r\n",
      "Nothing matches.",
      expect.stringContaining("Invalid input"),
      expect.stringContaining("unavailable tool"),
      "Invalid input for write_file: path is missing.",
    ]);
    expect(read("é.txt")).toBe("\ufeff$&\r\n1\r\ntwo\r\n");
  });

  test("keep to the folder, through links and ..", async () => {
    const { use, root, folder } = await start("anthropic");
    const outside = join(root, "work-other");
    mkdirSync(outside);
    writeFileSync(join(outside, "private"), "hidden");
    symlinkSync(outside, join(folder, "out"));
    symlinkSync(join(outside, "private"), join(folder, "link"));
    symlinkSync(join(outside, "new"), join(folder, "dangling"));
    const paths = [
      "../work-other/private",
      `${outside}/private`,
      "out/private",
      "out/a/b",
      "link",
      "dangling",
      ".git/config",
    ];
    const input = { content: "x", old_text: "hidden", new_text: "x", pattern: "." };
    const tools = ["read_file", "write_file", "edit_file", "list_files", "search"];
    const answers = await use(tools.flatMap((name) => paths.map((path) => [name, { ...input, path }])));
    expect(answers).toHaveLength(35);
    for (const answer of answers) expect(answer).toMatch(/outside the working folder|leads nowhere|git's own/);
    const [found, ...listed] = await use([
      ["search", { pattern: "hidden" }],
      ["list_files", { glob: "out/*" }],
      ["list_files", { glob: "../*/*" }],
    ]);
    expect(found).toBe("Nothing matches.");
    expect(listed.join()).not.toContain("private");
    expect([readdirSync(outside), readFileSync(join(outside, "private"), "utf8")]).toEqual([["private"], "hidden"]);
  });

  test("run commands in the wrapper, without keys, and cap their time and output", async () => {
    const { use } = await start("anthropic", [], { long: "line\n".repeat(10_000) });
    const [seen, flood, slow, page] = await use(
      [
        ["run_command", { command: 'echo "$WRAPPED[$ANTHROPIC_API_KEY$ZZ_RESULT]"; exit 3' }],
        ["run_command", { command: "seq 100000" }],
        ["run_command", { command: "sleep 600", timeout_seconds: 0.05 }],
        ["read_file", { path: "long" }],
      ],
      { wrapper: ["env", "WRAPPED=yes"] },
    );
    expect([seen, slow]).toEqual(["yes[]\n[Exit code 3]", "[Timed out after 0.05 s]"]);
    expect(flood).toMatch(/^1\n2\n.*\[559295 characters left out\].*\n100000\n\[Exit code 0\]$/s);
    expect(page).toBe(`${"line\n".repeat(5960)}[Lines 1 to 5960 of 10000.]`);
  });
});

describe.each(FORMATS)("a run in the %s format", (format) => {
  test("acts on no truncated reply, and on no finish beside a call that failed", async () => {
    const { run, folder, result, model } = await start(format, [
      { ...call("write_file", { path: "half", content: "ha" }), truncated: true },
      {
        calls: [
          ["finish", { message: "Early" }],
          ["edit_file", '{"path": "gone", "old_te'],
        ],
      },
      { text: "All done." },
      call("finish", { message: "Late" }),
    ]);
    expect(await run()).toEqual({ status: "finished" });
    expect(existsSync(join(folder, "half"))).toBe(false);
    expect(JSON.parse(readFileSync(result, "utf8"))).toEqual({ message: "Late", model });
  });

  test("ends at its limits, and says what it cost", async () => {
    const look = call("list_files");
    const { run, script, result } = await start(format, [look, { text: "Hm." }, look, look, look, {}, { text: "No." }]);
    expect(await run({ maxTurns: 3 })).toEqual({ status: "failed", reason: expect.stringContaining("--max-turns 3") });
    expect(await run({ maxUsd: 1.5, price: { input: 500, output: 5000 } })).toEqual({
      status: "failed",
      reason: expect.stringContaining("--max-run-usd 1.5"),
      costUsd: 2,
    });
    expect(await run()).toEqual({ status: "failed", reason: expect.stringContaining("without calling finish") });
    expect([script, existsSync(result)]).toEqual([[], false]);
  });

  test("is an outage if the provider never answers", async () => {
    const { run, requests } = await start(format, Array(3).fill({ deaf: true }));
    expect(await run()).toEqual({
      status: "outage",
      reason: expect.stringContaining("can't be reached at http://127.0.0.1"),
    });
    expect(requests).toHaveLength(3);
  });

  test.each([
    [error(404, "model: test-model", "not_found_error"), "unusable", /was not found/],
    [error(429, "Check your plan.", "insufficient_quota"), "unusable", /no credit/],
    [error(429, "Monthly cap.", "enforced_spend_limit_reached"), "unusable", /no credit/],
    [error(400, "gemma does not support tools"), "unusable", /can't call tools/],
    [error(429, "Slow down.", "rate_limit_error", { "retry-after": "3600" }), "outage", /HTTP 429/],
    [error(400, "API key not valid. Please pass a valid API key."), "unusable", /key for \S+ was refused/],
    [error(400, "Private words"), "failed", /^\S+ refused a request, with HTTP 400\.$/],
    [error(400, "prompt is too long"), "failed", /too long for/],
  ])("does not retry %j", async (turn, status, reason) => {
    const { run, requests } = await start(format, [turn]);
    expect(await run()).toMatchObject({ status, reason: expect.stringMatching(reason) });
    expect(requests).toHaveLength(1);
  });

  test("says when a limit resets", async () => {
    const spent =
      "You have reached your specified API usage limits. You will regain access on 2099-01-01 at 00:00 UTC.";
    const { run } = await start(format, [error(400, spent), error(429, "Wait.", "", { "retry-after": "7200" })]);
    const secondsAfter = async (ms: number) => ((await run()).resetsAt.getTime() - ms) / 1_000;
    expect(await secondsAfter(Date.UTC(2099, 0))).toBeCloseTo(0, -2);
    expect(await secondsAfter(Date.now())).toBeCloseTo(7_200, -3);
  });

  test("is shortened when the provider refuses its length, or before, and keeps its brief", async () => {
    const read = call("read_file", { path: "long" });
    const tooLong =
      format === "openai"
        ? error(400, "Too many.", "context_length_exceeded")
        : error(400, "prompt is too long: 9 tokens > 8 maximum");
    const full = { ...read, usage: { input: 9_000 } };
    const { run, requests } = await start(format, [read, read, tooLong, full, FINISH], {
      long: "line\n".repeat(4_000),
    });
    const brief = "Do all of this. ".repeat(200);
    expect(await run({ brief, contextTokens: 10_000 })).toEqual({ status: "finished" });
    for (const { said, results } of requests.slice(3)) {
      expect(said).toContain(brief);
      expect(said).toContain("called read_file");
      expect(said.length).toBeLessThan(requests[2].said.length / 2);
      expect(results).toEqual([]);
    }
  });
});

test.each([
  ["google", "gemini-3-pro", '"thoughtSignature":"sealed"'],
  ["custom", "gemini-3-pro", '"thought_signature":"sealed"'],
  ["openrouter", "google/gemini-3-pro", '"data":"sealed"'],
  ["openai", "gpt-5", '"encrypted_content":"sealed"'],
] as const)("%s/%s gets its thoughts back with its tool's result", async (format, name, expected) => {
  const { run, requests } = await start(format, [{ ...call("list_files"), thought: "sealed" }, FINISH]);
  expect(await run({ id: `${format}/${name}` })).toEqual({ status: "finished" });
  expect(requests[1].said).toContain(expected);
});

test("OpenAI is asked to store nothing, and its tools may have optional inputs", async () => {
  const { run, requests } = await start("openai", [FINISH]);
  await run({ id: "openai/gpt-5" });
  expect(requests[0].body).toMatchObject({ store: false, include: ["reasoning.encrypted_content"] });
  expect(new Set(requests[0].body.tools.map(({ strict }) => strict))).toEqual(new Set([false]));
});

test("a server at OPENAI_BASE_URL that has only chat completions is asked for Responses just once", async () => {
  const { run, requests } = await start("custom", [call("list_files"), FINISH]);
  expect(await run({ id: "openai/local" })).toEqual({ status: "finished" });
  expect(requests.map(({ body }) => "messages" in body)).toEqual([false, true, true]);
});

test("Anthropic is asked to cache the system prompt and the conversation, in at most four places", async () => {
  const { run, requests } = await start("anthropic", [...Array(4).fill(call("list_files")), FINISH]);
  await run();
  const { system, messages } = requests.at(-1).body;
  expect(system[0].cache_control).toEqual({ type: "ephemeral" });
  expect(messages.flatMap(({ content }, index) => (content.at(-1).cache_control ? [index] : []))).toEqual([6, 8]);
});

test("OpenRouter's own figure outranks a price, and it is asked to cache for Anthropic", async () => {
  const { run, requests } = await start("openrouter", [{ ...FINISH, usage: { cost: 0.25 } }]);
  expect((await run({ id: "openrouter/anthropic/x", price: { input: 1, output: 1 } })).costUsd).toBe(0.25);
  expect(requests[0].body).toMatchObject({ model: "anthropic/x", cache_control: { type: "ephemeral" } });
});

test.each([
  [["--model", "sonnet"], {}, /PROVIDER\/NAME/],
  [["--model", "custom/x"], {}, /ZZ_MODEL_BASE_URL/],
  [["--model", "custom/x"], { ZZ_MODEL_BASE_URL: "nowhere" }, /http or https URL/],
  [["--model", "openai/x", "--max-run-usd", "1"], {}, /needs the price/],
  [["--model", "openai/x", "--price", "3"], {}, /two to four prices/],
  [["--agent", "true", "--max-turns", "3"], {}, /need --model/],
])("zz work %j is refused before any request", async (args, more, message) => {
  const { env, requests } = await startProvider("openai");
  const { code, stderr } = await createSandbox().start(["work", ...args], { env: { ...env, ...more } }).exited;
  expect([code === 0, stderr, requests]).toEqual([false, expect.stringMatching(message), []]);
});

test("a provider that needs a key is refused without one", () => {
  expect(() => resolveModel("anthropic/x", {})).toThrow(/ANTHROPIC_API_KEY is not set/);
});
