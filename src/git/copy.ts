import { constants } from "node:fs";
import { copyFile, mkdir, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unavailable } from "../protocol/refusal.ts";
import { foldersAbove, PUSH_HOOK, syncFolder, unlessMissing, writeSynced } from "./files.ts";
import { runGit } from "./run.ts";

const MOST_PASSES = 20;
const SETTINGS = ["HEAD", "config", "objects/info/alternates", PUSH_HOOK, "hooks/pre-receive"];
const LOOSE_OBJECT = /^[0-9a-f]{2}\/[0-9a-f]{38}$/;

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

  /** False if the file has gone. */
  async function copy(path: string): Promise<boolean> {
    if (written.has(path)) return true;
    await mkdir(dirname(join(to, path)), { recursive: true });
    if ((await unlessMissing(copyFile(join(from, path), join(to, path), constants.COPYFILE_FICLONE))) === null)
      return false;
    await syncFolder(join(to, path));
    written.add(path);
    return true;
  }

  /** False if a repack took one away, whose objects are then in a pack that the next pass will see. */
  async function copyPacks(): Promise<boolean> {
    let isWhole = true;
    for (const name of (await list("objects/pack")).filter((each) => /^pack-\w+\.idx$/.test(each))) {
      const [index, pack] = [`objects/pack/${name}`, `objects/pack/${name.replace(/idx$/, "pack")}`];
      if ((await copy(pack)) && (await copy(index))) continue;
      isWhole = false;
      written.delete(pack);
      await rm(join(to, pack), { force: true });
    }
    return isWhole;
  }

  // Refs, then loose objects, then packs: objects are stored before their refs, and move only from loose into packs.
  const listed = await runGit(["for-each-ref", "--format=%(refname) %(objectname)"], { cwd: from, gitDir: "." });
  const lines = listed.stdout.toString("latin1").split("\n").filter(Boolean);
  const refs = new Map<string, string | null>(lines.map((line) => [line.slice(0, -41), line.slice(-40)]));
  for (const [ref, oid] of pinned) refs.set(Buffer.from(ref).toString("latin1"), oid);
  for (const path of SETTINGS) await copy(path);
  for (const folder of (await list("objects")).filter((name) => name.length === 2)) {
    for (const name of await list(`objects/${folder}`))
      if (LOOSE_OBJECT.test(`${folder}/${name}`)) await copy(`objects/${folder}/${name}`);
  }
  // Twice at least, since one listing can miss both a pack that is arriving and those that it replaces.
  await copyPacks();
  for (let pass = 2; !(await copyPacks()); pass++) {
    if (pass === MOST_PASSES)
      throw unavailable("packs_unsettled", `The packs of ${from} keep vanishing.`, "Run `zz doctor --full`.");
  }

  const packed = [...refs.keys()].sort().flatMap((ref) => (refs.get(ref) ? [`${refs.get(ref)} ${ref}\n`] : []));
  await writeSynced(
    join(to, "packed-refs"),
    Buffer.from(`# pack-refs with: sorted \n${packed.join("")}`, "latin1"),
    0o644,
  );
  for (const folder of [...foldersAbove(written), ".", ".."]) await syncFolder(join(to, folder));
}

/** Fails unless the repo has all that its refs reach. A shard's root is taken on trust. */
export async function checkConnected(dir: string): Promise<void> {
  await runGit(["rev-list", "--objects", "--quiet", "--all", "--not", "--alternate-refs"], { cwd: dir, gitDir: "." });
}
