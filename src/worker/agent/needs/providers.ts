// The providers of models that OpenCode and pi know by name. Either tool can use any of them.
import { bedrockNeeds, vertexNeeds } from "./clouds.ts";
import { endpoint, hostsOf, type SomeNeeds, type UserSettings } from "./user-settings.ts";

export interface KnownProvider {
  /** The variables that may hold its key. */
  keys: string[];
  hosts: string[];
  /** The variable that overrides its URL. */
  urlVariable?: string;
  /** Extra hosts that a subscription login needs. */
  loginHosts?: string[];
}

const simple = (key: string, ...hosts: string[]): KnownProvider => ({ keys: [key], hosts });

const KNOWN = new Map<string, KnownProvider>(
  Object.entries({
    anthropic: {
      keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"],
      hosts: ["api.anthropic.com"],
      urlVariable: "ANTHROPIC_BASE_URL",
      loginHosts: ["platform.claude.com"],
    },
    openai: {
      ...simple("OPENAI_API_KEY", "api.openai.com"),
      urlVariable: "OPENAI_BASE_URL",
      loginHosts: ["chatgpt.com", "auth.openai.com"],
    },
    "openai-codex": { keys: [], hosts: ["chatgpt.com", "auth.openai.com"] },
    google: { keys: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"], hosts: ["generativelanguage.googleapis.com"] },
    "github-copilot": { ...simple("COPILOT_GITHUB_TOKEN", "*.githubcopilot.com"), loginHosts: ["api.github.com"] },
    xai: { ...simple("XAI_API_KEY", "api.x.ai"), loginHosts: ["auth.x.ai"] },
    "kimi-coding": { ...simple("KIMI_API_KEY", "api.kimi.com"), loginHosts: ["auth.kimi.com"] },
    cerebras: simple("CEREBRAS_API_KEY", "api.cerebras.ai"),
    deepseek: simple("DEEPSEEK_API_KEY", "api.deepseek.com"),
    fireworks: simple("FIREWORKS_API_KEY", "api.fireworks.ai"),
    groq: simple("GROQ_API_KEY", "api.groq.com"),
    minimax: simple("MINIMAX_API_KEY", "api.minimax.io"),
    mistral: simple("MISTRAL_API_KEY", "api.mistral.ai"),
    moonshotai: simple("MOONSHOT_API_KEY", "api.moonshot.ai"),
    nvidia: simple("NVIDIA_API_KEY", "integrate.api.nvidia.com"),
    opencode: simple("OPENCODE_API_KEY", "opencode.ai"),
    "opencode-go": simple("OPENCODE_API_KEY", "opencode.ai"),
    openrouter: simple("OPENROUTER_API_KEY", "openrouter.ai"),
    together: simple("TOGETHER_API_KEY", "api.together.ai"),
    "vercel-ai-gateway": simple("AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
    zai: simple("ZAI_API_KEY", "api.z.ai"),
  }),
);

/** What a tool's own files say about its providers. */
export interface ProviderSettings {
  /** The providers of the models that the settings or the command select. */
  chosen: string[];
  /** The providers that the settings define. */
  described: string[];
  /** Each stored login, and whether it is a subscription's. */
  logins: Map<string, { isSubscription: boolean }>;
  /** The addresses that the settings give a provider. `extra` are those of single models. */
  urlsOf(name: string): { base?: string; extra?: string[] };
  /** The variables and files that a provider's settings refer to. */
  referencesOf(name: string): SomeNeeds;
  /** The tool's own knowledge of a provider that is not listed here. */
  lookUp?(name: string): KnownProvider | undefined;
}

function needsOfOne(name: string, user: UserSettings, settings: ProviderSettings): SomeNeeds {
  const { env } = user;
  const { base } = settings.urlsOf(name);
  if (name === "amazon-bedrock") return bedrockNeeds(user, base);
  if (name.startsWith("google-vertex"))
    return vertexNeeds(user, [env.GOOGLE_CLOUD_LOCATION || env.VERTEX_LOCATION || "us-central1"], base);
  if (name.startsWith("azure")) {
    const resource = env.AZURE_OPENAI_RESOURCE_NAME || env.AZURE_RESOURCE_NAME;
    return {
      variables: ["AZURE_OPENAI_*", "AZURE_API_KEY", "AZURE_RESOURCE_NAME"],
      hosts: endpoint([base, env.AZURE_OPENAI_BASE_URL, resource && `https://${resource}.openai.azure.com`]),
    };
  }
  const { keys = [], hosts = [], urlVariable = "", loginHosts = [] } = KNOWN.get(name) ?? settings.lookUp?.(name) ?? {};
  return {
    variables: [...keys, urlVariable],
    hosts: [
      // Whether a tool heeds the variable depends on its release, so the usual host stays allowed.
      ...endpoint([base], ...hosts, ...hostsOf(env[urlVariable])),
      ...(settings.logins.get(name)?.isSubscription ? loginHosts : []),
    ],
  };
}

/**
 * The keys and hosts of the providers that the user has set this tool up for. A key that is merely in the environment
 * counts only if no model is chosen, since the tool then picks a provider by the keys that it finds.
 */
export function providerNeeds(user: UserSettings, settings: ProviderSettings): SomeNeeds[] {
  const chosen = settings.chosen.filter(Boolean);
  const withKeys = [...KNOWN].filter(([, { keys }]) => keys.some((key) => user.env[key])).map(([name]) => name);
  const names = new Set([...(chosen.length > 0 ? chosen : withKeys), ...settings.described, ...settings.logins.keys()]);
  return [...names].flatMap((name) => [
    needsOfOne(name, user, settings),
    settings.referencesOf(name),
    { hosts: settings.urlsOf(name).extra?.flatMap(hostsOf) },
  ]);
}

/** The provider in PROVIDER/MODEL. Empty if the name has none. */
export function providerOf(model: string): string {
  return /^([^/]+)\//.exec(model)?.[1] ?? "";
}
