import { join } from "node:path";
import { entriesAt, textAt } from "../fields.ts";
import { bedrockNeeds, vertexNeeds } from "./clouds.ts";
import { endpoint, inside, isOn, readJson, type SomeNeeds, type UserSettings } from "./user-settings.ts";

const MANAGED_SETTINGS = [
  "/etc/claude-code/managed-settings.json",
  "/Library/Application Support/ClaudeCode/managed-settings.json",
];

/** The parts of `.claude.json` that are a login. The rest has other projects' history, and the keys of MCP servers. */
const LOGIN_FIELDS = ["primaryApiKey", "customApiKeyResponses", "oauthAccount", "userID", "hasCompletedOnboarding"];

const VARIABLES = [
  ...["ANTHROPIC_*", "CLAUDE_*", "API_TIMEOUT_MS", "MAX_THINKING_TOKENS", "MAX_MCP_OUTPUT_TOKENS"],
  ...["BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_*", "DISABLE_PROMPT_CACHING*", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT"],
];

function modelNeeds(user: UserSettings, isSubscribed: boolean): SomeNeeds {
  const { env } = user;
  if (isOn(env.CLAUDE_CODE_USE_BEDROCK)) return bedrockNeeds(user, env.ANTHROPIC_BEDROCK_BASE_URL);
  if (isOn(env.CLAUDE_CODE_USE_VERTEX)) {
    const byModel = Object.keys(env).filter((name) => name.startsWith("VERTEX_REGION_"));
    const regions = [env.CLOUD_ML_REGION || "us-east5", ...byModel.map((name) => env[name])];
    return vertexNeeds(user, regions, env.ANTHROPIC_VERTEX_BASE_URL);
  }
  if (isOn(env.CLAUDE_CODE_USE_FOUNDRY)) {
    const resource = env.ANTHROPIC_FOUNDRY_RESOURCE;
    return {
      hosts: endpoint([env.ANTHROPIC_FOUNDRY_BASE_URL, resource && `https://${resource}.services.ai.azure.com`]),
    };
  }
  const refresh = isSubscribed ? ["platform.claude.com"] : [];
  return { hosts: [...endpoint([env.ANTHROPIC_BASE_URL], "api.anthropic.com"), ...refresh] };
}

export function claudeNeeds(user: UserSettings): SomeNeeds[] {
  const folder = user.env.CLAUDE_CONFIG_DIR || join(user.home, ".claude");
  const stateFile = join(user.env.CLAUDE_CONFIG_DIR || user.home, ".claude.json");
  const login = Object.fromEntries(entriesAt(readJson(stateFile)).filter(([name]) => LOGIN_FIELDS.includes(name)));
  const credentials = join(folder, ".credentials.json");
  const isSubscribed = "oauthAccount" in login || entriesAt(readJson(credentials), "claudeAiOauth").length > 0;

  // Variables in the settings take the place of the user's own.
  const env = { ...user.env };
  for (const file of [join(folder, "settings.json"), ...MANAGED_SETTINGS])
    for (const [name, value] of entriesAt(readJson(file), "env")) env[name] = String(value);

  // The script that prints a key is part of the login.
  const [keyHelper = ""] = textAt(readJson(join(folder, "settings.json")), "apiKeyHelper").split(" ");
  return [
    {
      readable: [
        ...inside(folder, "settings.json", "CLAUDE.md", "agents", "commands", "hooks", "plugins", "rules", "skills"),
        ...(/^~?\//.test(keyHelper) ? [keyHelper.replace(/^~/, () => user.home)] : []),
      ],
      writable: [credentials],
      files: { [stateFile]: JSON.stringify(login) },
      variables: VARIABLES,
    },
    modelNeeds({ ...user, env }, isSubscribed),
  ];
}
