/** Where a provider listens, and the variables that hold its address and key. */
export interface Provider {
  /** Whose API it speaks. `chat` is chat completions, which most servers offer. */
  api: "anthropic" | "openai" | "google" | "openrouter" | "chat";
  url?: string;
  urlVariable: string;
  keyVariable: string;
  /** Whether its own address refuses a request without a key. */
  needsKey?: boolean;
  /** Whether every reply says what it cost. */
  saysCost?: boolean;
}

export const PROVIDERS: ReadonlyMap<string, Provider> = new Map<string, Provider>([
  ["anthropic", { api: "anthropic", url: "https://api.anthropic.com/v1", ...variables("ANTHROPIC"), needsKey: true }],
  ["openai", { api: "openai", url: "https://api.openai.com/v1", ...variables("OPENAI"), needsKey: true }],
  [
    "google",
    {
      api: "google",
      url: "https://generativelanguage.googleapis.com/v1beta",
      urlVariable: "GOOGLE_GEMINI_BASE_URL",
      keyVariable: "GEMINI_API_KEY",
      needsKey: true,
    },
  ],
  [
    "openrouter",
    {
      api: "openrouter",
      url: "https://openrouter.ai/api/v1",
      ...variables("OPENROUTER"),
      needsKey: true,
      saysCost: true,
    },
  ],
  ["ollama", { api: "chat", url: "http://127.0.0.1:11434/v1", ...variables("OLLAMA") }],
  ["llamacpp", { api: "chat", url: "http://127.0.0.1:8080/v1", ...variables("LLAMACPP") }],
  ["custom", { api: "chat", ...variables("ZZ_MODEL") }],
]);

export const KEY_VARIABLES: readonly string[] = [
  ...[...PROVIDERS.values()].map(({ keyVariable }) => keyVariable),
  "ANTHROPIC_AUTH_TOKEN",
];

function variables(prefix: string): Pick<Provider, "urlVariable" | "keyVariable"> {
  return { urlVariable: `${prefix}_BASE_URL`, keyVariable: `${prefix}_API_KEY` };
}
