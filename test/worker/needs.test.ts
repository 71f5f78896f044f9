import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { needsOf } from "../../src/worker/agent/needs/needs.ts";
import { createSandbox } from "../support/cli.ts";

/** What the command needs for a user with these variables, and these files in their home. Paths start at `~`. */
function needs(command: string, env = {}, files: Record<string, string | object> = {}) {
  const { root, write } = createSandbox();
  for (const [name, content] of Object.entries(files))
    write({ [name]: typeof content === "string" ? content : JSON.stringify(content) });
  const found = JSON.parse(JSON.stringify(needsOf(command, { HOME: root, ...env })).replaceAll(root, "~"));
  const passes = (name: string): boolean =>
    found.variables.some((given) => (given.endsWith("*") ? name.startsWith(given.slice(0, -1)) : name === given));
  return { ...found, passed: Object.keys(env).filter(passes) };
}

const KEYS = Object.fromEntries(
  ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "MY_KEY"].map(
    (name) => [name, "secret"],
  ),
);

const CODEX = `model_provider = "mine"
[model_providers.mine]
base_url = "https://llm.example.com:8443/v1"
env_key = "MY_KEY"
[model_providers.other]
base_url = "https://other.example.com/v1"
env_key = "GITHUB_TOKEN"`;

const OPENCODE = `{ // Comments and a last comma are allowed.
  "model": "mine/big",
  "provider": { "mine": { "options": { "baseURL": "http://localhost:8000/v1", "apiKey": "{env:MY_KEY}" } } },
  "mcp": { "github": { "headers": { "Authorization": "{env:GITHUB_TOKEN}" } } },
}`;

test.each([
  ["claude", {}, ["api.anthropic.com"], ["ANTHROPIC_API_KEY"]],
  [
    "claude-agent-acp",
    { ".claude/.credentials.json": { claudeAiOauth: { accessToken: "x" } } },
    ["api.anthropic.com", "platform.claude.com"],
    ["ANTHROPIC_API_KEY"],
  ],
  [
    "claude",
    { ".claude/settings.json": { env: { ANTHROPIC_BASE_URL: "http://127.0.0.1:4000" } } },
    ["127.0.0.1:4000"],
    ["ANTHROPIC_API_KEY"],
  ],
  ["codex", { ".codex/auth.json": { OPENAI_API_KEY: "x" } }, ["api.openai.com", "chatgpt.com"], ["OPENAI_API_KEY"]],
  [
    "codex",
    { ".codex/auth.json": { tokens: {} } },
    ["api.openai.com", "chatgpt.com", "auth.openai.com"],
    ["OPENAI_API_KEY"],
  ],
  ["codex", { ".codex/config.toml": CODEX }, ["llm.example.com:8443"], ["MY_KEY"]],
  ["codex exec -c model_provider=other -", { ".codex/config.toml": CODEX }, ["other.example.com"], ["GITHUB_TOKEN"]],
  [
    "codex exec --profile=local -",
    { ".codex/local.config.toml": 'model_provider = "ollama"' },
    ["localhost:11434"],
    [],
  ],
  ["gemini --acp", {}, ["generativelanguage.googleapis.com"], ["GEMINI_API_KEY"]],
  [
    "gemini",
    { ".gemini/.env": "GOOGLE_GEMINI_BASE_URL=https://gateway.example.com" },
    ["gateway.example.com"],
    ["GEMINI_API_KEY"],
  ],
  [
    "gemini",
    { ".gemini/settings.json": { security: { auth: { selectedType: "oauth-personal" } } } },
    ["cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"],
    ["GEMINI_API_KEY"],
  ],
  ["opencode", { ".config/opencode/opencode.jsonc": OPENCODE }, ["localhost:8000"], ["MY_KEY"]],
  ["opencode run -m openai/gpt-5", {}, ["api.openai.com"], ["OPENAI_API_KEY"]],
  [
    "opencode run -m rare/one",
    { ".cache/opencode/models.json": { rare: { env: ["MY_KEY"], api: "https://rare.example.com/v1" } } },
    ["rare.example.com"],
    ["MY_KEY"],
  ],
  [
    "pi",
    {},
    ["api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com"],
    ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"],
  ],
  ["pi --provider openai-codex", {}, ["chatgpt.com", "auth.openai.com"], []],
  [
    "pi --model mine/big",
    { ".pi/agent/models.json": { providers: { mine: { baseUrl: "https://llm.example.com", apiKey: "$MY_KEY" } } } },
    ["llm.example.com"],
    ["MY_KEY"],
  ],
  ["./agent.sh claude", {}, [], []],
])("%s, with %j, reaches only %j and gets only %j", (command, files, hosts, passed) => {
  expect(needs(command, KEYS, files)).toMatchObject({ hosts, passed });
});

