import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Access } from "../checkout/transfer.ts";
import { gitText, runGit } from "../git/run.ts";
import { EMPTY_TREE } from "../git-objects/ids.ts";
import { branchRef, META_BRANCH } from "../protocol/names.ts";
import type { Repo } from "../protocol/nouns/repo.ts";
import { openRunSecrets, type RunSecrets } from "../secrets/run-secrets.ts";
import { createAgentRepo, type GitView, type Refs, readRefs } from "./agent-repo.ts";
import {
  allSubmodules,
  type CheckedOut,
  checkOut,
  createSubmoduleRepos,
  emptyCheckout,
  submoduleConfig,
} from "./checkout.ts";
import { type Merged, unmergedLines } from "./conflicts.ts";
import { openFilters } from "./filters.ts";
import { fetchLargeFiles } from "./large-files.ts";
import { emptySlot, type Layout, layoutOf, runRepoOf, takeEmptySlot } from "./layout.ts";
import type { Machine } from "./machine.ts";
import { clearRefLocks, openStore, type Store } from "./store.ts";
import { pathsText } from "./unsubmittable.ts";
import { readUserGit } from "./user-git.ts";
import { openWorkTree } from "./work-tree.ts";

/** What a folder is used for. Each purpose has separate folders, so files kept for one are never seen by another. */
export type Purpose = "task" | "review" | "task-check" | "review-check" | "queue" | "plan";

export interface FolderOptions {
  machine: Machine;
  repo: Pick<Repo, "name" | "default_branch">;
  /** The branch that the work is for. By default, the default branch. */
  target?: string;
  /** The URL and credentials for reading the repo. */
  access: Access;
  purpose: Purpose;
  /** Subfolders that are kept from one run to the next. */
  keep: readonly string[];
  signal: AbortSignal;
  /** Wraps each fetch, to retry it while zz can't be reached. */
  withRetries?: <T>(transfer: () => Promise<T>) => Promise<T>;
  /** The run's secrets, if the run already has another folder. */
  secrets?: RunSecrets;
}

/** What a working folder holds. */
export interface Contents extends CheckedOut {
  view: GitView;
  /** Messages that say what a fresh clone would have and this folder lacks. */
  gaps: string[];
}

/** A folder that only one run uses. It starts out like a fresh clone made by this user. */
export interface WorkFolder extends Layout, Pick<FolderOptions, "machine" | "repo" | "access" | "purpose"> {
  target: string;
  store: Store;
  /** Add every secret to this before a command gets it, so that it is masked in the output. */
  secrets: RunSecrets;
  /** The folder's refs in the store are below `refs/LABEL/`. */
  label: string;
  /** Fetches a ref or commit of the repo or a shard, and stores it as `refs/LABEL/NAME`. */
  fetch(name: string, access: Access, source: string): Promise<void>;
  /** Empties the folder and its home, and checks out `view.head`. */
  clone(view: GitView): Promise<void>;
  /**
   * Switches to another commit or to a merge, with a new `.git`. What `setup` made is kept, except in files that
   * differ.
   */
  switchTo(view: GitView, merged?: Merged): Promise<void>;
  /** Whether an earlier run left any of the subfolders that the Policy's `keep` names. */
  readonly hasKeptFolders: boolean;
  /** What the latest `clone` or `switchTo` checked out. */
  readonly contents: Contents;
  isLanded(commit: string): Promise<boolean>;
  treeOf(commit: string | null): Promise<string>;
  release(): void;
}

