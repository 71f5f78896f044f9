import { homedir } from "node:os";
import {
  type Allowances,
  checkPaths,
  combined,
  NO_ALLOWANCES,
  type RepoIdentity,
  readSaved,
  repoKey,
} from "../sandbox/allowances.ts";
import { type Choice, chooseSystemSandbox } from "../sandbox/choose.ts";
import type { Environment } from "../sandbox/environment.ts";
import { createSandbox, type Sandbox } from "../sandbox/sandbox.ts";
import { makeWorkFolder, repoFolderOf, workRootOf } from "./location.ts";

/** How this machine runs one repo's code. All of it comes from the user, and none from the repo. */
export interface Machine {
  /** zz's home. */
  home: string;
  /** The user's environment. */
  env: Environment;
  /** The folder that holds all of the repo's working folders. */
  root: string;
  /** The user's checkout of this repo, if they are in it. Its ignore rules and submodule addresses then apply. */
  checkout?: string;
  allowances: Allowances;
  /** Absent if the user has turned the sandbox off. */
  sandbox?: Sandbox;
}

export type MachineSource = (repo: RepoIdentity) => Promise<Machine>;

export interface MachineOptions extends Choice {
  /** From the command line. They add to those that are saved for the repo. */
  allowances?: Allowances;
  /**
   * The checkout that the user is in, and the repo that it belongs to. The sandbox hides it even when it belongs to
   * another repo.
   */
  checkout?: { root: string; slug: string | undefined };
}

/**
 * Decides whether to use a sandbox, which may prompt the user. A repo's saved allowances are read again for each run.
 */
export async function openMachine(options: MachineOptions): Promise<MachineSource> {
  const { home, env, checkout, allowances: given = NO_ALLOWANCES } = options;
  const userHome = homedir();
  checkPaths(given, home);
  const system = await chooseSystemSandbox(options);
  const workRoot = workRootOf(home, env, userHome);
  const hidden = [home, workRoot, ...(checkout ? [checkout.root] : [])];
  return async (repo) => {
    const allowances = combined(readSaved(home).repos[repoKey(repo)] ?? NO_ALLOWANCES, given);
    const root = repoFolderOf(workRoot, repo);
    makeWorkFolder(root);
    return {
      home,
      env,
      root,
      allowances,
      checkout: checkout?.slug === repo.slug ? checkout.root : undefined,
      sandbox: system && createSandbox({ system, env, userHome, hidden, allowances }),
    };
  };
}
