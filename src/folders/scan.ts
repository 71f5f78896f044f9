import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { lstat, readdir, readlink, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { RawName } from "../git-objects/tree.ts";
import { statInside } from "../sandbox/inside.ts";
import { headOf } from "./agent-repo.ts";
import type { CheckedOut } from "./checkout.ts";
import { indexLine, pathOnDisk, records, SUBMODULE_MODE, textOf } from "./entries.ts";
import { type Declared, readDeclared } from "./submodule-sources.ts";
import { copyIndex, editIndex } from "./work-tree.ts";

const AGENT_RULES = ".git/info/exclude";
const EMPTY_FILE = { mode: "100644", id: "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391" };

/** How the files on disk seem to differ from what was checked out. Finding this out writes no git objects. */
export interface Scan {
  /** Tracked files that may have changed. */
  changed: RawName[];
  deleted: RawName[];
  /** Files that are neither tracked nor ignored, also in a repo that someone made in a subfolder. */
  untracked: RawName[];
  /** Ignored files, and ignored folders with a `/` at the end. */
  ignored: RawName[];
  /** Folders in which someone made a repo or a linked worktree, with a `/` at the end. */
  repos: RawName[];
  /** What `.gitmodules` declares now. */
  declared: Map<RawName, Declared>;
  /** Git's error messages for the folders that it could not read. */
  unreadable: string[];
}

async function hasFiles(folder: string, name: RawName): Promise<boolean> {
  if (!(await statInside(folder, textOf(name)))?.isDirectory()) return false;
  return (await readdir(pathOnDisk(folder, name)).catch(() => [])).length > 0;
}

export async function scanFolder({ work, entries }: CheckedOut): Promise<Scan> {
  const index = join(work.scratch, "scan-index");
  await rm(`${index}.lock`, { force: true });
  await copyIndex(work.index, index);
  const hasModulesFile = (await statInside(work.path, ".gitmodules"))?.isFile();
  const declared = hasModulesFile
    ? await readDeclared(work.store, "--file", join(work.path, ".gitmodules"))
    : new Map();

  // Without `dirty`, git would run `git status` in each submodule, and with it whatever that repo's config names.
  const comparing = await work.git(["diff-files", "-z", "--name-status", "--ignore-submodules=dirty"], { index });
  const fields = records(comparing.stdout);
  const [changed, deleted]: [RawName[], RawName[]] = [[], []];
  for (let at = 0; at < fields.length; at += 2) {
    const [status, name] = [fields[at], fields[at + 1] as RawName];
    const isFolder = status === "T" && (await lstat(pathOnDisk(work.path, name))).isDirectory();
    if (status === "D" || isFolder) deleted.push(name);
    else if (status === "T" || entries.get(name)?.mode !== SUBMODULE_MODE) changed.push(name);
  }
  // A submodule that is no longer declared, and still has files, has become an ordinary folder.
  for (const [name, { mode }] of entries)
    if (mode === SUBMODULE_MODE && !declared.has(name) && (await hasFiles(work.path, name))) deleted.push(name);
  await editIndex(
    work,
    index,
    deleted.map((name) => indexLine(name)),
  );

  // The agent may add rules of its own. They come first, so that they can't undo the user's.
  const ownRules = (await statInside(work.path, AGENT_RULES))?.isFile() ? [`--exclude-from=${AGENT_RULES}`] : [];
  const listing = ["ls-files", "-z", "--others", ...ownRules, "--exclude-standard"];
  const allRepos: RawName[] = [];
  for (;;) {
    const { stdout, stderr } = await work.git(listing, { index });
    const others = records(stdout);
    // Git lists a repo in a subfolder as `FOLDER/`, and looks inside only once the index has some path there.
    const repos = others.filter((name) => name.endsWith("/") && !declared.has(name.slice(0, -1)));
    const refused = await editIndex(
      work,
      index,
      repos.map((name) => indexLine(`${name}.zz-placeholder`, EMPTY_FILE)),
    );
    allRepos.push(...repos);
    if (repos.length > 0 && refused === "") continue;
    const ignored = records((await work.git([...listing, "--ignored", "--directory"], { index })).stdout);
    const said = `${comparing.stderr}${stderr}${refused}`.split("\n");
    return {
      changed,
      deleted,
      untracked: others.filter((name) => !name.endsWith("/")),
      // Git also lists a folder that no rule matches if everything in it is ignored. Drop such a folder, since its
      // contents follow it in the list.
      ignored: ignored.filter((name, at) => !(name.endsWith("/") && ignored[at + 1]?.startsWith(name))),
      repos: allRepos,
      declared,
      unreadable: said.filter((line) =>
        /could not open directory|Permission denied|name too long|^Ignoring path/.test(line),
      ),
    };
  }
}

/** Returns a string that is the same for two files only if git would store the same content and mode for both. */
export async function fingerprintOf(folder: string, name: RawName): Promise<string> {
  const path = pathOnDisk(folder, name);
  const found = await lstat(path).catch(() => undefined);
  if (found?.isSymbolicLink()) return `link ${await readlink(path, "latin1")}`;
  if (!found?.isFile()) return found?.isDirectory() ? "folder" : "nothing";
  const hash = createHash("sha1");
  const isRead = await pipeline(createReadStream(path), hash).then(
    () => true,
    () => false,
  );
  return `${found.mode & 0o100 ? "program" : "file"} ${isRead ? hash.digest("hex") : "unreadable"}`;
}

/** What was in a folder when the agent began. None of it is the agent's work. */
export interface Baseline {
  /** Each file that differed from the checkout, such as one that `setup` made, changed or deleted. */
  fingerprints: ReadonlyMap<RawName, string>;
  ignored: ReadonlySet<RawName>;
  /** When the baseline was taken, by the file system's clock. */
  timeMs: number;
  submodules: ReadonlyMap<RawName, { head: string | undefined; baseline: Baseline }>;
}

export async function takeBaseline(checkedOut: CheckedOut): Promise<Baseline> {
  const { work } = checkedOut;
  const { changed, deleted, untracked, ignored } = await scanFolder(checkedOut);
  const fingerprints = new Map<RawName, string>();
  for (const name of [...changed, ...deleted, ...untracked])
    fingerprints.set(name, await fingerprintOf(work.path, name));
  const submodules = new Map<RawName, { head: string | undefined; baseline: Baseline }>();
  for (const [path, { files }] of checkedOut.submodules) {
    if ((await statInside(work.path, textOf(path)))?.isDirectory())
      submodules.set(path, { head: await headOf(files.work.path), baseline: await takeBaseline(files) });
  }
  const clock = join(work.scratch, "began");
  await writeFile(clock, "");
  return { fingerprints, ignored: new Set(ignored), timeMs: (await stat(clock)).ctimeMs, submodules };
}

/** Whether anything has written to this file since the baseline was taken. */
export async function isWrittenSince({ timeMs }: Baseline, folder: string, name: RawName): Promise<boolean> {
  return ((await lstat(pathOnDisk(folder, name)).catch(() => undefined))?.ctimeMs ?? 0) > timeMs;
}

/** Whether the path was ignored when the agent began, or is in a folder that was. */
export function wasIgnored({ ignored }: Baseline, name: RawName): boolean {
  for (let slash = name.indexOf("/"); slash >= 0; slash = name.indexOf("/", slash + 1))
    if (ignored.has(name.slice(0, slash + 1))) return true;
  return ignored.has(name);
}
