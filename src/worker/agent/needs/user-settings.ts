import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseJsonWithComments } from "jsonc-parser";
import type { AgentNeeds } from "../../../sandbox/agent-needs.ts";
import type { Environment } from "../environment.ts";

/** What decides where a tool finds its login and its model. */
export interface UserSettings {
  env: Environment;
  /** The user's home, not zz's. */
  home: string;
  /** The words of the command after the program, which may choose a provider or a profile. */
  words: string[];
}

/** Part of what an agent needs. `needsOf` merges the parts. */
export type SomeNeeds = Partial<AgentNeeds>;

/** Empty if the file can't be read. The tool itself reports a fault in its settings better than zz could. */
export function readText(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

export function readJson(path: string): unknown {
  return parseJsonWithComments(readText(path), [], { allowTrailingComma: true });
}

export function inside(folder: string, ...names: string[]): string[] {
  return names.map((name) => join(folder, name));
}

/** The host of a URL, with its port unless that is the usual one. Empty if it is no URL of a web server. */
export function hostsOf(url: string | undefined): string[] {
  const parsed = url && URL.canParse(url) ? new URL(url) : undefined;
  return parsed && /^(?:http|ws)s?:$/.test(parsed.protocol) && /^[\w.:[\]-]+$/.test(parsed.host) ? [parsed.host] : [];
}

/** The host of the first of `urls` that is set, or else `usual`. */
export function endpoint(urls: (string | undefined)[], ...usual: string[]): string[] {
  const url = urls.find(Boolean);
  return url ? hostsOf(url) : usual;
}

/** Every value that the command gives to one of these flags. */
export function flagValues(words: string[], ...flags: string[]): string[] {
  return words.flatMap((word, index) => {
    if (flags.includes(word)) return words.slice(index + 1, index + 2);
    return flags.some((flag) => word.startsWith(`${flag}=`)) ? [word.slice(word.indexOf("=") + 1)] : [];
  });
}

export function isOn(value: string | undefined): boolean {
  return /^(?:1|true|yes|on)$/i.test(value ?? "");
}
