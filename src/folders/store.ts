import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Access, environmentFor } from "../checkout/transfer.ts";
import { unlessMissing } from "../git/files.ts";
import { runGit } from "../git/run.ts";
import { Refusal } from "../protocol/refusal.ts";

export const ALTERNATES = "objects/info/alternates";

/** Matches git's errors for a request that the server rejected, as opposed to one that never reached it. */
const REJECTED = /rejected|^remote: |error: 40[134]|Authentication failed|could not read Username/m;

/** Wait for the lock on `packed-refs`, which other processes' fetches hold briefly. */
const LOCK_WAIT = ["-c", "core.packedRefsTimeout=30000"];

/**
 * The git objects of one run, in two bare repos. The shared repo holds only what was fetched from zz, and every run may
 * read it. Whatever a run writes goes to a repo of its own, which no other run can read: zz may yet refuse that work, as
 * it does when a file holds a secret.
 */
export interface Store {
  /** The run's own repo. It borrows the shared repo's objects, so git can read both from here. */
  gitDir: string;
  /** The shared repo. Only `fetch` may write to it. */
  sharedGitDir: string;
  /** Fetches into the shared repo. Each refspec must write to a ref that only the caller uses. */
  fetch(access: Access, refspecs: string[], signal: AbortSignal): Promise<void>;
  /**
   * Force-pushes to `ref`. An earlier push that was aborted may have arrived, and a draft must be able to replace it.
   */
  push(access: Access, commit: string, ref: string, signal: AbortSignal): Promise<void>;
}

/**
 * Creates a bare repo unless it exists. It is built under a temporary name and then renamed, since other processes may
 * race to create it.
 */
export async function ensureBareRepo(gitDir: string): Promise<void> {
  if (existsSync(gitDir)) return;
  await mkdir(dirname(gitDir), { recursive: true, mode: 0o700 });
  const draft = await mkdtemp(`${gitDir}.`);
  try {
    await runGit(["init", "--quiet", "--bare", "--template=", draft]);
    await mkdir(lfsObjectsOf(draft), { recursive: true });
    await rename(draft, gitDir);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    if (!existsSync(gitDir)) throw error;
  }
}

/** Removes the locks that a killed git left on the refs below a prefix that only the caller is using. */
export async function clearRefLocks(gitDir: string, prefix: string): Promise<void> {
  const names = await readdir(join(gitDir, prefix), { recursive: true }).catch(() => []);
  for (const name of names) if (name.endsWith(".lock")) await rm(join(gitDir, prefix, name), { force: true });
}

const lastFetches = new Map<string, Promise<unknown>>();

/**
 * Runs the fetches into one repo one at a time. Otherwise several new folders would each download the whole history.
 */
export function oneAtATime<T>(gitDir: string, fetch: () => Promise<T>): Promise<T> {
  const fetched = (lastFetches.get(gitDir) ?? Promise.resolve()).then(fetch, fetch);
  lastFetches.set(gitDir, fetched);
  return fetched;
}

/** The folder that holds the content of a bare repo's Git LFS files. */
export function lfsObjectsOf(gitDir: string): string {
  return join(gitDir, "lfs", "objects");
}

/** The text of an `alternates` file that borrows every object that `gitDir` can read. git-lfs does not follow a chain. */
export async function alternatesFor(gitDir: string): Promise<string> {
  const borrowed = await unlessMissing(readFile(join(gitDir, ALTERNATES), "utf8"));
  return `${join(gitDir, "objects")}\n${borrowed ?? ""}`;
}

/** Copies the objects that `commit` adds to `base` from one run's repo to another's. No other object is copied. */
export async function copyCommit(from: Store, to: Store, commit: string, base: string | null): Promise<void> {
  const pack = join(to.gitDir, "objects", "pack", "pack");
  await runGit(["pack-objects", "--quiet", "--revs", "--local", "--non-empty", pack], {
    gitDir: from.gitDir,
    input: base ? `${commit}\n^${base}\n` : `${commit}\n`,
  });
}

/** Creates the run's repo at `gitDir`, where nothing may be left of an earlier run, and the shared repo if it is missing. */
export async function openStore(gitDir: string, sharedGitDir: string): Promise<Store> {
  async function transfer(
    repo: string,
    verb: string,
    flags: string[],
    access: Access,
    refspecs: string[],
    signal: AbortSignal,
  ): Promise<void> {
    // The user's own configuration knows the proxies and certificates that the server needs.
    const { code, stderr } = await runGit(
      [...LOCK_WAIT, verb, "--quiet", "--recurse-submodules=no", ...flags, "--", access.url, ...refspecs],
      {
        gitDir: repo,
        cwd: repo,
        asUser: true,
        env: { ...environmentFor(access), LC_ALL: "C" },
        allow: [1, 128],
        signal,
      },
    );
    if (code === 0) return;
    const kind = access.url.startsWith("/") || REJECTED.test(stderr) ? "broken" : "unavailable";
    const hint = "Put right what git reports, then run `zz work` again.";
    throw new Refusal(kind, `git_${verb}_failed`, `git ${verb} failed: ${stderr.trim()}`, hint);
  }

  await Promise.all([ensureBareRepo(gitDir), ensureBareRepo(sharedGitDir)]);
  await writeFile(join(gitDir, ALTERNATES), await alternatesFor(sharedGitDir));
  return {
    gitDir,
    sharedGitDir,
    fetch: (access, refspecs, signal) =>
      oneAtATime(sharedGitDir, () =>
        transfer(sharedGitDir, "fetch", ["--no-tags", "--no-write-fetch-head", "--prune"], access, refspecs, signal),
      ),
    push: (access, commit, ref, signal) =>
      transfer(
        gitDir,
        "push",
        ["--no-verify", "--no-follow-tags", "--no-signed"],
        access,
        [`+${commit}:${ref}`],
        signal,
      ),
  };
}
