import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { EMPTY_TREE } from "../git-objects/ids.ts";
import type { RawName } from "../git-objects/tree.ts";
import { withoutCredentials } from "../protocol/text.ts";
import { clearInside, statInside } from "../sandbox/inside.ts";
import { createAgentRepo, readRefs } from "./agent-repo.ts";
import { type Entries, entriesOf, SUBMODULE_MODE, textOf } from "./entries.ts";
import { NO_FILTERS } from "./filters.ts";
import type { ConfigEntry } from "./git-config.ts";
import { type Declared, type Fetched, fetchSubmodule, readDeclared, type Sources } from "./submodule-sources.ts";
import { openWorkTree, type WorkTree } from "./work-tree.ts";

/** Limits nesting, since a submodule can contain itself, directly or through others. */
const MAX_DEPTH = 8;

/** A tree as zz wrote it to disk. */
export interface CheckedOut {
  work: WorkTree;
  tree: string;
  entries: Entries;
  sources: Sources;
  submodules: ReadonlyMap<RawName, Submodule>;
}

export interface Submodule {
  declared: Declared;
  commit: string;
  /** Its files. If it was left empty, their tree is the empty one. */
  files: CheckedOut;
  /** Why it was left empty, unless `.gitmodules` asks for that. */
  problem?: string;
}

/**
 * Opens a work tree for the submodule at a path, with nothing checked out yet. Without `fetched`, the submodule's
 * objects are not available.
 */
export async function openSubmodule(
  outer: Pick<CheckedOut, "work" | "sources">,
  path: RawName,
  fetched?: Fetched,
): Promise<CheckedOut> {
  const sources = (await fetched?.inner()) ?? outer.sources;
  const work = await openWorkTree({
    path: join(outer.work.path, textOf(path)),
    store: fetched?.gitDir ?? outer.work.store,
    scratch: await mkdtemp(join(outer.work.scratch, "submodule-")),
    filters: NO_FILTERS,
    user: sources.user,
  });
  return emptyCheckout(work, sources);
}

export function emptyCheckout(work: WorkTree, sources: Sources): CheckedOut {
  return { work, sources, tree: EMPTY_TREE, entries: new Map(), submodules: new Map() };
}

/** With these settings, `git submodule update --init` finds its work already done. */
export function submoduleConfig({ submodules }: CheckedOut): ConfigEntry[] {
  return [...submodules.values()].flatMap(({ declared, files }): ConfigEntry[] =>
    files.tree === EMPTY_TREE ? [] : [[`submodule.${declared.name}.url`, withoutCredentials(files.sources.parentUrl)]],
  );
}

async function fillSubmodule(
  outer: CheckedOut,
  path: RawName,
  { declared, commit }: Pick<Submodule, "declared" | "commit">,
  depth: number,
): Promise<Submodule> {
  await mkdir(await clearInside(outer.work.path, textOf(path)));
  const isWanted = !declared.isOptional && depth < MAX_DEPTH;
  const fetched = isWanted ? await fetchSubmodule(outer.sources, path, declared, commit) : { problem: undefined };
  if ("problem" in fetched) {
    const files = await openSubmodule(outer, path);
    await files.work.git(["read-tree", "--empty"]);
    return { declared, commit, files, problem: fetched.problem };
  }
  return { declared, commit, files: await checkOut(await openSubmodule(outer, path, fetched), commit, depth + 1) };
}

/** Creates a new `.git` in each submodule that was checked out, and deletes any `.git` in the others. */
export async function createSubmoduleRepos({ work, submodules }: CheckedOut): Promise<void> {
  for (const [path, { commit, files }] of submodules) {
    if (!(await statInside(work.path, textOf(path)))?.isDirectory()) continue;
    await clearInside(files.work.path, ".git");
    if (files.tree === EMPTY_TREE) continue;
    await createSubmoduleRepos(files);
    await createAgentRepo({
      work: files.work,
      user: files.sources.user,
      view: { branch: "main", base: null, head: commit, agent: "zz" },
      refs: await readRefs(files.work.store, "refs"),
      config: submoduleConfig(files),
    });
  }
}

/**
 * Switches the files on disk from one tree to another, submodules included. Files that are the same in both are left
 * alone.
 */
export async function checkOut(from: CheckedOut, tree: string, depth = 0): Promise<CheckedOut> {
  const { work } = from;
  const entries = await entriesOf(work.store, tree);
  const modulesFile = entries.get(".gitmodules");
  const declarations = modulesFile
    ? await readDeclared(work.store, "--blob", modulesFile.id)
    : new Map<RawName, Declared>();
  const submodules = new Map<RawName, Submodule>();
  for (const [path, earlier] of from.submodules) {
    const isSame = entries.get(path)?.id === earlier.commit && declarations.get(path)?.url === earlier.declared.url;
    if (isSame) submodules.set(path, earlier);
    else await clearInside(work.path, textOf(path));
  }
  await work.git(["read-tree", "--reset", "-u", ...(from.entries.size > 0 ? [from.tree] : []), tree]);

  const to = { ...from, tree, entries, submodules };
  for (const [path, declared] of declarations) {
    const entry = entries.get(path);
    if (entry?.mode === SUBMODULE_MODE && !submodules.has(path))
      submodules.set(path, await fillSubmodule(to, path, { declared, commit: entry.id }, depth));
  }
  return to;
}

/** Each submodule at any depth, by its path from the top. */
export function allSubmodules({ submodules }: CheckedOut): [RawName, Submodule][] {
  return [...submodules].flatMap(([path, submodule]): [RawName, Submodule][] => [
    [path, submodule],
    ...allSubmodules(submodule.files).map(([inner, each]): [RawName, Submodule] => [`${path}/${inner}`, each]),
  ]);
}
