import type { Touch } from "../../engine/ports/git-log.ts";
import { launchGit } from "../../git/launcher.ts";
import { checkOid } from "../../git-objects/ids.ts";

const COMMITS_READ = 5_000;
const FORMAT = "--format=%x00%H%x00%an%x00%aI%x00%s";

/** The newest commits after `from` and up to `to` that changed each file, newest first. */
export async function touchesBetween(
  dir: string,
  from: string | null,
  to: string,
  most: number,
): Promise<Map<string, Touch[]>> {
  const range = from === null ? checkOid(to) : `${checkOid(from)}..${checkOid(to)}`;
  const args = [
    "log",
    "-z",
    "--name-only",
    "--no-renames",
    "--root",
    FORMAT,
    `--max-count=${COMMITS_READ}`,
    range,
    "--",
  ];
  const fields = (await launchGit(args, { cwd: dir })).stdout.toString().split("\0");
  const touches = new Map<string, Touch[]>();
  // No name is empty, so an empty field starts a commit.
  for (let index = 0; index + 4 < fields.length; ) {
    const [commit = "", author = "", at = "", title = ""] = fields.slice(index + 1, index + 5);
    const touch = { commit, author, title, at: new Date(Date.parse(at) || 0).toISOString() };
    const first = index + 5;
    for (index = first; index < fields.length && fields[index] !== ""; index++) {
      const path = index === first ? (fields[index] as string).slice(1) : (fields[index] as string);
      const known = touches.get(path) ?? [];
      if (known.length < most) touches.set(path, [...known, touch]);
    }
  }
  return touches;
}