test.each(["claude", "codex", "gemini", "opencode", "pi"])("%s can write nothing but its login", (tool) => {
  const { writable } = needs(tool);
  expect(writable).not.toEqual([]);
  for (const path of writable) expect(path).toMatch(/^~\/.*(?:auth|cred|accounts)[\w-]*\.json$/);
});

test("settings that can't be read, or a URL that is none, allow no more than none would", () => {
  expect(needs("codex", {}, { ".codex/config.toml": "[[[" }).hosts).toEqual(needs("codex").hosts);
  expect(needs("claude", {}, { ".claude.json": "{ nonsense", ".claude/settings.json": "null" })).toEqual(
    needs("claude"),
  );
  for (const url of ["nowhere", "file:///etc", "https://*.com"])
    expect(needs("claude", { ANTHROPIC_BASE_URL: url }).hosts).toEqual([]);
});

test("of a file that holds other secrets too, a tool gets only its own part", () => {
  const state = { primaryApiKey: "mine", projects: { "/secret": {} }, mcpServers: { db: { env: { KEY: "other" } } } };
  expect(needs("claude", {}, { ".claude.json": state }).files).toEqual({
    "~/.claude.json": '{"primaryApiKey":"mine"}',
  });
  expect(needs("gemini", {}, { ".env": "DB=other\nGEMINI_API_KEY=mine\n" }).files["~/.env"]).toBe(
    "GEMINI_API_KEY=mine\n",
  );
});

test("Claude on Bedrock gets its own AWS profile and region, or just its token", () => {
  const env = { ...KEYS, CLAUDE_CODE_USE_BEDROCK: "1", AWS_PROFILE: "ai" };
  const own = "[profile ai]\nregion = eu-west-1\nsource_profile = base\n";
  const files = {
    ".aws/config": `${own}[profile prod]\nregion = us-west-2\n`,
    ".aws/credentials": "[prod]\nk = 1\n[base]\nk = 2",
  };
  expect(needs("claude", env, files)).toMatchObject({
    hosts: [
      "bedrock-runtime.eu-west-1.amazonaws.com",
      "bedrock.eu-west-1.amazonaws.com",
      "sts.eu-west-1.amazonaws.com",
    ],
    files: { "~/.aws/config": own, "~/.aws/credentials": "[base]\nk = 2\n" },
    passed: expect.arrayContaining(["AWS_SECRET_ACCESS_KEY"]),
  });
  const withToken = needs("claude", { ...env, AWS_BEARER_TOKEN_BEDROCK: "x" }, files);
  expect(withToken.passed).toEqual(["ANTHROPIC_API_KEY", "CLAUDE_CODE_USE_BEDROCK", "AWS_BEARER_TOKEN_BEDROCK"]);
  expect(Object.keys(withToken.files)).toEqual(["~/.claude.json"]);
});

test("Claude on Vertex gets Google's login, and its region's host", () => {
  expect(needs("claude", { CLAUDE_CODE_USE_VERTEX: "1", CLOUD_ML_REGION: "europe-west1" })).toMatchObject({
    hosts: ["aiplatform.googleapis.com", "europe-west1-aiplatform.googleapis.com", "oauth2.googleapis.com"],
    readable: expect.arrayContaining(["~/.config/gcloud/application_default_credentials.json"]),
  });
});

test("any other command gets its own program, even at a path with a space", () => {
  const { path, write } = createSandbox();
  write({ "my agent": "" });
  chmodSync(path("my agent"), 0o755);
  const nothingElse = { writable: [], files: {}, variables: [], hosts: [] };
  expect(needsOf(`'${path("my agent")}' --fast`, KEYS)).toEqual({ readable: [path("my agent")], ...nothingElse });
  const readableBy = (command) => needsOf(command, { HOME: path(".") }).readable;
  for (const command of ["MODE=fast sh -e ~/'my agent'", 'env python3 "$HOME/my agent" /etc/hosts', "~/'my agent'"])
    expect(readableBy(command), command).toEqual([path("my agent")]);
  for (const command of ["cat ~/'my agent'", "sh -c 'cat ~/my*'", "sh ~/"])
    expect(readableBy(command), command).toEqual([]);
});
