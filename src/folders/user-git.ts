import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { gitText } from "../git/run.ts";
import { type ConfigEntry, formatConfig, parseConfigEntry, sectionsOf } from "./git-config.ts";

const LINE_ENDINGS = ["core.autocrlf", "core.eol"];
const IDENTITY = ["user.name", "user.email", "init.defaultbranch"];

/** A `filter` of the user's git configuration. Each field is a shell command. */
export interface Filter {
  clean?: string;
  smudge?: string;
  process?: string;
  /** Whether it is in the user's global config, so that a fresh clone would have it too. */
  isGlobal: boolean;
}

/** The text of the user's global ignore or attributes file, and of the one in their checkout's `.git/info`. */
interface Rules {
  global: string;
  checkout: string;
}

/** What the user's own git settings say about how files are checked out and added. It holds no credentials. */
export interface UserGit {
  ignore: Rules;
  attributes: Rules;
  lineEndings: ConfigEntry[];
  identity: ConfigEntry[];
  /** All but Git LFS, which zz sets up itself. */
  filters: Map<string, Filter>;
  /** The submodules' addresses that the user has accepted, as `git submodule init` does, by name. */
  submoduleUrls: Map<string, string>;
  originUrl: string | undefined;
  allowsLocalSubmodules: boolean;
}

/** Reads the git settings of the user's checkout. Without a checkout, it reads those that a new repo would get. */
export async function readUserGit(checkout: string | undefined): Promise<UserGit> {
  const cwd = checkout ?? "/";
  const git = (...args: string[]): Promise<string> => gitText(args, { cwd, asUser: true, allow: [1] });
  const fields = (await git("config", "-z", "--list", "--show-scope")).split("\0");
  const scoped = fields.flatMap((scope, at) =>
    at % 2 === 0 && scope ? [{ scope, entry: parseConfigEntry(fields[at + 1] as string) }] : [],
  );
  const entries = scoped.map(({ entry }) => entry);
  const values = new Map(entries);
  const pick = (keys: string[]): ConfigEntry[] => [...values].filter(([key]) => keys.includes(key));
  const read = (path: string): Promise<string> => readFile(resolve(cwd, path), "utf8").catch(() => "");

  async function rules(key: string, usualName: string, infoName: string): Promise<Rules> {
    const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", usualName);
    return {
      global: await read(values.has(key) ? await git("config", "--type=path", "--get", key) : usual),
      checkout: checkout ? await read(await git("rev-parse", "--git-path", `info/${infoName}`)) : "",
    };
  }

  const localKeys = scoped.filter(({ scope }) => scope === "local" || scope === "worktree").map(({ entry }) => entry);
  const localFilters = sectionsOf(localKeys, "filter");
  const filters = [...sectionsOf(entries, "filter")].filter(([name]) => name !== "lfs");
  const [ignore, attributes] = await Promise.all([
    rules("core.excludesfile", "ignore", "exclude"),
    rules("core.attributesfile", "attributes", "attributes"),
  ]);
  return {
    ignore,
    attributes,
    lineEndings: pick(LINE_ENDINGS),
    identity: pick(IDENTITY),
    filters: new Map(
      filters.map(([name, { clean, smudge, process }]) => [
        name,
        { clean, smudge, process, isGlobal: !localFilters.has(name) },
      ]),
    ),
    submoduleUrls: new Map(
      [...sectionsOf(entries, "submodule")].flatMap(([name, { url }]) => (url ? [[name, url]] : [])),
    ),
    originUrl: values.get("remote.origin.url"),
    allowsLocalSubmodules: (values.get("protocol.file.allow") ?? values.get("protocol.allow")) === "always",
  };
}

/** Git's files for a private home. Tests that commit need a name, and a repo that an agent makes needs the ignore rules. */
export function homeFilesOf({ identity, ignore }: UserGit): Record<string, string> {
  return { ".gitconfig": formatConfig(identity), ".config/git/ignore": ignore.global };
}
