import type { Batch } from "../../engine/ports/git.ts";
import { runGit } from "../../git/run.ts";
import { GITMODULES, isRegularFile, type RawName } from "../../git-objects/tree.ts";

/** The paths that have a URL in a tree's `.gitmodules`. Empty if git can't parse that file. */
export async function submodulePaths(batch: Batch, tree: string | null): Promise<Set<RawName>> {
  const entry = (await batch.readTree(tree)).get(GITMODULES);
  if (!entry || !isRegularFile(entry)) return new Set();
  const args = ["config", "--file", "-", "--no-includes", "-z", "--list"];
  const { code, stdout } = await runGit(args, { cwd: "/", input: await batch.readBlob(entry.oid), allow: [1, 128] });
  const settings = new Map<string, string>();
  for (const [, key = "", value = ""] of code === 0
    ? stdout.toString("latin1").matchAll(/([^\0\n]+)\n([^\0]*)\0/g)
    : [])
    settings.set(key, value);
  const paths = new Set<RawName>();
  for (const [key, path] of settings)
    if (/^submodule\..+\.path$/s.test(key) && settings.get(key.replace(/path$/, "url"))) paths.add(path);
  return paths;
}
