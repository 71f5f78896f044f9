import { mkdir, mkdtemp, realpath, rm, symlink } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { checkRef } from "../../git-objects/ids.ts";
import { distinctObjects } from "../../git-objects/lfs-pointers.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { formatPointer } from "../../protocol/lfs-pointer.ts";
import { branchRef } from "../../protocol/names.ts";
import { unlessMissing } from "../files.ts";
import { runGit } from "../run.ts";
import type { Setting } from "../settings.ts";
import { copyObject, LFS_OBJECTS, lackedBy } from "./folder.ts";

// Stock git-lfs transfers objects to and from other hosts, because it handles ssh, credential helpers and each host's
// quirks. It runs in a temporary repo that holds only the pointers, so it never reads a project's `.lfsconfig`.

const NO_GIT_LFS = "git-lfs is not installed.";

/** A remote that is not zz's own. */
export interface OutsideRemote {
  /** Its git address. */
  url: string;
  /** Its LFS server, if that is not the one that git-lfs would guess from the address. */
  endpoint?: string;
  /** The start of a path at which to make a temporary folder, on a disk with room for the objects. */
  scratchPrefix: string;
  /** Runs git in a bare repo, with the user's credentials and these settings. `said` is safe to show. */
  run(args: string[], gitDir: string, settings: Setting[]): Promise<{ code: number; said: string }>;
}

export async function hasGitLfs(): Promise<boolean> {
  return (await runGit(["lfs", "version"], { cwd: "/", asUser: true, allow: [1, 2, 128] })).code === 0;
}

/** Where git-lfs keeps the objects of a checkout or bare repo of the user's. Undefined if there is no repo there. */
export async function objectFolderOf(repo: string): Promise<string | undefined> {
  const ask = (args: string[]): Promise<string> =>
    runGit(["-C", repo, ...args], { asUser: true, allow: [1, 128] }).then(({ stdout }) => stdout.toString().trimEnd());
  const gitDir = await ask(["rev-parse", "--path-format=absolute", "--git-common-dir"]);
  if (gitDir === "") return undefined;
  const folder = resolve(gitDir, (await ask(["config", "--get", "lfs.storage"])) || "lfs", "objects");
  // The user may well have linked it to another disk.
  return (await unlessMissing(realpath(folder))) ?? folder;
}

/** A repo on this machine needs no git-lfs: its objects are files. */
async function folderOnThisMachine(remote: OutsideRemote): Promise<string | undefined> {
  const url = remote.endpoint ?? remote.url;
  const path = url.startsWith("file:///") ? fileURLToPath(url) : url;
  return path.startsWith("/") ? ((await objectFolderOf(path)) ?? objectFolderOf(`${path}.git`)) : undefined;
}

async function inScratch<T>(remote: OutsideRemote, work: (gitDir: string) => Promise<T>): Promise<T> {
  const gitDir = await mkdtemp(remote.scratchPrefix);
  try {
    await runGit(["init", "--quiet", "--bare", "--template=", gitDir]);
    await mkdir(join(gitDir, "lfs"));
    return await work(gitDir);
  } finally {
    await rm(gitDir, { recursive: true, force: true });
  }
}

/** Transfers exactly these objects, by committing their pointers to a branch. Returns an error message on failure. */
async function runGitLfs(
  verb: "fetch" | "push",
  { remote, gitDir, branch }: { remote: OutsideRemote; gitDir: string; branch: string },
  objects: readonly LfsObject[],
): Promise<string | undefined> {
  if (!(await hasGitLfs())) return NO_GIT_LFS;
  const ref = checkRef(branchRef(branch));
  const files = distinctObjects(objects).map((object) => {
    const pointer = formatPointer(object);
    return `M 100644 inline ${object.oid}-${object.size}\ndata ${pointer.length}\n${pointer}\n`;
  });
  const commit = `commit ${ref}\ncommitter zz <zz@localhost> 0 +0000\ndata 0\n${files.join("")}`;
  await runGit(["fast-import", "--quiet"], { gitDir, input: commit });
  await runGit(["symbolic-ref", "HEAD", ref], { gitDir });
  const { code, said } = await remote.run(["lfs", verb, "--all", "origin", "HEAD"], gitDir, [
    ["remote.origin.url", remote.url],
    ...(remote.endpoint ? ["lfs.url", "lfs.pushurl"].map((key): Setting => [key, remote.endpoint ?? ""]) : []),
    ["lfs.storage", "lfs"],
    ["lfs.locksverify", "false"],
    ["lfs.allowincompletepush", "false"],
  ]);
  return code === 0 ? undefined : `git lfs ${verb} said:\n${said}`;
}

/**
 * Fetches as many of the objects as possible, and calls `use` with a folder that holds them. `failure` explains why any
 * are missing.
 */
export async function withOutsideObjects<T>(
  remote: OutsideRemote,
  objects: readonly LfsObject[],
  use: (folder: string, failure: string) => Promise<T>,
): Promise<T> {
  const notThere = "They are not there.";
  const localFolder = await folderOnThisMachine(remote);
  if (localFolder) return use(localFolder, notThere);
  return inScratch(remote, async (gitDir) => {
    const failure = await runGitLfs("fetch", { remote, gitDir, branch: "main" }, objects);
    return use(join(gitDir, LFS_OBJECTS), failure ?? notThere);
  });
}

/** Uploads objects from the folder, before a push to a branch. Returns an error message on failure. */
export async function sendOutside(
  remote: OutsideRemote,
  { objects, folder, branch }: { objects: readonly LfsObject[]; folder: string; branch: string },
): Promise<string | undefined> {
  const localFolder = await folderOnThisMachine(remote);
  if (localFolder) {
    for (const object of await lackedBy(localFolder, distinctObjects(objects)))
      if (!(await copyObject(folder, localFolder, object))) return `The object ${object.oid} has gone from ${folder}.`;
    return undefined;
  }
  return inScratch(remote, async (gitDir) => {
    await symlink(folder, join(gitDir, LFS_OBJECTS));
    return runGitLfs("push", { remote, gitDir, branch }, objects);
  });
}
