import { mkdtemp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { RawName } from "../git-objects/tree.ts";
import { statInside } from "../sandbox/inside.ts";
import { headOf, type Staged } from "./agent-repo.ts";
import { type CheckedOut, openSubmodule } from "./checkout.ts";
import { type Entry, entriesOf, isSameEntry, joined, records, SUBMODULE_MODE, textOf } from "./entries.ts";
import { type Baseline, fingerprintOf, isWrittenSince, type Scan, scanFolder, wasIgnored } from "./scan.ts";
import { type Declared, type Fetched, fetchSubmodule } from "./submodule-sources.ts";
import { pathsText, UnsubmittableWork } from "./unsubmittable.ts";
import type { WorkTree } from "./work-tree.ts";

const LONGEST_LINK = 8192;
const NO_BASELINE: Baseline = { fingerprints: new Map(), ignored: new Set(), timeMs: 0, submodules: new Map() };

/** What the agent did to a folder. */
export interface Edits {
  /** Files to store as they are now. */
  written: RawName[];
  removed: RawName[];
  /** Files whose mode was changed only in the agent's index, and submodules that it moved or added. */
  entries: Map<RawName, { mode: string; id?: string }>;
  /** Files that `setup` created. They stay out of the change, although the agent changed or staged them. */
  leftOut: RawName[];
  /** Ignored files and folders that the agent made. */
  ignored: RawName[];
}

export interface Comparison {
  checkedOut: CheckedOut;
  baseline: Baseline;
  /** The agent's index, if it can be read. */
  staged?: ReadonlyMap<RawName, Staged>;
}

async function keepIf(names: readonly RawName[], isKept: (name: RawName) => Promise<boolean>): Promise<RawName[]> {
  const kept: RawName[] = [];
  for (const name of names) if (await isKept(name)) kept.push(name);
  return kept;
}

/**
 * Returns the files whose content differs from a fresh checkout. Git's own answer is not enough: it also reports
 * untouched files that were committed with the wrong line endings, or outside Git LFS.
 */
async function reallyChanged(work: WorkTree, names: RawName[]): Promise<RawName[]> {
  if (names.length === 0) return [];
  const folder = await mkdtemp(join(work.scratch, "compare-"));
  try {
    await work.git(["checkout-index", "--force", "-z", "--stdin"], { folder, input: joined(names) });
    return await keepIf(
      names,
      async (name) => (await fingerprintOf(folder, name)) !== (await fingerprintOf(work.path, name)),
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Splits the new files into those that the agent made and those that existed before it started. */
async function newFiles(
  { checkedOut, baseline, staged }: Comparison,
  found: Scan,
): Promise<Pick<Edits, "written" | "leftOut">> {
  const { work, entries } = checkedOut;
  const listed = new Set(found.untracked);
  // Only the agent's index tells of an ignored file that it added with `git add --force`.
  const forced = await keepIf(
    [...(staged?.keys() ?? [])].filter((name) => !entries.has(name) && !listed.has(name)),
    async (name) => (await statInside(work.path, textOf(name)))?.isDirectory() === false,
  );
  const [written, leftOut]: [RawName[], RawName[]] = [[], []];
  for (const name of [...found.untracked, ...forced]) {
    const before = baseline.fingerprints.get(name);
    const isStaged = staged?.has(name) === true;
    const isTouched =
      before === undefined
        ? !wasIgnored(baseline, name) || (await isWrittenSince(baseline, work.path, name))
        : before !== (await fingerprintOf(work.path, name));
    if (isTouched && (before === undefined || isStaged)) written.push(name);
    else if (isTouched || isStaged) leftOut.push(name);
  }
  return { written, leftOut };
}

/** A linked worktree is a second copy of the repo. Its files must not land, and it may hold work that should. */
async function refuseWorktrees({ path }: WorkTree, { repos }: Scan, written: readonly RawName[]): Promise<void> {
  const worktrees = await keepIf(
    repos.filter((repo) => written.some((name) => name.startsWith(repo))),
    async (repo) => {
      const link = `${textOf(repo)}.git`;
      const found = await statInside(path, link);
      const isLink = found?.isFile() === true && found.size < LONGEST_LINK;
      return isLink && /\/worktrees\/[^/]+$/.test((await readFile(join(path, link), "utf8")).trim());
    },
  );
  if (worktrees.length === 0) return;
  throw new UnsubmittableWork(
    `The agent left a git worktree at ${pathsText(worktrees)}. Bring its work into the main folder, and remove it with \`git worktree remove\`.`,
  );
}

/** Tracked files that are ignored now, and that the agent took out of git with `git rm --cached`. */
async function unstagedIgnored({ checkedOut: { work }, staged }: Comparison): Promise<RawName[]> {
  if (!staged) return [];
  const { stdout } = await work.git(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]);
  return records(stdout).filter((name) => !staged.has(name));
}

/** Tracked files that are still there, and for which the agent's index has another content or mode. */
function restaged(
  { checkedOut, staged }: Comparison,
  deleted: ReadonlySet<RawName>,
): { name: RawName; now: Entry; before: Entry }[] {
  const isFile = (entry: Entry): boolean => entry.mode.startsWith("100");
  return [...(staged ?? [])].flatMap(([name, now]) => {
    const before = checkedOut.entries.get(name);
    const isOther = before && isFile(before) && isFile(now) && !now.isUnmerged && !isSameEntry(before, now);
    return isOther && !deleted.has(name) ? [{ name, now, before }] : [];
  });
}

async function fetchOrRefuse(outer: CheckedOut, path: RawName, declared: Declared, commit: string): Promise<Fetched> {
  const fetched = await fetchSubmodule(outer.sources, path, declared, commit);
  if (!("problem" in fetched)) return fetched;
  throw new UnsubmittableWork(
    `The submodule ${pathsText([path])} can't land, since ${fetched.problem}. Point it at a commit that its own repo has published.`,
  );
}

/** Describes a submodule as if zz had checked out the commit that the agent moved it to, so that edits can be found. */
async function asCheckedOut(outer: CheckedOut, path: RawName, fetched: Fetched, commit: string): Promise<CheckedOut> {
  const empty = await openSubmodule(outer, path, fetched);
  await empty.work.git(["read-tree", commit]);
  await empty.work.git(["update-index", "-q", "--ignore-submodules", "--refresh"], { allow: [1] });
  return { ...empty, tree: commit, entries: await entriesOf(fetched.gitDir, commit) };
}

/**
 * Returns the commit to record for a submodule, if the agent chose a different one. Throws if the agent edited files
 * inside the submodule, since no commit has those edits.
 */
async function submoduleCommit(start: Comparison, path: RawName, declared: Declared): Promise<string | undefined> {
  const { checkedOut, baseline, staged } = start;
  const commitIn = (entry?: Entry): string | undefined => (entry?.mode === SUBMODULE_MODE ? entry.id : undefined);
  const recorded = commitIn(checkedOut.entries.get(path));
  const isOrdinary =
    recorded === undefined && [...checkedOut.entries.keys()].some((name) => name.startsWith(`${path}/`));
  const isFolder = (await statInside(checkedOut.work.path, textOf(path)))?.isDirectory() === true;
  if ((isOrdinary && !commitIn(staged?.get(path))) || (recorded && !isFolder)) return undefined;

  const [known, before] = [checkedOut.submodules.get(path), baseline.submodules.get(path)];
  const head = isFolder ? await headOf(join(checkedOut.work.path, textOf(path))) : undefined;
  const isMoved = head !== undefined && head !== before?.head;
  const commit = isMoved ? head : (commitIn(staged?.get(path)) ?? recorded);
  if (commit === undefined) return undefined;
  const isSame = commit === recorded && (!known || declared.url === known.declared.url);
  const fetched = isMoved || !isSame ? await fetchOrRefuse(checkedOut, path, declared, commit) : undefined;

  const files = isMoved && fetched ? await asCheckedOut(checkedOut, path, fetched, commit) : known?.files;
  const inner = files && (await findEdits({ checkedOut: files, baseline: before?.baseline ?? NO_BASELINE }));
  const edited = inner ? [...inner.written, ...inner.removed, ...inner.entries.keys(), ...inner.leftOut] : [];
  if (edited.length > 0) {
    throw new UnsubmittableWork(
      `The agent changed ${pathsText(edited.map((name) => `${path}/${name}`))}, inside the submodule ${pathsText([path])}. That is another repo, so such a change can't land here.`,
    );
  }
  return commit === recorded ? undefined : commit;
}

/** Finds what the agent did, committed or not. Throws `UnsubmittableWork` if any of it can't be submitted. */
export async function findEdits(start: Comparison): Promise<Edits> {
  const { checkedOut, baseline, staged } = start;
  const { work } = checkedOut;
  const found = await scanFolder(checkedOut);
  const [unreadable] = found.unreadable;
  if (unreadable) throw new UnsubmittableWork(`Git can't read some of the agent's files: ${unreadable.slice(0, 300)}`);

  const isNew = async (name: RawName): Promise<boolean> =>
    !baseline.fingerprints.has(name) || baseline.fingerprints.get(name) !== (await fingerprintOf(work.path, name));
  const added = await newFiles(start, found);
  await refuseWorktrees(work, found, added.written);
  const untracked = new Set(await unstagedIgnored(start));
  const changed = await reallyChanged(
    work,
    await keepIf(
      found.changed.filter((name) => !untracked.has(name)),
      isNew,
    ),
  );
  const deleted = await keepIf(
    found.deleted.filter((name) => !staged?.get(name)?.isSkipped),
    isNew,
  );
  const written = new Set([...changed, ...added.written]);

  const entries: Edits["entries"] = new Map();
  for (const [path, declared] of found.declared) {
    const commit = await submoduleCommit(start, path, declared);
    if (commit) entries.set(path, { mode: SUBMODULE_MODE, id: commit });
  }
  const changesAttributes = [...written, ...deleted].some((name) => /(?:^|\/)\.gitattributes$/.test(name));
  for (const { name, now, before } of restaged(start, new Set(found.deleted))) {
    // After `git add --renormalize`, only the index shows that the agent wants the file stored by the new attributes.
    if (changesAttributes && now.id !== before.id && !baseline.fingerprints.has(name)) written.add(name);
    // After `git update-index --chmod`, only the index has the new mode.
    const isProgram = (await fingerprintOf(work.path, name)).startsWith("program");
    if (now.mode !== before.mode && isProgram === (before.mode === "100755")) entries.set(name, { mode: now.mode });
  }
  return {
    written: [...written],
    removed: [...deleted, ...untracked],
    entries,
    leftOut: added.leftOut,
    ignored: found.ignored.filter((name) => !wasIgnored(baseline, name) && !written.has(name)),
  };
}
