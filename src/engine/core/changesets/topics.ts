import { isFolder } from "../../../git-objects/tree.ts";
import { ROOT_TOPIC } from "../../../protocol/nouns/trust.ts";
import type { Git } from "../../ports/git.ts";

const MANIFESTS = ["package.json", "Cargo.toml", "go.mod", "pyproject.toml"];

/**
 * Returns the topics of some paths. A path's topic is the nearest folder that has a package manifest in any of the
 * commits, or else its top-level folder.
 */
export async function topicsOf(
  git: Git,
  commits: readonly (string | null)[],
  paths: readonly string[],
): Promise<string[]> {
  async function isPackage(folder: string): Promise<boolean> {
    for (const commit of commits) {
      const entry = commit && (await git.entryAt(commit, folder));
      const tree = entry && isFolder(entry) && (await git.readTree(entry.oid));
      if (tree && MANIFESTS.some((name) => tree.get(name))) return true;
    }
    return false;
  }
  const topics = new Set<string>();
  for (let folder of new Set(paths.map((path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0))))) {
    while (folder.includes("/") && !(await isPackage(folder))) folder = folder.slice(0, folder.lastIndexOf("/"));
    topics.add(folder || ROOT_TOPIC);
  }
  return [...topics].sort();
}
