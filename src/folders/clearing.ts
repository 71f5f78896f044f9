import { execFile } from "node:child_process";
import { readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { unlessMissing } from "../git/files.ts";
import type { RepoIdentity } from "../sandbox/allowances.ts";
import type { Environment } from "../sandbox/environment.ts";
import { repoFolderOf, workRootOf } from "./location.ts";
import { isSlotInUse } from "./slot.ts";
import { EMPTY } from "./trash.ts";

/**
 * Deletes all of a repo's working folders on this machine, with the objects and downloads that they share, and waits
 * until they are gone. If a run is using one, this deletes nothing and returns the path of the folder that holds them.
 */
export async function clearWorkFolders(
  home: string,
  env: Environment,
  repo: RepoIdentity,
): Promise<string | undefined> {
  const root = repoFolderOf(workRootOf(home, env, homedir()), repo);
  const names = (await unlessMissing(readdir(root))) ?? [];
  for (const name of names) if (await isSlotInUse(join(root, name))) return root;
  if (names.length > 0) await promisify(execFile)("/bin/sh", ["-c", EMPTY], { cwd: root });
  return undefined;
}
