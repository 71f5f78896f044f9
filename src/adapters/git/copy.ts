import { constants } from "node:fs";
import { copyFile, mkdir, readdir, rm, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { PUSH_HOOK, readLine, syncFolder, unlessMissing, writeSynced } from "../../git/files.ts";
import { LFS_OBJECTS, objectPath, objectsIn } from "../../git/lfs/folder.ts";
import { runGit } from "../../git/run.ts";
import { foldersAbove } from "../../git-objects/folders-above.ts";
import type { RawName } from "../../git-objects/tree.ts";
import { unavailable } from "../../protocol/refusal.ts";

const MOST_PASSES = 20;
const SETTINGS = ["HEAD", "config", "objects/info/alternates", PUSH_HOOK, "hooks/pre-receive"];
const LOOSE_OBJECT = /^[0-9a-f]{2}\/[0-9a-f]{38}$/;

/** Every ref, by the exact bytes of its name. */
export async function rawRefsOf(dir: string): Promise<Map<RawName, string>> {
  const listed = await runGit(["for-each-ref", "--format=%(refname) %(objectname)"], { cwd: dir, gitDir: "." });
  const lines = listed.stdout.toString("latin1").split("\n").filter(Boolean);
  return new Map(lines.map((line) => [line.slice(0, -41), line.slice(-40)]));
}

/** Copies a bare repo durably while others write to it, and repack it. `pinned` overrides refs; null leaves one out. */
export async function copyRepository(
  from: string,
  to: string,
  pinned: ReadonlyMap<string, string | null> = new Map(),
): Promise<void> {
  const written = new Set(["objects/pack/", "refs/heads/"]);
  for (const folder of written) await mkdir(join(to, folder), { recursive: true, mode: 0o700 });
  const list = async (folder: string, recursive = false): Promise<string[]> =>
    (await unlessMissing(readdir(join(from, folder), { recursive }))) ?? [];

  /** Returns false if the file has gone. */
  async function copy(path: string): Promise<boolean> {
    if (written.has(path)) return true;
    await mkdir(dirname(join(to, path)), { recursive: true });
    if ((await unlessMissing(copyFile(join(from, path), join(to, path), constants.COPYFILE_FICLONE))) === null)
      return false;
    await syncFolder(join(to, path));
    written.add(path);
    return true;
  }

  /**
   * Returns false if a repack removed a pack meanwhile. Its objects are then in a new pack, which the next pass copies.
   */
  async function copyPacks(): Promise<boolean> {
    let isComplete = true;
    for (const name of (await list("objects/pack")).filter((each) => /^pack-\w+\.idx$/.test(each))) {
      const [index, pack] = [`objects/pack/${name}`, `objects/pack/${name.replace(/idx$/, "pack")}`];
      if ((await copy(pack)) && (await copy(index))) continue;
      isComplete = false;
      written.delete(pack);
      await rm(join(to, pack), { force: true });
    }
    return isComplete;
  }

  // Copy refs, then loose objects, then packs. That misses nothing, because objects are stored before their refs, and
  // only ever move from loose files into packs.
  const refs = new Map<RawName, string | null>(await rawRefsOf(from));
  for (const [ref, oid] of pinned) refs.set(Buffer.from(ref).toString("latin1"), oid);
  for (const path of SETTINGS) await copy(path);
  for (const folder of (await list("objects")).filter((name) => name.length === 2)) {
    for (const name of await list(`objects/${folder}`))
      if (LOOSE_OBJECT.test(`${folder}/${name}`)) await copy(`objects/${folder}/${name}`);
  }
  // List the packs at least twice, since one listing can miss both a new pack and the packs that it replaces.
  await copyPacks();
  for (let pass = 2; !(await copyPacks()); pass++) {
    if (pass === MOST_PASSES)
      throw unavailable("packs_unsettled", `The packs of ${from} keep vanishing.`, "Run `zz doctor --full`.");
  }

  // LFS objects are stored before their pointers too, and only a purge removes one. A shard has only a link to its root's.
  const alternate = readLine(join(from, "objects/info/alternates"));
  if (alternate) await symlink(join("objects", alternate, "../lfs"), join(to, "lfs"));
  else {
    written.add("lfs/");
    await mkdir(join(to, "lfs"), { recursive: true });
    for (const { oid } of await objectsIn(join(from, LFS_OBJECTS))) await copy(objectPath(LFS_OBJECTS, oid));
  }

  const packed = [...refs.keys()].sort().flatMap((ref) => (refs.get(ref) ? [`${refs.get(ref)} ${ref}\n`] : []));
  await writeSynced(
    join(to, "packed-refs"),
    Buffer.from(`# pack-refs with: sorted \n${packed.join("")}`, "latin1"),
    0o644,
  );
  for (const folder of [...foldersAbove(written), ".", ".."]) await syncFolder(join(to, folder));
}

/** Throws unless the repo has every object that its refs reach. For a shard, the root's objects are not checked. */
export async function checkConnected(dir: string): Promise<void> {
  await runGit(["rev-list", "--objects", "--quiet", "--all", "--not", "--alternate-refs"], { cwd: dir, gitDir: "." });
}
