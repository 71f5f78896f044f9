import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { quote } from "../protocol/refusal.ts";
import { shellWord } from "../protocol/words/plain.ts";
import { findProgram } from "../sandbox/programs.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { ConfigEntry } from "./git-config.ts";
import { lfsObjectsOf, type Store } from "./store.ts";
import type { Filter } from "./user-git.ts";

const LFS_FILTER: ConfigEntry[] = [
  ["filter.lfs.process", "git-lfs filter-process"],
  ["filter.lfs.required", "true"],
  // A file whose content zz lacks stays a pointer.
  ["lfs.skipdownloaderrors", "true"],
];

/** The filters that a working folder's files go through. */
export interface Filters {
  hasLfs: boolean;
  /**
   * Config for zz's own git. That git runs outside the sandbox, so this wraps each of the user's filters in the
   * sandbox.
   */
  config: ConfigEntry[];
  env: Record<string, string>;
  /** With these settings, a filter that fails stops git, which would otherwise store the file as it is. */
  required: ConfigEntry[];
  /** Config for the folder's own `.git`, which only sandboxed commands use. */
  agentConfig: ConfigEntry[];
  /** Why a file with this `filter` attribute can't be stored. Undefined if it can. */
  whyRefused(name: string): string | undefined;
}

export const NO_FILTERS: Filters = {
  hasLfs: false,
  config: [],
  env: {},
  required: [],
  agentConfig: [],
  whyRefused: () => undefined,
};

interface FilterOptions {
  filters: ReadonlyMap<string, Filter>;
  sandbox: Sandbox | undefined;
  store: Store;
  /** The working folder. */
  path: string;
  /** A folder that only zz can write to. */
  scratch: string;
}

function commandsOf({ clean, smudge, process }: Filter): [step: string, command: string][] {
  return Object.entries({ clean, smudge, process }).filter((entry): entry is [string, string] => Boolean(entry[1]));
}

/**
 * Writes a script that runs a filter with no network and no keys. A filter may run code from the repo, and a change can
 * trigger it by editing `.gitattributes`.
 */
async function writeConfiningScript(sandbox: Sandbox, { store, path, scratch }: FilterOptions): Promise<string> {
  await mkdir(scratch, { recursive: true });
  const objects = [store.gitDir, store.sharedGitDir].map((gitDir) => join(gitDir, "objects"));
  const wrapper = await sandbox.offline({ readable: [path, ...objects], writable: [] }, scratch);
  const script = join(scratch, "confine-filter");
  const words = ["env", "-i", `PATH=${process.env.PATH}`, `HOME=${homedir()}`, "LANG=C.UTF-8", ...wrapper];
  await writeFile(script, `exec ${words.map(shellWord).join(" ")} /bin/sh -c "$@"\n`);
  return script;
}

export async function openFilters(options: FilterOptions): Promise<Filters> {
  const { filters, sandbox, store } = options;
  const hasLfs = findProgram("git-lfs", process.env.PATH ?? "") !== undefined;
  const lfs = hasLfs ? LFS_FILTER : [];
  // zz has already fetched what git-lfs needs. The dummy URL overrides any in `.lfsconfig`, so git-lfs contacts no
  // server.
  const config: ConfigEntry[] = [
    ...lfs,
    ["lfs.storage", dirname(lfsObjectsOf(store.gitDir))],
    ["lfs.url", "file:///dev/null"],
  ];
  const env: Record<string, string> = {};
  const required: ConfigEntry[] = [];
  const agentConfig = [...lfs];

  if (sandbox && filters.size > 0) env.ZZ_CONFINE = await writeConfiningScript(sandbox, options);
  for (const [name, filter] of sandbox ? filters : []) {
    required.push([`filter.${name}.required`, "true"]);
    for (const [step, command] of commandsOf(filter)) {
      if (filter.isGlobal) agentConfig.push([`filter.${name}.${step}`, command]);
      else if (step === "smudge") continue;
      const variable = `ZZ_FILTER_${Object.keys(env).length}`;
      const isPerFile = step !== "process";
      env[variable] = isPerFile ? command.replace(/%([%f])/g, (_, letter) => (letter === "f" ? '"$1"' : "%")) : command;
      config.push([`filter.${name}.${step}`, `/bin/sh "$ZZ_CONFINE" "$${variable}"${isPerFile ? " sh %f" : ""}`]);
    }
  }

  function whyRefused(name: string): string | undefined {
    if (name === "lfs") return hasLfs ? undefined : "it belongs in Git LFS, and git-lfs is not installed";
    const filter = filters.get(name);
    const under = `it is under the filter ${quote(name)}`;
    if (!filter?.clean && !filter?.process) return `${under}, which is not set up on this machine`;
    return sandbox ? undefined : `${under}, and zz runs filters only in the sandbox, which is off`;
  }

  return { hasLfs, config, env, required, agentConfig, whyRefused };
}
