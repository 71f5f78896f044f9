import { appendFile, mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { gitText, runGit } from "../git/run.ts";
import type { RawName } from "../git-objects/tree.ts";
import { branchRef } from "../protocol/names.ts";
import { clearInside, statInside } from "../sandbox/inside.ts";
import { type Entry, records, splitRecord } from "./entries.ts";
import { type ConfigEntry, formatConfig } from "./git-config.ts";
import { alternatesFor } from "./store.ts";
import type { UserGit } from "./user-git.ts";
import { copyIndex, editIndex, type WorkTree } from "./work-tree.ts";

/** Git shows this as the address that a push could not reach. */
const NO_PUSHING = "/zz submits this folder itself, so there is no need to push";

/** The branch and commits that the agent sees in the folder's `.git`. */
export interface GitView {
  branch: string;
  /** The commit that the branch points to. */
  base: string | null;
  /** What is checked out. HEAD is detached if this is not `base`, so that `git diff <branch>` shows a proposal. */
  head: string | null;
  /** The author of the agent's commits, so that it can commit without configuring git. */
  agent: string;
}

/** A repo's branches and tags, by their full names. */
export type Refs = ReadonlyMap<string, string>;

/** The branches and tags that were fetched to `PREFIX/heads/` and `PREFIX/tags/`. */
export async function readRefs(gitDir: string, prefix: string): Promise<Refs> {
  const listing = ["for-each-ref", "--format=%(objectname) %(refname)", `${prefix}/heads/`, `${prefix}/tags/`];
  const lines = (await gitText(listing, { gitDir })).split("\n").filter(Boolean);
  return new Map(
    lines
      .map((line) => line.split(" ") as [string, string])
      .map(([id, ref]) => [`refs${ref.slice(prefix.length)}`, id]),
  );
}

function packed(refs: Iterable<[string, string]>): string {
  return [...refs].map(([ref, id]) => `${id} ${ref}\n`).join("");
}

interface AgentRepo {
  work: WorkTree;
  user: UserGit;
  view: GitView;
  refs: Refs;
  config?: readonly ConfigEntry[];
  /** Lines for `update-index --index-info`, to mark conflicts as a merge would. */
  indexLines?: readonly string[];
}

/**
 * Creates the folder's `.git`. It looks like a clone's, but borrows its objects from the store. Its `origin` is a copy
 * of the refs inside that same `.git`, so `git fetch` and `git lfs pull` work with no network and no token.
 */
export async function createAgentRepo({
  work,
  user,
  view,
  refs,
  config = [],
  indexLines = [],
}: AgentRepo): Promise<void> {
  const dotGit = await clearInside(work.path, ".git");
  await runGit(["init", "--quiet", "--template=", `--initial-branch=${view.branch}`, work.path]);
  const alternates = await alternatesFor(work.store);
  const branch = branchRef(view.branch);
  const asFetched = [...refs].map(([ref, id]): [string, string] => [
    ref.replace(/^refs\/heads\//, "refs/remotes/origin/"),
    id,
  ]);
  const files = {
    "objects/info/alternates": alternates,
    "packed-refs": packed([...asFetched, ...(view.base ? [[branch, view.base] as [string, string]] : [])]),
    "info/exclude": `${user.ignore.global}\n${user.ignore.checkout}\n`,
    "info/attributes": user.attributes.checkout,
    "info/global-attributes": user.attributes.global,
    ...(view.head && view.head !== view.base && { HEAD: `${view.head}\n` }),
    ...(refs.has(branch) && { "refs/remotes/origin/HEAD": `ref: refs/remotes/origin/${view.branch}\n` }),
    "origin/HEAD": `ref: ${branch}\n`,
    "origin/objects/info/alternates": alternates,
    "origin/packed-refs": packed(refs),
  };
  for (const folder of ["hooks", "origin/refs"]) await mkdir(join(dotGit, folder), { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(dotGit, name)), { recursive: true });
    await writeFile(join(dotGit, name), text);
  }
  const settings: ConfigEntry[] = [
    ["user.name", view.agent],
    ["user.email", view.agent],
    ["commit.gpgSign", "false"],
    ["core.attributesFile", join(dotGit, "info/global-attributes")],
    ["remote.origin.url", join(dotGit, "origin")],
    ["remote.origin.pushurl", NO_PUSHING],
    ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"],
    ...user.lineEndings,
    ...work.filters.agentConfig,
    ...config,
  ];
  await appendFile(join(dotGit, "config"), formatConfig(settings));
  await copyIndex(work.index, join(dotGit, "index"));
  await editIndex(work, join(dotGit, "index"), indexLines);
}

/**
 * Returns the HEAD of the repo in a folder, or undefined. This is safe on an untrusted repo, since resolving a ref runs
 * no command from its config.
 */
export async function headOf(path: string): Promise<string | undefined> {
  if (!(await statInside(path, ".git"))) return undefined;
  const asking = ["rev-parse", "--verify", "--quiet", "HEAD"];
  return (await gitText(asking, { gitDir: join(path, ".git"), allow: [1, 128] })) || undefined;
}

export interface Staged extends Entry {
  isUnmerged: boolean;
  /** The agent's git has been told not to look for it on disk, as in a sparse checkout. */
  isSkipped: boolean;
}

/** What the agent has staged. Undefined if it has broken or replaced the `.git` that zz made. */
export async function readStaged(work: WorkTree): Promise<Map<RawName, Staged> | undefined> {
  for (const name of [".git/index", ".git/origin/HEAD"])
    if (!(await statInside(work.path, name))?.isFile()) return undefined;
  const index = join(work.path, ".git", "index");
  const { code, stdout } = await work.git(["ls-files", "-z", "--stage", "-t"], { index, allow: [128] });
  if (code !== 0) return undefined;
  return new Map(
    records(stdout)
      .map(splitRecord)
      .map(([[tag, mode = "", id = "", stage], name]) => [
        name,
        { mode, id, isUnmerged: stage !== "0", isSkipped: tag === "S" },
      ]),
  );
}

/**
 * Returns the messages of the agent's own commits, oldest first. For a sandboxed agent, git runs inside `wrapper`.
 * Otherwise the agent could point its `.git` at a repo outside the sandbox, and have zz read that.
 */
export async function commitMessages(
  work: WorkTree,
  base: string | null,
  wrapper?: readonly string[],
): Promise<string[]> {
  const head = await headOf(work.path);
  if (head === undefined || head === base) return [];
  const dotGit = join(work.path, ".git");
  const place = wrapper
    ? { gitDir: dotGit, wrapper }
    : { gitDir: work.store, env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(dotGit, "objects")) } };
  const listing = ["log", "--reverse", "--no-merges", "-z", "--format=%B", head, ...(base ? [`^${base}`] : []), "--"];
  const log = await gitText(listing, { ...place, cwd: "/", allow: [128] });
  return log.split("\0").flatMap((message) => message.trim() || []);
}
