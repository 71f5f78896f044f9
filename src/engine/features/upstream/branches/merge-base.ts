import { pathsOf } from "../../../../protocol/nouns/changeset.ts";
import type { Batch, Git, TreeMerger } from "../../../ports/git.ts";

/**
 * When upstream squashes or rebases what zz published, zz's commits don't become parents, so git's merge base is too
 * old. This file finds those missing parents. Once they are added back, git's merge base is right again.
 */

const UPSTREAM_COMMITS_SEARCHED = 1_000;
const PUBLISHED_COMMITS_SEARCHED = 2_000;

export interface MergeContext {
  git: Git;
  batch: Batch;
  merger: TreeMerger;
}

/** A commit that was published to upstream, and how it differs from its merge base with upstream. */
interface Offer {
  commit: string;
  tree: string;
  base: string;
  paths: string[];
}

/** The tree that a commit has in common with the others. Several merge bases are merged, as git does. */
export async function commonTree(context: MergeContext, commit: string, others: string[]): Promise<string | undefined> {
  const { git, batch, merger } = context;
  const bases = await git.log.mergeBases(commit, others);
  let tree = bases[0] && (await batch.treeOf(bases[0]));
  for (const [index, next] of bases.entries()) {
    const base = index > 0 && (await commonTree(context, next, bases.slice(0, index)));
    if (!base || !tree) continue;
    const result = await merger.merge({ base, head: tree, proposal: await batch.treeOf(next) });
    if ("tree" in result) tree = result.tree;
  }
  return tree;
}

async function changed({ batch }: MergeContext, from: string, to: string): Promise<string[]> {
  return pathsOf(await batch.changedPaths(from, to));
}

interface Search {
  head: string;
  upstream: string;
  /** The tips that a pull request may have been merged from. */
  published: string[];
  /** The newest commit whose changes upstream was already known to have. */
  settled: string | null;
}

/** Returns a function that yields the offers, oldest first. Each is computed on demand, and cached. */
function offersOf(context: MergeContext, search: Search, absorbed: string[]): () => AsyncGenerator<Offer> {
  const { git } = context;
  const held = [search.upstream, ...absorbed];
  const without = search.settled ? [...held, search.settled] : held;
  const known = new Map<string, Offer>();
  let commits: string[] | undefined;
  return async function* () {
    commits ??= (
      await Promise.all(search.published.map((tip) => git.log.lineOf(tip, without, PUBLISHED_COMMITS_SEARCHED)))
    ).flat();
    for (const commit of new Set(commits)) {
      if (!known.has(commit)) {
        const { tree, parents } = await git.readCommit(commit);
        const inherited = parents.length === 1 ? known.get(parents[0] as string)?.base : undefined;
        const base = inherited ?? (await commonTree(context, commit, held));
        if (!base) continue;
        known.set(commit, { commit, tree, base, paths: await changed(context, base, tree) });
      }
      yield known.get(commit) as Offer;
    }
  };
}

async function mergesTo(
  { merger }: MergeContext,
  { base, tree }: Offer,
  onto: string,
  expected: string,
): Promise<boolean> {
  const result = await merger.merge({ base, head: onto, proposal: tree });
  return "tree" in result && result.tree === expected;
}

/** Finds the offer that, merged into the tree `before`, produces the tree `after`. */
async function offerThatProduces(
  context: MergeContext,
  offers: AsyncIterable<Offer>,
  before: string,
  after: string,
): Promise<Offer | undefined> {
  const stepped = await changed(context, before, after);
  const drifts = new Map<string, Set<string>>();
  for await (const offer of offers) {
    const drift = drifts.get(offer.base) ?? new Set(await changed(context, offer.base, before));
    drifts.set(offer.base, drift);
    // Apart from paths that upstream changed since the base, both must touch the same paths. This test avoids most
    // merges.
    const undrifted = (paths: string[]): string => paths.filter((path) => !drift.has(path)).join("\0");
    if (undrifted(stepped) === undrifted(offer.paths) && (await mergesTo(context, offer, before, after))) return offer;
  }
  return undefined;
}

/** Returns the published commits whose changes upstream's new commits contain, keeping only the newest of each line. */
export async function findAbsorbed(context: MergeContext, search: Search): Promise<string[]> {
  if (search.published.length === 0) return [];
  const { git, batch } = context;
  const trees: string[] = [];
  let absorbed: string[] = [];
  let offers = offersOf(context, search, absorbed);
  for (const commit of await git.log.lineOf(search.upstream, [search.head], UPSTREAM_COMMITS_SEARCHED)) {
    const { tree, parents } = await git.readCommit(commit);
    const before = parents[0] && (await batch.treeOf(parents[0]));
    if (!before || before === tree) continue;
    trees.push(tree);
    const offer = await offerThatProduces(context, offers(), before, tree);
    if (!offer) continue;
    const superseded = await Promise.all(absorbed.map((older) => git.isAncestor(older, offer.commit)));
    absorbed = [...absorbed.filter((_, index) => !superseded[index]), offer.commit];
    offers = offersOf(context, search, absorbed);
  }
  if (absorbed.length > 0) return absorbed;

  // A squash may also include a reviewer's edits. In that case, merging the published tip into it changes nothing.
  for await (const offer of offers()) {
    if (!search.published.includes(offer.commit) || offer.paths.length === 0) continue;
    for (const tree of trees) if (await mergesTo(context, offer, tree, tree)) return [offer.commit];
  }
  return [];
}
