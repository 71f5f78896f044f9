import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseIni, stringify as stringifyIni } from "ini";
import { parse as parseToml, stringify as stringifyToml } from "smol-toml";
import type { Environment } from "./environment.ts";
import { hostOfUrl } from "./hosts.ts";

/** Where package managers download from when nothing says otherwise. Lock files name these even beside a mirror. */
const USUAL_HOSTS = [
  ...["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io"],
  ...["pypi.org", "files.pythonhosted.org"],
  ...["index.crates.io", "static.crates.io"],
  ...["proxy.golang.org", "sum.golang.org"],
  ...["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"],
  ...["rubygems.org", "index.rubygems.org", "api.nuget.org", "repo.packagist.org", "repo.hex.pm", "pub.dev"],
];

const REGISTRY_VARIABLES =
  /^(?:npm_config_registry|(?:YARN|BUN_CONFIG|COREPACK_NPM)_REGISTRY|YARN_NPM_REGISTRY_SERVER|(?:PIP|UV)_(?:EXTRA_)?INDEX_URL|UV_(?:DEFAULT_)?INDEX|GOPROXY|CARGO_REGISTRIES_\w+_INDEX)$/i;

/** The settings that say where packages come from and how they are installed. Any other may be a secret. */
const NPM_SETTINGS =
  /^(?:(?:@[\w.-]+:)?registry|cafile|strict-ssl|ignore-scripts|legacy-peer-deps|engine-strict|min-release-age|nodedir|audit|fund|update-notifier|save-exact|save-prefix|omit-lockfile-registry-resolved)$/;
const PIP_SETTINGS = /^(?:(?:extra-)?index-url|trusted-host|cert|require-virtualenv|break-system-packages)$/;
const CARGO_SETTINGS = /^(?:index|registry|replace-with)$/;

type Settings = Record<string, unknown>;

/** The package registries that this user has configured, without credentials. A repo can't add to them. */
export interface Registries {
  hosts: string[];
  variables: Record<string, string>;
  /** Settings files for a private home, by their paths in it. */
  files: Record<string, string>;
  /** Certificates that those settings name. */
  certificates: string[];
}

function withoutPasswords(text: string): string {
  return text.replace(/(:\/\/)[^/\s]*@/g, "$1");
}

/** A missing or malformed file counts as empty. The tool that owns it will report the problem. */
function read(file: string, parse: (text: string) => Settings): Settings {
  try {
    return parse(readFileSync(file, "utf8"));
  } catch {
    return {};
  }
}

/** Keeps the settings with these names, in whatever sections they are. */
function only(settings: Settings, names: RegExp): Settings {
  const kept = Object.entries(settings).flatMap(([name, value]): [string, unknown][] => {
    if (typeof value !== "object" || value === null || Array.isArray(value))
      return names.test(name) ? [[name, typeof value === "string" ? withoutPasswords(value) : value]] : [];
    const section = only(value as Settings, names);
    return Object.keys(section).length > 0 ? [[name, section]] : [];
  });
  return Object.fromEntries(kept);
}

/** Unlike the parser, pip lets a value go on over indented lines, and reads `Index_URL:` as `index-url =`. */
function parsePipSettings(text: string): Settings {
  const joined = text.replace(/\r?\n[ \t]+(?=\S+:\/\/)/g, " ");
  return parseIni(joined.replace(/^([\w-]+)[ \t]*[:=]/gm, (_, name) => `${name.toLowerCase().replaceAll("_", "-")}=`));
}

export function readRegistries(env: Environment, userHome: string): Registries {
  const config = env.XDG_CONFIG_HOME || join(userHome, ".config");
  const npmFile = env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || join(userHome, ".npmrc");
  const pipFiles = [
    "/etc/pip.conf",
    join(userHome, ".pip/pip.conf"),
    join(config, "pip/pip.conf"),
    env.PIP_CONFIG_FILE,
  ];
  const cargoFile = join(env.CARGO_HOME || join(userHome, ".cargo"), "config.toml");

  const npm = only(read(npmFile, parseIni), NPM_SETTINGS);
  const pip = only(Object.assign({}, ...pipFiles.map((file) => file && read(file, parsePipSettings))), PIP_SETTINGS);
  const cargo = only(read(cargoFile, parseToml), CARGO_SETTINGS);
  const variables = only(env, REGISTRY_VARIABLES) as Record<string, string>;

  const files = {
    ".npmrc": stringifyIni(npm),
    ".config/pip/pip.conf": stringifyIni(pip),
    ".cargo/config.toml": stringifyToml(cargo).trim(),
  };
  const urls = JSON.stringify([npm, pip, cargo, variables]).match(/https?:\/\/[^\s",|]+/g) ?? [];
  return {
    hosts: [...USUAL_HOSTS, ...urls.flatMap((url) => hostOfUrl(url) ?? [])],
    variables,
    files: Object.fromEntries(Object.entries(files).filter(([, text]) => text !== "")),
    certificates: [npm.cafile, (pip.global as Settings | undefined)?.cert].filter((path) => typeof path === "string"),
  };
}
