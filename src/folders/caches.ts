import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, mkdtemp, readdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { clearInside, statInside } from "../sandbox/inside.ts";
import type { Entries } from "./entries.ts";
import { discard } from "./trash.ts";

// Each run's home gets its own copy of the download caches, which is deleted with it. A cache holds what one run of
// `setup` downloaded into an empty home. It is used only after the commit that `setup` ran on has landed, so an agent,
// a check or an unlanded change can't poison it.

/** Where package managers keep downloads, relative to the home. Caches of build output are left out. */
const DOWNLOAD_FOLDERS = [
  ...[".npm/_cacache", ".yarn/berry/cache", ".local/share/pnpm/store", "Library/pnpm/store", ".bun/install/cache"],
  ...["yarn", "Yarn", "pnpm", "node/corepack", "deno", "pip", "pypoetry/cache", "composer", "ms-playwright"].flatMap(
    (name) => [`.cache/${name}`, `Library/Caches/${name}`],
  ),
  ...[".cache/uv", ".cargo/registry", ".cargo/git", "go/pkg/mod", ".bundle/cache", ".nuget/packages", ".pub-cache"],
  ...[".m2/repository", ".gradle/caches/modules-2", ".gradle/wrapper", ".hex/packages"],
];

/** Files that say what a project depends on. When one changes, the caches are filled anew. */
const MANIFEST =
  /(?:^|\/)(?:package(?:-lock)?\.json|pnpm-lock\.yaml|[^/]*\.lockb?|requirements[^/]*\.txt|pyproject\.toml|Cargo\.toml|go\.(?:mod|sum)|pom\.xml|[^/]*\.gradle(?:\.kts)?|Gemfile|[^/]*\.csproj|composer\.json)$/;

/** Without a lock file, the newest versions drift away from what a cache holds. */
const MAX_AGE_MS = 7 * 86_400_000;
const MOST_KEPT = { landed: 2, waiting: 2 };

/** A saved cache. These three fields are encoded in its folder's name. */
interface Cache {
  madeMs: number;
  key: string;
  commit: string;
}

export interface CacheUse {
  /** The folder that holds all of the repo's working folders. */
  root: string;
  home: string;
  setup: string | null;
  entries: Entries;
  /** The commit in the folder, if it is on its target or may land just as it is. */
  commit: string | undefined;
  isLanded(commit: string): Promise<boolean>;
}

async function eachFolder(
  from: string,
  to: string,
  carry: (from: string, to: string) => Promise<unknown>,
): Promise<void> {
  for (const name of DOWNLOAD_FOLDERS)
    if ((await statInside(from, name))?.isDirectory()) await carry(join(from, name), await clearInside(to, name));
}

/** `cp` is several times quicker than Node's own, and shares the blocks where the disk can. */
function copyDownloads(from: string, to: string): Promise<void> {
  const flags = process.platform === "darwin" ? "-cRPp" : "-RPp";
  return eachFolder(from, to, (source, target) => promisify(execFile)("cp", [flags, source, target]));
}

export function moveDownloads(from: string, to: string): Promise<void> {
  return eachFolder(from, to, rename);
}

function keyOf({ setup, entries }: CacheUse): string {
  const manifests = [...entries].filter(([name]) => MANIFEST.test(name));
  return createHash("sha256")
    .update(JSON.stringify([setup, manifests]))
    .digest("hex")
    .slice(0, 16);
}

/**
 * Copies saved download caches into a new home. Returns a callback to call after `setup` has passed, which saves the
 * downloads for later runs. A cache only saves time, so an error here never fails a run.
 */
export async function restoreCaches(use: CacheUse): Promise<() => Promise<void>> {
  const { root, home, commit } = use;
  const folder = join(root, "caches");
  const pathOf = ({ madeMs, key, commit }: Cache): string => join(folder, `${madeMs}-${key}-${commit}`);
  const all = (await readdir(folder).catch(() => []))
    .map((name) => name.split("-"))
    .map(([made, key = "", commit = ""]) => ({ madeMs: Number(made), key, commit }))
    .sort((a, b) => b.madeMs - a.madeMs);
  const [landed, waiting]: [Cache[], Cache[]] = [[], []];
  for (const cache of all) ((await use.isLanded(cache.commit)) ? landed : waiting).push(cache);

  const key = keyOf(use);
  const fitting = landed.find((cache) => cache.key === key && Date.now() - cache.madeMs < MAX_AGE_MS);
  if (fitting || !commit || !use.setup) {
    const source = fitting ?? landed[0];
    // Another process may delete the cache during the copy. A partial cache could break `setup`, so start empty then.
    if (source) await copyDownloads(pathOf(source), home).catch(() => discard(root, home).then(() => mkdir(home)));
    return async () => {};
  }
  async function saveCache(commit: string): Promise<void> {
    await mkdir(folder, { recursive: true });
    const draft = await mkdtemp(`${home}-downloads-`);
    await copyDownloads(home, draft);
    await rename(draft, pathOf({ madeMs: Date.now(), key, commit }));
    for (const old of [...landed.slice(MOST_KEPT.landed), ...waiting.slice(MOST_KEPT.waiting)])
      await discard(root, pathOf(old));
  }
  return () => saveCache(commit).catch(() => {});
}
