import { join } from "node:path";
import { parse } from "smol-toml";
import { at, entriesAt, textAt } from "../fields.ts";
import { bedrockNeeds } from "./clouds.ts";
import {
  endpoint,
  flagValues,
  hostsOf,
  inside,
  readJson,
  readText,
  type SomeNeeds,
  type UserSettings,
} from "./user-settings.ts";

/** The providers that Codex knows without any settings, but for OpenAI's and Amazon's. */
const LOCAL_PROVIDERS = new Map([
  ["ollama", "localhost:11434"],
  ["lmstudio", "localhost:1234"],
]);

function parseToml(text: string): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/** `-c KEY=VALUE`. A value that is not TOML is a string. */
function parseOverride(text: string): unknown {
  return parseToml(text) ?? parseToml(text.replace(/=(.*)/, (_, value: string) => `=${JSON.stringify(value)}`));
}

/** Looks a setting up in several layers, of which the first that has it counts. */
type Lookup = (...path: string[]) => string;

function openAiNeeds({ env }: UserSettings, setting: Lookup, login: unknown, baseUrl: string): SomeNeeds {
  const variables = ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"];
  const urls = [baseUrl, setting("openai_base_url")];
  // Older releases of Codex take the address from the environment, and newer ones ignore that.
  const hosts = [...endpoint(urls, "api.openai.com"), ...hostsOf(env.OPENAI_BASE_URL)];
  const isMoved = urls.some(Boolean);
  // Codex asks ChatGPT's host for its list of models, even when it has an API key.
  const chatGpt = endpoint([setting("chatgpt_base_url")], "chatgpt.com");
  const hasKey = env.CODEX_API_KEY || textAt(login, "OPENAI_API_KEY");
  // A ChatGPT login may be in the system's keyring, so it is assumed wherever there is no key.
  const isSubscribed = at(login, "tokens") || env.CODEX_ACCESS_TOKEN || !(hasKey || isMoved);
  if (isSubscribed) return { variables, hosts: [...hosts, ...chatGpt, "auth.openai.com"] };
  return { variables, hosts: isMoved ? hosts : [...hosts, ...chatGpt] };
}

export function codexNeeds(user: UserSettings): SomeNeeds[] {
  const { env, words } = user;
  const folder = env.CODEX_HOME || join(user.home, ".codex");
  const config = parseToml(readText(join(folder, "config.toml")));
  const profile = flagValues(words, "-p", "--profile").at(-1) ?? textAt(config, "profile");
  const profileFiles = profile ? [join(folder, `${profile}.config.toml`)] : [];
  const layers = [
    ...flagValues(words, "-c", "--config").reverse().map(parseOverride),
    ...profileFiles.map((file) => parseToml(readText(file))),
    at(config, "profiles", profile),
    config,
    parseToml(readText("/etc/codex/config.toml")),
  ];
  const setting: Lookup = (...path) => layers.map((layer) => textAt(layer, ...path)).find(Boolean) ?? "";

  const localName = flagValues(words, "--local-provider").at(-1) || setting("oss_provider") || "ollama";
  const name = words.includes("--oss") ? localName : setting("model_provider") || "openai";
  const baseUrl = setting("model_providers", name, "base_url");
  const headers = layers.flatMap((layer) => entriesAt(layer, "model_providers", name, "env_http_headers"));
  const login = join(folder, "auth.json");
  const own: SomeNeeds = {
    readable: [...inside(folder, "config.toml", "AGENTS.md", "AGENTS.override.md", "rules", "skills"), ...profileFiles],
    writable: [login],
    variables: ["CODEX_*", setting("model_providers", name, "env_key"), ...headers.map(([, value]) => String(value))],
  };

  if (name === "openai" || layers.some((layer) => at(layer, "model_providers", name, "requires_openai_auth")))
    return [own, openAiNeeds(user, setting, readJson(login), baseUrl)];
  if (name === "amazon-bedrock") {
    const region = setting("model_providers", name, "aws", "region") || env.AWS_REGION || "us-east-1";
    const AWS_PROFILE = setting("model_providers", name, "aws", "profile") || env.AWS_PROFILE;
    const url = baseUrl || `https://bedrock-mantle.${region}.api.aws`;
    return [own, bedrockNeeds({ ...user, env: { ...env, AWS_PROFILE, AWS_REGION: region } }, url)];
  }
  const local = LOCAL_PROVIDERS.get(name);
  return [own, { hosts: local ? endpoint([baseUrl, env.CODEX_OSS_BASE_URL], local) : hostsOf(baseUrl) }];
}
