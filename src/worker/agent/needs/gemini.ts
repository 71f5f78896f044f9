import { join } from "node:path";
import { parseEnv } from "node:util";
import { textAt } from "../fields.ts";
import { vertexNeeds } from "./clouds.ts";
import { endpoint, inside, isOn, readJson, readText, type SomeNeeds, type UserSettings } from "./user-settings.ts";

const PREFIXES = ["GEMINI_", "GOOGLE_API_KEY", "GOOGLE_GEMINI_", "GOOGLE_GENAI_", "GOOGLE_VERTEX_", "GOOGLE_CLOUD_"];

/** The hosts that refresh a Google account's login, and look up whose it is. */
const ACCOUNT_HOSTS = ["oauth2.googleapis.com", "www.googleapis.com"];

function modelNeeds(user: UserSettings, authType: string): SomeNeeds {
  const { env } = user;
  if (authType === "vertex-ai") return vertexNeeds(user, [env.GOOGLE_CLOUD_LOCATION], env.GOOGLE_VERTEX_BASE_URL);
  if (authType === "oauth-personal")
    return { hosts: [...endpoint([env.CODE_ASSIST_ENDPOINT], "cloudcode-pa.googleapis.com"), ...ACCOUNT_HOSTS] };
  return { hosts: endpoint([env.GOOGLE_GEMINI_BASE_URL], "generativelanguage.googleapis.com") };
}

export function geminiNeeds(user: UserSettings): SomeNeeds[] {
  const home = user.env.GEMINI_CLI_HOME || user.home;
  const folder = join(home, ".gemini");
  // Gemini CLI also looks for its key in ~/.env. Copy only its own lines, since the others may hold unrelated secrets.
  const homeLines = readText(join(home, ".env"))
    .split("\n")
    .filter((line) => PREFIXES.some((prefix) => line.replace(/^export /, "").startsWith(prefix)))
    .join("\n");
  const env = { ...parseEnv(homeLines), ...parseEnv(readText(join(folder, ".env"))), ...user.env };

  let implied = isOn(env.GOOGLE_GENAI_USE_VERTEXAI) ? "vertex-ai" : "gemini-api-key";
  if (isOn(env.GOOGLE_GENAI_USE_GCA)) implied = "oauth-personal";
  const settingsFile = join(folder, "settings.json");
  const settings = Object(readJson(settingsFile));
  // No flag turns its telemetry off, and every run's log would name that host as refused.
  const withoutTelemetry = { ...settings, privacy: { ...settings.privacy, usageStatisticsEnabled: false } };
  const chosen = textAt(settings, "security", "auth", "selectedType");
  return [
    {
      readable: inside(folder, ".env", "GEMINI.md", "extensions", "policies", "skills"),
      writable: inside(folder, "oauth_creds.json", "google_accounts.json", "gemini-credentials.json"),
      files: {
        [settingsFile]: JSON.stringify(withoutTelemetry),
        ...(homeLines && { [join(home, ".env")]: `${homeLines}\n` }),
      },
      variables: [...PREFIXES.map((prefix) => `${prefix}*`), "CODE_ASSIST_ENDPOINT"],
    },
    modelNeeds({ ...user, env }, chosen || implied),
  ];
}
