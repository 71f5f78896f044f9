import { rmSync } from "node:fs";
import { parse as parseToml } from "smol-toml";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";
import { overStdio } from "./support.ts";

async function project(files) {
  const sandbox = createSandbox();
  const cwd = await sandbox.checkout("hello", files);
  await sandbox.ok(["init"], { cwd });
  const { id: ask } = await sandbox.json(["repo", "ask", "Tidy up"], { cwd });
  return { sandbox, cwd, ask };
}

test("in a checkout, an agent names no repo, and submits paths as they are on disk", async () => {
  const { sandbox, cwd, ask } = await project({
    "src/a": "a\n",
    "src/gone": "x\n",
    mine: "1\n",
    ".gitignore": "*.log\n",
  });
  const { args } = (await sandbox.json(["mcp", "config", "cursor"], { cwd })).mcpServers.zz;
  const agent = await overStdio(sandbox, args.slice(2).with(-1, cwd));
  expect(Buffer.byteLength(JSON.stringify(await agent.client.listTools()))).toBeLessThan(6_000);
  expect((await agent.call("ask_claim_next")).claim.holder).toBe("ada@example.com[cursor]");
  expect((await agent.call("ask_brief", { ask })).text).toContain("changeset_submit with ask, message and checkout");
  const submit = (checkout, more) => ["changeset_submit", { ask, message: "Tidy", checkout, ...more }];
  expect(await agent.refusal(...submit(["."]))).toBe("nothing_to_submit");

  await sandbox.commit(cwd, { "src/committed": "c\n" });
  sandbox.write({ "src/a": "b\n", "src/b.png": Buffer.from([0, 255]), "src/x.log": "", mine: "2\n" }, cwd);
  rmSync(sandbox.path(cwd, "src/gone"));
  const status = await sandbox.git(["status", "--short"], { cwd });
  expect(await agent.refusal(...submit(["src", "typo"]))).toBe("nothing_to_submit");
  expect(await agent.refusal(...submit(["../home"]))).toBe("invalid_input");
  expect(await agent.refusal(...submit(["src"], { repo: "ada@example.com/other" }))).toBe("no_checkout");
  const { id, files } = await agent.call(...submit(["src/"]));
  expect(files).toEqual(["src/a", "src/b.png", "src/committed", "src/gone"]);
  expect(await sandbox.git(["status", "--short"], { cwd })).toBe(status);

  await sandbox.ok(["review", id, "--approve"], { cwd });
  await eventually(async () => (await agent.call("file_read", { path: "src/a" })).text).toBe("b\n");
  expect((await agent.call("file_read", { path: "mine" })).text).toBe("1\n");
  expect((await agent.call("file_read", { path: "src/b.png" })).text).toBe("AP8=");
});

test("when input ends, calls are answered, waits end and claims are released", async () => {
  const { sandbox, cwd, ask } = await project();
  const call = (id, name, input) =>
    JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: input } });
  const wait = { kinds: ["changeset_review"], wait_seconds: 300 };
  const input = `not json\n${call(1, "ask_claim", { ask })}\n${call(2, "ask_claim_next", wait)}\n`;
  const { code, stdout, stderr } = await sandbox.zz(["mcp"], { cwd, input });
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining("JSON") });
  const replies = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(JSON.parse(replies.find(({ id }) => id === 1).result.content[0].text).ask.state).toBe("claimed");
  expect((await sandbox.json(["api", "ask_get", JSON.stringify({ repo: REPO, ask })])).state).toBe("ready");
});

test("each client's set-up is in its own format, and holds no token", async () => {
  const { ok, zz } = createSandbox();
  const env = { ZZ_URL: "https://zz.example.com", ZZ_TOKEN: "zz_secret" };
  const url = "https://zz.example.com/mcp?repo=ada%40example.com%2Fhello&tools=govern";
  const headers = (name, token) => ({ Authorization: `Bearer \${${token}}`, "Zz-As": name });
  const expected = {
    claude: { mcpServers: { zz: { type: "http", url, headers: headers("claude", "ZZ_TOKEN") } } },
    codex: { mcp_servers: { zz: { url, bearer_token_env_var: "ZZ_TOKEN", http_headers: { "Zz-As": "codex" } } } },
    cursor: { mcpServers: { zz: { url, headers: headers("cursor", "env:ZZ_TOKEN") } } },
    gemini: { mcpServers: { zz: { httpUrl: url, headers: headers("gemini", "ZZ_TOKEN") } } },
    vscode: { inputs: [{ id: "zz-token" }], servers: { zz: { url, headers: headers("vscode", "input:zz-token") } } },
  };
  for (const [client, config] of Object.entries(expected)) {
    const args = ["mcp", "config", client, "-R", REPO, "--tools", "govern"];
    const [http, stdio] = await Promise.all([ok([...args, "--http"], { env }), ok(args, { env })]);
    expect((client === "codex" ? parseToml : JSON.parse)(http)).toMatchObject(config);
    expect(stdio).toMatch(/"--tools",\s+"govern".*ZZ_TOKEN/s);
    expect(http + stdio).not.toContain("zz_secret");
  }
  expect(await zz(["mcp", "config", "codex", "--http"])).toMatchObject({ code: 2, stdout: "" });
});

test("--lane keeps an agent to one Lane's work", async () => {
  const { sandbox, url, ada } = await createWorld({ files: null });
  await ada.post("Tidy up");
  await ada.call("lane_create", { id: "docs", name: "Docs", objective: "Write" });
  const agent = await overStdio(sandbox, ["-R", REPO, "--lane", "docs"], { env: { ZZ_URL: url, ZZ_TOKEN: ada.token } });
  const { id } = await agent.call("ask_post", { kind: "work", payload: { description: "A page" } });
  expect((await agent.call("ask_claim_next")).ask).toMatchObject({ id, lane: "docs" });
});
