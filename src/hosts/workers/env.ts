import type { D1Database, R2Bucket } from "@cloudflare/workers-types";
import { CLOUDFLARE_LIMITS, type Limits, limitsFrom } from "../../protocol/limits.ts";
import { type Refusal, unavailable } from "../../protocol/refusal.ts";
import { LEVELS, type Log, masked, plainError } from "../http/log.ts";
import { CLIENT_AUTH_METHODS, type Provider, providerFrom } from "../http/provider.ts";
import { DEFAULT_RATE_PER_SECOND } from "../http/rate-limit.ts";

const SHORTEST_SECRET = 32;

export interface Fetcher {
  fetch(url: string, init?: RequestInit): Promise<Response>;
}

export interface Namespace {
  getByName(name: string): Fetcher;
}

/** The bindings of cloudflare/wrangler.jsonc, and its variables. */
export type Env = Partial<Record<`ZZ_${string}`, string>> & {
  REPOS: Namespace;
  DIRECTORY: Namespace;
  MCP_SESSIONS: Namespace;
  DATABASE: D1Database;
  BUCKET: R2Bucket;
} & ({ GIT_CONTAINERS: Namespace; GIT_SERVICE?: undefined } | { GIT_SERVICE: Fetcher });

export interface Settings {
  secret: string;
  /** It has no trailing slash. */
  publicUrl: string;
  limits: Limits;
  rateLimit: number;
  /** How many containers share the repos. */
  gitServices: number;
  provider: Provider | undefined;
}

function badSetting(message: string): Refusal {
  return unavailable("bad_setting", message, "The operator can correct it. See docs/cloudflare.md.");
}

/** The variables whose names start with `ZZ_`. Wrangler gives a number as a number. */
export function variablesOf(env: Env): Record<string, string | undefined> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (name.startsWith("ZZ_") ? [[name, String(value)]] : [])),
  );
}

function providerIn(variables: Record<string, string | undefined>): Provider | undefined {
  const {
    ZZ_OIDC: provider,
    ZZ_OIDC_CLIENT_ID: clientId,
    ZZ_OIDC_CLIENT_SECRET: clientSecret,
    ZZ_OIDC_CLIENT_AUTH: method,
  } = variables;
  if (!provider) return undefined;
  const allow = variables.ZZ_OIDC_ALLOW?.split(/[\s,]+/).filter(Boolean) ?? [];
  if (!clientId || !clientSecret || allow.length === 0)
    throw badSetting("ZZ_OIDC needs ZZ_OIDC_CLIENT_ID, ZZ_OIDC_CLIENT_SECRET and ZZ_OIDC_ALLOW.");
  const clientAuth = CLIENT_AUTH_METHODS.find((each) => each === method);
  if (method && !clientAuth) throw badSetting(`ZZ_OIDC_CLIENT_AUTH must be ${CLIENT_AUTH_METHODS.join(" or ")}.`);
  return providerFrom({ provider, clientId, clientSecret: clientSecret.trim(), clientAuth, allow });
}

export function settingsOf(env: Env): Settings {
  const variables = variablesOf(env);
  function wholeNumber(name: string, usual: number, least: number): number {
    const text = variables[name] ?? String(usual);
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw badSetting(`${name} must be a whole number, and at least ${least}.`);
  }
  const secret = variables.ZZ_SECRET?.trim() ?? "";
  if (secret.length < SHORTEST_SECRET) throw badSetting(`ZZ_SECRET must have at least ${SHORTEST_SECRET} characters.`);
  const publicUrl = variables.ZZ_PUBLIC_URL?.trim().replace(/\/+$/, "") ?? "";
  if (!/^https?:\/\/[^/]+$/.test(publicUrl))
    throw badSetting("ZZ_PUBLIC_URL must be the Worker's address, with no path.");
  if (!LEVELS.includes(variables.ZZ_LOG_LEVEL ?? "info"))
    throw badSetting(`ZZ_LOG_LEVEL must be one of ${LEVELS.join(", ")}.`);
  return {
    secret,
    publicUrl,
    limits: limitsFrom(variables, CLOUDFLARE_LIMITS),
    rateLimit: wholeNumber("ZZ_RATE_LIMIT", DEFAULT_RATE_PER_SECOND, 0),
    gitServices: wholeNumber("ZZ_GIT_SERVICES", 1, 1),
    provider: providerIn(variables),
  };
}

/** Logs the same lines as a server does. */
export function logOf({ ZZ_LOG_LEVEL = "info" }: Env): Log {
  function at(level: string): Log["error"] {
    return (fields, msg) => {
      if (LEVELS.indexOf(level) < LEVELS.indexOf(ZZ_LOG_LEVEL)) return;
      const line = { level, time: Date.now(), ...fields, ...("err" in fields && { err: plainError(fields.err) }), msg };
      // biome-ignore lint/suspicious/noConsole: it is a Worker's only log.
      console.log(masked(JSON.stringify(line)));
    };
  }
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
