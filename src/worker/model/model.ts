import type { LanguageModel } from "ai";
import { malformed, missing, quote } from "../../protocol/refusal.ts";
import type { Environment } from "../agent/environment.ts";
import { AGENT_UNUSABLE } from "../agent/runner.ts";
import { clientFor } from "./clients.ts";
import type { Price } from "./price.ts";
import { PROVIDERS, type Provider } from "./providers.ts";

/** A model that is ready to be called. */
export interface Model {
  /** PROVIDER/NAME. */
  id: string;
  provider: Provider;
  /** Where its requests go, without any path. */
  origin: string;
  language: LanguageModel;
  price?: Price;
  /** Takes the key out of a provider's words, which may repeat it. */
  redact(text: string): string;
}

// The SDK would print its warnings into zz's output, which may be JSON.
globalThis.AI_SDK_LOG_WARNINGS = false;

function baseUrl(name: string, { api, url: own, urlVariable }: Provider, env: Environment): URL {
  const given = env[urlVariable]?.trim() || own;
  const hint = `Set ${urlVariable} to an address such as http://localhost:8000/v1.`;
  if (!given) throw missing(AGENT_UNUSABLE, `The provider ${name} has no address.`, hint);
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw malformed("invalid_model", `${urlVariable} must be an http or https URL, without a user or password.`, hint);
  // Anthropic's and Google's own tools take the bare host, and people give Ollama's that way too.
  if (url.pathname === "/") url.pathname = api === "google" ? "/v1beta" : "/v1";
  return url;
}

/** Turns PROVIDER/NAME into a model, with its address and key from `env`. It sends nothing. */
export function resolveModel(id: string, env: Environment, price?: Price): Model {
  const [, providerName = "", name = ""] = /^([^/]+)\/(\S{1,150})$/.exec(id) ?? [];
  const provider = PROVIDERS.get(providerName);
  if (!provider) {
    const hint = `Write PROVIDER/NAME, where PROVIDER is one of ${[...PROVIDERS.keys()].join(", ")}.`;
    throw malformed("invalid_model", `${quote(id)} names no model of a provider that zz knows.`, hint);
  }
  const { keyVariable } = provider;
  const url = baseUrl(providerName, provider, env);
  const apiKey = env[keyVariable]?.trim() ?? "";
  if (!apiKey && provider.needsKey && url.href === provider.url)
    throw missing(AGENT_UNUSABLE, `${id} needs a key, and ${keyVariable} is not set.`, `Set ${keyVariable}.`);
  if (/[^!-~]/.test(apiKey))
    throw malformed("invalid_model", `${keyVariable} holds a character that no key has.`, "Copy the key again.");

  const language = clientFor(provider.api, name, { baseURL: url.href.replace(/\/+$/, ""), apiKey });
  // A short key is a placeholder for a local server, and may be an ordinary word.
  const redact = (text: string): string => (apiKey.length < 16 ? text : text.replaceAll(apiKey, "[key]"));
  return { id, provider, origin: url.origin, language, price, redact };
}
