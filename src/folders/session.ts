import { dirname, join } from "node:path";
import { AGENT_MARK } from "../protocol/agent-mark.ts";
import type { AgentNeeds } from "../sandbox/agent-needs.ts";
import {
  type Environment,
  isModelKey,
  shortEnvironment,
  variablesNamed,
  wholeEnvironment,
} from "../sandbox/environment.ts";
import type { Paths } from "../sandbox/mounts.ts";
import type { Session } from "../sandbox/sandbox.ts";
import { allSubmodules } from "./checkout.ts";
import type { WorkFolder } from "./folder.ts";
import type { Machine } from "./machine.ts";
import { lfsObjectsOf } from "./store.ts";
import { homeFilesOf } from "./user-git.ts";

export interface FolderSessionOptions {
  /** Given for an agent, which also gets the folder of the brief and the result. Absent for `setup` and checks. */
  agent?: { needs: AgentNeeds | undefined };
  /** With no sandbox, whether the commands get the user's whole environment, and not just the short list. */
  isTrusted: boolean;
  onRefused(text: string): void;
}

/**
 * Returns the variables that the user has allowed with `--env`. A model's key goes only to an agent, or to a check that
 * asks for it.
 */
export function releasedVariables({ env, allowances }: Machine, mayHaveKey: (name: string) => boolean): Environment {
  const released = Object.entries(variablesNamed(env, allowances.variables));
  return Object.fromEntries(released.filter(([name]) => !isModelKey(name) || mayHaveKey(name)));
}

/**
 * Returns the paths of zz's that a sandboxed command can see. The object folders are among them, since the folder's
 * `.git` and each submodule's borrow from them.
 */
export function visiblePaths({ store, code, contents }: WorkFolder): Paths {
  const own = [store.gitDir, store.sharedGitDir];
  const stores = [...own, ...allSubmodules(contents).map(([, { files }]) => files.work.store)];
  return { readable: [...stores.map((gitDir) => join(gitDir, "objects")), ...own.map(lfsObjectsOf)], writable: [code] };
}

/** Opens a session for running commands in the folder. They are sandboxed unless the user has turned that off. */
export async function openSession(folder: WorkFolder, options: FolderSessionOptions): Promise<Session> {
  const { machine, code, contents } = folder;
  const { agent, isTrusted, onRefused } = options;
  const { readable, writable } = visiblePaths(folder);
  const session = (await machine.sandbox?.open({
    paths: { readable, writable: [...writable, ...(agent ? [folder.exchange] : [])] },
    scratch: folder.scratch,
    home: folder.home,
    homeFiles: homeFilesOf(contents.sources.user),
    needs: agent?.needs,
    onRefused,
  })) ?? { env: (isTrusted ? wholeEnvironment : shortEnvironment)(machine.env), close: async () => {} };
  const env = {
    ...session.env,
    ...releasedVariables(machine, () => agent !== undefined),
    PWD: code,
    // If the agent breaks its .git, git must not fall back on a repo further up, such as the user's dotfiles.
    GIT_CEILING_DIRECTORIES: dirname(code),
    [AGENT_MARK]: machine.home,
  };
  return { ...session, env };
}
