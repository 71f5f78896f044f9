// The five real agent CLIs: which release of each is tried, and how it is pointed at a scripted model.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

export const CACHE =
  process.env.ZZ_TEST_AGENTS || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "zz/agents");
export const KEY = "made-up-key-for-a-scripted-model";
const CLAUDE_MODEL = "claude-sonnet-4-5";

const asJson = (value) => JSON.stringify(value, null, 2);

/**
 * `setUp` takes the model's address, and gives the variables for settings (`env`), those for the key (`login`), and the
 * files for the user's home. The settings only name the model and, to save minutes, shorten the tool's retries.
 */
export const TOOLS = {
  claude: {
    package: "@anthropic-ai/claude-code",
    version: "2.1.358",
    setUp: (url) => ({
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_MODEL: CLAUDE_MODEL, CLAUDE_CODE_MAX_RETRIES: "1" },
      login: { ANTHROPIC_API_KEY: KEY },
      files: {},
    }),
  },
  codex: {
    package: "@openai/codex",
    version: "0.177.3",
    setUp: (url) => ({
      env: {},
      login: { SCRIPTED_KEY: KEY },
      files: {
        ".codex/config.toml": `model = "scripted"
model_provider = "scripted"

[model_providers.scripted]
name = "Scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_KEY"
request_max_retries = 1
stream_max_retries = 1
`,
      },
    }),
  },
  gemini: {
    package: "@google/gemini-cli",
    version: "0.72.0",
    setUp: (url) => ({
      env: { GOOGLE_GEMINI_BASE_URL: url },
      login: { GEMINI_API_KEY: KEY },
      files: {
        ".gemini/settings.json": asJson({
          security: { auth: { selectedType: "gemini-api-key" } },
          general: { maxAttempts: 1 },
          model: { name: "gemini-2.5-pro" },
        }),
      },
    }),
  },
  opencode: {
    package: "opencode-ai",
    version: "1.19.5",
    setUp: (url) => ({
      env: {},
      login: { ANTHROPIC_API_KEY: KEY },
      files: {
        ".config/opencode/opencode.json": asJson({
          model: `anthropic/${CLAUDE_MODEL}`,
          provider: { anthropic: { options: { baseURL: `${url}/v1` } } },
        }),
      },
    }),
  },
  pi: {
    package: "@earendil-works/pi-coding-agent",
    version: "1.11.0",
    setUp: (url) => ({
      env: {},
      login: { ANTHROPIC_API_KEY: KEY },
      files: {
        ".pi/agent/settings.json": asJson({
          defaultProvider: "anthropic",
          defaultModel: CLAUDE_MODEL,
          retry: { baseDelayMs: 10 },
        }),
        ".pi/agent/models.json": asJson({ providers: { anthropic: { baseUrl: url } } }),
      },
    }),
  },
};

const folderOf = (name) => join(CACHE, `${name}-${TOOLS[name].version}`);

/** pi needs a newer Node than zz does. */
const NEWER_NODE = join(CACHE, "node-22");
const needsNewerNode = process.versions.node.localeCompare("22.19", "en", { numeric: true }) < 0;

/** The PATH on which this tool runs. */
export function pathOf(name) {
  const node = name === "pi" && needsNewerNode ? [join(NEWER_NODE, "bin")] : [];
  return [join(folderOf(name), "node_modules/.bin"), ...node, process.env.PATH].join(delimiter);
}

function installNewerNode() {
  const { error, status } = spawnSync("micromamba", ["create", "-yqp", NEWER_NODE, "-c", "conda-forge", "nodejs=22"]);
  if (error || status !== 0)
    throw new Error("pi needs Node 22.19 or later. Try: node scripts/on-node.js 24 npm run test:agents");
}

/** Installs each tool that is missing. This needs the network, and starts no agent. */
export function installTools() {
  const npm = (cwd, ...words) => execFileSync("npm", [...words, "--loglevel=error"], { cwd, stdio: ["ignore", 2, 2] });
  for (const [name, tool] of Object.entries(TOOLS)) {
    const folder = folderOf(name);
    if (existsSync(join(folder, "installed"))) continue;
    npm(".", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", `${tool.package}@${tool.version}`);
    // Claude Code and OpenCode put their binary in place with a script, which npm 12 would skip.
    npm(join(folder, "node_modules", tool.package), "run", "--if-present", "postinstall");
    writeFileSync(join(folder, "installed"), "");
  }
  if (needsNewerNode && !existsSync(join(NEWER_NODE, "bin/node"))) installNewerNode();
}
