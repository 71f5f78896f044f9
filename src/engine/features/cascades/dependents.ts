import { LRUCache } from "lru-cache";
import type { Manifest } from "../../../code/manifests.ts";
import { missing, quote } from "../../../protocol/refusal.ts";
import { some } from "../../../protocol/text.ts";
import { headOf } from "../../core/repo/git.ts";
import { mayRead } from "../../core/repo/view.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { manifestsAt } from "../ladder/manifests.ts";

const CACHED_HEADS = 5_000;
const CACHED_CHARACTERS = 16 * 1024 * 1024;

interface Packages {
  provides: { name: string; key: string }[];
  needs: string[];
}

export interface Dependent {
  repo: RepoRow;
  /** The ids of the dependents through which this repo depends on the source. */
  through: string[];
  /** Whether the cascade's starter can't read this repo, and so must learn nothing about it. */
  hidden: boolean;
}

/** Normalises a package's name, so that all spellings which the ecosystem treats as equal have the same key. */
function keyOf(ecosystem: Manifest["ecosystem"], name: string): string {
  const isLoose = ecosystem === "python" || ecosystem === "cargo";
  return `${ecosystem} ${isLoose ? name.toLowerCase().replace(/[-_.]+/g, "-") : name}`;
}

const byHead = new LRUCache<string, Packages>({
  max: CACHED_HEADS,
  maxSize: CACHED_CHARACTERS,
  sizeCalculation: (packages) => JSON.stringify(packages).length,
});

async function packagesOf(engine: Engine, repo: RepoRow): Promise<Packages> {
  const head = await headOf(engine, repo);
  const known = head ? byHead.get(head) : undefined;
  if (!head || known) return known ?? { provides: [], needs: [] };
  const manifests = (await manifestsAt(await engine.code(), engine.git(repo), head)).map(({ manifest }) => manifest);
  const packages = {
    provides: manifests.flatMap(({ ecosystem, name }) => (name ? [{ name, key: keyOf(ecosystem, name) }] : [])),
    needs: manifests.flatMap(({ ecosystem, dependencies }) => dependencies.map(({ name }) => keyOf(ecosystem, name))),
  };
  byHead.set(head, packages);
  return packages;
}

async function startingPackages(
  engine: Engine,
  source: RepoRow,
  only: string | undefined,
): Promise<Packages["provides"]> {
  const { provides } = await packagesOf(engine, source);
  const chosen = provides.filter(({ name }) => only === undefined || name === only);
  if (only === undefined || chosen.length > 0) return chosen;
  throw missing(
    "package_not_found",
    `No manifest in ${source.slug} names a package ${quote(only)}.`,
    provides.length > 0 ? `Its packages are ${some(provides.map(({ name }) => name))}.` : "Add a manifest first.",
  );
}

/** The repos that depend on the source's packages, or on `only` that one, nearest first. */
export async function findDependents(
  engine: Engine,
  source: RepoRow,
  starter: string,
  only?: string,
): Promise<Dependent[]> {
  const provides = await startingPackages(engine, source, only);
  const others = await engine.store.storage.read(async (db) => {
    const found = [];
    for (const repo of await db.repos.all())
      if (repo.id !== source.id) found.push({ repo, hidden: !(await mayRead(db, repo, { username: starter })) });
    return found;
  });
  const left = new Set<Omit<Dependent, "through"> & Packages>();
  for (const other of others) left.add({ ...other, ...(await packagesOf(engine, other.repo)) });

  const dependents: Dependent[] = [];
  let level = [{ repo: source, hidden: false, provides }];
  while (level.length > 0) {
    const next = [];
    for (const other of left) {
      const needs = new Set(other.needs);
      // Don't reach a visible repo through a hidden one, since that would reveal the hidden repo to the starter.
      const used = level.filter(
        ({ hidden, provides }) => (other.hidden || !hidden) && provides.some(({ key }) => needs.has(key)),
      );
      if (used.length === 0) continue;
      const through = used.map(({ repo }) => repo.id).filter((id) => id !== source.id);
      dependents.push({ repo: other.repo, hidden: other.hidden, through });
      left.delete(other);
      next.push(other);
    }
    level = next;
  }
  return dependents;
}
