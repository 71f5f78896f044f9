import { basename } from "node:path";
import { parseEnv } from "node:util";
import { visit } from "jsonc-parser";
import { trimmedLines } from "./found.ts";
import { secretsInSetting } from "./secret-like.ts";

/** `NAME = value` and `NAME: value`, as YAML, TOML, INI, `.npmrc` and most languages write them. */
const ASSIGNMENT = /(?<![\w.-])([\w.-]{1,100})["']?[ \t]*(?:=>|[:=])[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'#,;]+))/g;
const NETRC_PASSWORD = /\b(password)[ \t]+(\S+)/g;
const PGPASS_PASSWORD = /^(?:[^:\n]*:){4}(.+)/gm;

const OF_VARIABLES = /(?:^|\.)(?:env|envrc|vars)(?:\.|$)/;
const OF_SETTINGS = /^\.?[^.]+$|\.(?:jsonc?|ya?ml|toml|ini|conf|cfg|properties|tfvars|pem|key)$/;
const OF_LOGINS = /secret|credential|auth|token|login|key|passw/i;

type Setting = [name: string, value: string];

/** Whether a file's name says that it holds settings, and not code, prose or data. */
export function holdsSettings(path: string): boolean {
  const name = basename(path).toLowerCase();
  return OF_VARIABLES.test(name) || OF_SETTINGS.test(name);
}

/**
 * Like `holdsSettings`, but also true of code such as `local_settings.py`. In other code, a `key` or a `token` is
 * seldom a secret.
 */
export function mayHoldSecrets(path: string): boolean {
  return holdsSettings(path) || OF_LOGINS.test(basename(path)) || /settings|config|local|env/i.test(basename(path));
}

function settingsOfJson(text: string): Setting[] {
  const settings: Setting[] = [];
  visit(text, {
    onLiteralValue(value, _offset, _length, _line, _column, path) {
      if (typeof value === "string") settings.push([path().findLast((step) => typeof step === "string") ?? "", value]);
    },
  });
  return settings;
}

function settingsIn(name: string, text: string): Setting[] {
  if (/^\s*\{/.test(text) || name.endsWith(".json")) return settingsOfJson(text);
  if (name.endsWith("netrc")) return [...text.matchAll(NETRC_PASSWORD)].map(([, key = "", value = ""]) => [key, value]);
  if (name.endsWith("pgpass")) return [...text.matchAll(PGPASS_PASSWORD)].map(([, value = ""]) => ["password", value]);
  // In code, an unquoted value is an expression, not a secret.
  const mayBeBare = holdsSettings(name);
  const assigned = [...text.matchAll(ASSIGNMENT)].map(
    ([, key = "", double, single, bare = ""]): Setting => [key, double ?? single ?? (mayBeBare ? bare : "")],
  );
  // A variable's value may have spaces, or go on over several lines.
  if (OF_VARIABLES.test(name)) return [...(Object.entries(parseEnv(text)) as Setting[]), ...assigned];
  const lines = trimmedLines(text);
  // A file may be nothing but a key, or a list of URLs, as `.git-credentials` is.
  const bare = lines.filter((line) => /^[^\s=]+=*$/.test(line) && (lines.length === 1 || line.includes("://")));
  return [...assigned, ...bare.map((line): Setting => [name, line])];
}

/** The secret-like values in a file, each with its setting's name. */
export function secretsInFile(path: string, text: string): Setting[] {
  const file = basename(path).toLowerCase();
  const byLook = OF_VARIABLES.test(file) || OF_LOGINS.test(file);
  return settingsIn(file, text.replace(/^\uFEFF/, "")).flatMap(([name, value]) =>
    secretsInSetting(name, value, byLook).map((secret): Setting => [name.trim(), secret]),
  );
}
