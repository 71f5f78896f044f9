import { launchGit } from "../../git/launcher.ts";
import { checkOid } from "../../git-objects/ids.ts";

/** The best common ancestor of two commits, or null if they share none. */
export async function mergeBaseOf(dir: string, one: string, other: string): Promise<string | null> {
  const { stdout } = await launchGit(["merge-base", checkOid(one), checkOid(other)], { cwd: dir, allow: [1] });
  return stdout.toString().trim() || null;
}

/** Of the names that a file had between `since` and `head`, maps all but one to that one. */
export async function followRenames(dir: string, since: string | null, head: string): Promise<Map<string, string>> {
  const range = since === null ? checkOid(head) : `${checkOid(since)}..${checkOid(head)}`;
  const flags = ["-m", "--find-renames", "--diff-filter=R", "--name-status", "-z", "--format="];
  const fields = (await launchGit(["log", ...flags, range, "--"], { cwd: dir })).stdout.toString().split("\0");
  const sameAs = new Map<string, string>();
  function nameOf(path: string): string {
    let name = path;
    while (sameAs.has(name)) name = sameAs.get(name) as string;
    return name;
  }
  for (let at = 0; at + 2 < fields.length; at += 3) {
    const [from, to] = [nameOf(fields[at + 1] as string), nameOf(fields[at + 2] as string)];
    if (from !== to) sameAs.set(from, to);
  }
  return new Map([...sameAs.keys()].map((name) => [name, nameOf(name)]));
}