export async function openFolder(options: FolderOptions): Promise<WorkFolder> {
  const { machine, repo, access, purpose, keep, signal, withRetries = (transfer) => transfer() } = options;
  const target = options.target ?? repo.default_branch;
  const secrets = options.secrets ?? (await openRunSecrets());
  secrets.addVariables(machine.env);
  await secrets.addPaths([...machine.allowances.readable, ...machine.allowances.writable]);
  // Runs without a sandbox use separate slots, so that they never execute files that a sandboxed command left.
  const slot = await takeEmptySlot(machine.root, machine.sandbox ? purpose : `${purpose}-unconfined`, repo.name, keep);
  const layout = layoutOf(slot, repo.name);
  const prefix = `refs/${slot.name}`;
  const store = await openStore(runRepoOf(slot), join(machine.root, "fetched.git")).catch((error: unknown) => {
    slot.release();
    throw error;
  });
  await clearRefLocks(store.sharedGitDir, prefix);
  let refs: Refs = new Map();
  let contents: Contents | undefined;
  let hasKeptFolders = false;
  const landedHead = (): string | undefined => refs.get(branchRef(target));
  const treeOf = async (commit: string | null): Promise<string> =>
    commit === null ? EMPTY_TREE : gitText(["rev-parse", "--verify", `${commit}^{tree}`], { gitDir: store.gitDir });

  async function fetchRefs(): Promise<void> {
    const refspecs = ["heads", "tags"].map((kind) => `+refs/${kind}/*:${prefix}/${kind}/*`);
    await withRetries(() => store.fetch(access, [...refspecs, `^${branchRef(META_BRANCH)}`], signal));
    refs = await readRefs(store.sharedGitDir, prefix);
  }

  async function show(from: CheckedOut, view: GitView, merged?: Merged): Promise<void> {
    const { work, sources } = from;
    const tree = merged?.tree ?? (await treeOf(view.head));
    const sides = merged?.stages.map((stage): [string, typeof stage] => [stage.name, stage]) ?? [];
    const lacking = await withRetries(() => fetchLargeFiles({ work, store, access, signal }, tree, sides));
    // These steps don't watch the signal themselves, and a run that was stopped should free its runner soon.
    signal.throwIfAborted();
    const to = await checkOut(from, tree);
    signal.throwIfAborted();
    const indexLines = merged && unmergedLines(merged);
    await createSubmoduleRepos(to);
    await createAgentRepo({ work, user: sources.user, view, refs, config: submoduleConfig(to), indexLines });
    const gaps = allSubmodules(to).flatMap(([path, { problem }]) =>
      problem
        ? `The submodule ${pathsText([path])} is empty, since ${problem}. If that takes a login, run \`git submodule init\` in the checkout where zz runs.`
        : [],
    );
    if (lacking.length > 0)
      gaps.push(`zz lacks the Git LFS content of ${pathsText(lacking)}, so only a pointer is there.`);
    contents = { ...to, view, gaps };
  }

  async function clone(view: GitView): Promise<void> {
    if (contents) await emptySlot(machine.root, slot, repo.name, keep);
    hasKeptFolders = (await readdir(layout.code)).length > 0;
    const [user] = await Promise.all([readUserGit(machine.checkout), fetchRefs()]);
    signal.throwIfAborted();
    const { code: path } = layout;
    const scratch = join(layout.scratch, "git");
    await mkdir(scratch);
    const filters = await openFilters({ filters: user.filters, sandbox: machine.sandbox, store, path, scratch });
    const work = await openWorkTree({ path, store: store.gitDir, scratch, filters, user });
    const head = landedHead();
    const landed = head === undefined ? undefined : { gitDir: store.gitDir, commit: head };
    const parentUrl = user.originUrl ?? access.url;
    await show(emptyCheckout(work, { machine, user, signal, parentUrl, checkout: machine.checkout, landed }), view);
  }

  async function isLanded(commit: string): Promise<boolean> {
    const head = landedHead();
    if (head === undefined || head === commit) return head === commit;
    const asking = ["merge-base", "--is-ancestor", commit, head];
    return (await runGit(asking, { gitDir: store.gitDir, allow: [1, 128] })).code === 0;
  }

  const folder: WorkFolder = {
    ...layout,
    machine,
    repo,
    target,
    access,
    purpose,
    store,
    secrets,
    label: slot.name,
    fetch: (name, from, source) => withRetries(() => store.fetch(from, [`+${source}:${prefix}/${name}`], signal)),
    clone,
    switchTo: (view, merged) => show(folder.contents, view, merged),
    get hasKeptFolders() {
      return hasKeptFolders;
    },
    get contents() {
      if (!contents) throw new Error("Nothing is checked out yet.");
      return contents;
    },
    isLanded,
    treeOf,
    release: slot.release,
  };
  return folder;
}
