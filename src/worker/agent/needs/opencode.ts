import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse } from "jsonc-parser";
import { at, entriesAt, listAt, textAt } from "../fields.ts";
import { type KnownProvider, providerNeeds, providerOf } from "./providers.ts";
import { flagValues, hostsOf, inside, readJson, readText, type SomeNeeds, type UserSettings } from "./user-settings.ts";

/** OpenCode writes into its folder of settings as it starts, so the sandbox is given the entries and not the folder. */
function entriesOf(folder: string): string[] {
  try {
    return inside(folder, ...readdirSync(folder));
  } catch {
    return [];
  }
}

/** OpenCode keeps a catalogue of every provider. It is megabytes long, so it is read only for a rare one. */
function inCatalogue(file: string, name: string): KnownProvider {
  const provider = at(readJson(file), name);
  return { keys: listAt(provider, "env").map(String), hosts: hostsOf(textAt(provider, "api")) };
}

export function openCodeNeeds(user: UserSettings): SomeNeeds[] {
  const { env, home } = user;
  const own = (variable: string, usual: string): string => join(env[variable] || join(home, usual), "opencode");
  const folder = own("XDG_CONFIG_HOME", ".config");
  const folders = [folder, ...(env.OPENCODE_CONFIG_DIR ? [env.OPENCODE_CONFIG_DIR] : [])];
  const login = join(own("XDG_DATA_HOME", ".local/share"), "auth.json");
  const catalogue = join(own("XDG_CACHE_HOME", ".cache"), "models.json");
  const lastModels = join(own("XDG_STATE_HOME", ".local/state"), "model.json");
  const namedFile = env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG] : [];

  // The first that has a setting decides it.
  const configs: unknown[] = [
    ...folders.flatMap((one) => inside(one, "config.json", "opencode.json", "opencode.jsonc")).map(readJson),
    ...namedFile.map(readJson),
    parse(env.OPENCODE_CONFIG_CONTENT ?? ""),
  ].reverse();
  const setting = (...path: string[]): string | undefined =>
    configs
      .map((config) => textAt(config, ...path))
      .find(Boolean)
      ?.replace(/\{env:(\w+)\}/g, (_, name: string) => env[name] ?? "");
  const keysOf = (section: string): string[] =>
    configs.flatMap((config) => entriesAt(config, section).map(([key]) => key));
  const lastUsed = textAt(readJson(lastModels), "recent", "0", "providerID");
  const main = providerOf(flagValues(user.words, "-m", "--model").at(-1) ?? setting("model") ?? "") || lastUsed;
  const others = [setting("small_model"), ...keysOf("agent").map((agent) => setting("agent", agent, "model"))];

  function referencesOf(name: string): SomeNeeds {
    const text = JSON.stringify(configs.map((config) => at(config, "provider", name)));
    const found = (pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, value = ""]) => value);
    return {
      variables: [
        ...found(/\{env:(\w+)\}/g),
        ...configs.flatMap((config) => listAt(config, "provider", name, "env").map(String)),
      ],
      readable: found(/\{file:([^}]+)\}/g).map((path) =>
        resolve(
          folder,
          path.replace(/^~(?=\/)/, () => home),
        ),
      ),
    };
  }

  const providers = providerNeeds(user, {
    chosen: [main],
    described: [...keysOf("provider"), ...others.map((model) => providerOf(model ?? ""))].filter(Boolean),
    logins: new Map(
      entriesAt(readJson(login)).map(([name, one]) => [name, { isSubscription: at(one, "type") === "oauth" }]),
    ),
    urlsOf: (name) => ({ base: setting("provider", name, "options", "baseURL") ?? setting("provider", name, "api") }),
    referencesOf,
    lookUp: (name) => inCatalogue(catalogue, name),
  });
  const lastModelsText = readText(lastModels);
  return [
    {
      readable: [...folders.flatMap(entriesOf), ...namedFile, catalogue],
      writable: [login],
      files: lastModelsText ? { [lastModels]: lastModelsText } : {},
      variables: ["OPENCODE_*", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"],
      // With no provider at all, OpenCode uses its own free models.
      hosts: providers.length === 0 ? ["opencode.ai"] : [],
    },
    ...providers,
  ];
}
