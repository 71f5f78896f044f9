import { appendFile, copyFile, mkdir, stat, utimes, writeFile } from "node:fs/promises";
import { devNull } from "node:os";
import { join } from "node:path";
import { type GitOptions, type GitResult, runGit } from "../git/run.ts";
import type { RawName } from "../git-objects/tree.ts";
import { joined } from "./entries.ts";
import type { Filters } from "./filters.ts";
import { type ConfigEntry, formatConfig } from "./git-config.ts";
import { ALTERNATES, alternatesFor } from "./store.ts";
import type { UserGit } from "./user-git.ts";

export interface TreeGitOptions extends Pick<GitOptions, "input" | "allow"> {
  /** An index to use in place of the one that records the checkout. */
  index?: string;
  /** A folder to use in place of the work tree. */
  folder?: string;
  config?: readonly ConfigEntry[];
}

/**
 * A folder of files, with a way to run git on them. That git uses a separate git directory, outside the folder. It
 * never uses the folder's `.git`, since the agent can put hooks there or break it.
 */
export interface WorkTree {
  path: string;
  /** The repo that holds its objects. */
  store: string;
  /** A folder for zz's own files about it. */
  scratch: string;
  /** The index that records what was checked out. */
  index: string;
  filters: Filters;
  git(args: string[], options?: TreeGitOptions): Promise<GitResult>;
}

export async function openWorkTree(options: Omit<WorkTree, "index" | "git"> & { user: UserGit }): Promise<WorkTree> {
  const { path, store, scratch, filters, user } = options;
  const gitDir = join(scratch, ".git");
  // `git init` also detects whether the file system is case-sensitive, and supports symlinks and file modes.
  await runGit(["init", "--quiet", "--template=", scratch]);
  await mkdir(join(gitDir, "info"));
  const files = {
    "info/exclude": user.ignore.checkout,
    "info/attributes": user.attributes.checkout,
    // Git itself uses GIT_OBJECT_DIRECTORY. git-lfs reads this file, to find the content that zz has fetched.
    [ALTERNATES]: await alternatesFor(store),
    ignore: user.ignore.global,
    attributes: user.attributes.global,
  };
  await Promise.all(Object.entries(files).map(([name, text]) => writeFile(join(gitDir, name), text)));
  const config: ConfigEntry[] = [
    ["core.excludesFile", join(gitDir, "ignore")],
    ["core.attributesFile", join(gitDir, "attributes")],
    ["core.hooksPath", devNull],
    ["core.safecrlf", "false"],
    ["checkout.workers", "0"],
    ["checkout.thresholdForParallelism", "1000"],
    ...user.lineEndings,
    ...filters.config,
  ];
  await appendFile(join(gitDir, "config"), formatConfig(config));

  const ownIndex = join(gitDir, "index");
  function git(args: string[], { index = ownIndex, folder = path, config = [], ...rest }: TreeGitOptions = {}) {
    const settings = config.flatMap(([key, value], at) => [
      [`GIT_CONFIG_KEY_${at}`, key],
      [`GIT_CONFIG_VALUE_${at}`, value],
    ]);
    const env = {
      ...filters.env,
      ...Object.fromEntries(settings),
      GIT_CONFIG_COUNT: String(config.length),
      GIT_OBJECT_DIRECTORY: join(store, "objects"),
      GIT_WORK_TREE: folder,
      GIT_INDEX_FILE: index,
    };
    return runGit(args, { ...rest, gitDir, cwd: folder, env });
  }
  return { path, store, scratch, filters, index: ownIndex, git };
}

/** Git rereads a file that is as new as the index, so a copy must not look newer than the original. */
export async function copyIndex(from: string, to: string): Promise<void> {
  const { atime, mtimeMs } = await stat(from);
  await copyFile(from, to);
  await utimes(to, atime, new Date(Math.floor(mtimeMs) - 1));
}

/** Applies lines made by `indexLine`. Returns git's standard error, which is empty unless git skipped a path. */
export async function editIndex(work: WorkTree, index: string, lines: readonly string[]): Promise<string> {
  if (lines.length === 0) return "";
  return (await work.git(["update-index", "-z", "--index-info"], { index, input: joined(lines) })).stderr;
}

/** The `filter` attribute of each of these paths that has one. With `index`, the attributes are that index's. */
export async function filtersOf(work: WorkTree, names: RawName[], index?: string): Promise<Map<RawName, string>> {
  const found = new Map<RawName, string>();
  if (names.length === 0) return found;
  const asking = ["check-attr", "-z", "--stdin", ...(index ? ["--cached"] : []), "filter"];
  const fields = (await work.git(asking, { index, input: joined(names) })).stdout.toString("latin1").split("\0");
  for (let at = 0; at + 2 < fields.length; at += 3) {
    const value = fields[at + 2] as string;
    if (!["unspecified", "unset", "set", ""].includes(value)) found.set(fields[at] as RawName, value);
  }
  return found;
}
