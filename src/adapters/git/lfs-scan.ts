import { tmpdir } from "node:os";
import { join } from "node:path";
import type { CommitRange, LfsFile } from "../../engine/ports/git.ts";
import { pointersAmong } from "../../git/lfs/find-pointers.ts";
import { runGit } from "../../git/run.ts";
import { parseSettings } from "../../git/settings.ts";
import { changedFiles } from "../../git-objects/changed-paths.ts";
import { checkOid } from "../../git-objects/ids.ts";
import { keyOf, LFS_FILTER } from "../../git-objects/lfs-pointers.ts";
import { isRegularFile, textOf } from "../../git-objects/tree.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { POINTER_BYTES } from "../../protocol/lfs-pointer.ts";
import { filtersOf } from "./filters.ts";
import type { Repository } from "./repository.ts";

/**
 * Finds every pointer in a range, with one of its paths. Like git-lfs, it recognises a pointer by its content alone.
 * Files that a partial clone has not fetched are skipped, since git would fetch them one at a time.
 */
export async function lfsFilesIn(gitDir: string, range: CommitRange): Promise<LfsFile[]> {
  const { tips, without = [], treesOnly } = range;
  if (tips.length === 0) return [];
  const line = (id: string): string => `${checkOid(id)}${treesOnly ? "^{tree}" : ""}\n`;
  const input = [...tips.map(line), ...without.flatMap((id) => (id ? [`^${line(id)}`] : []))].join("");
  const smallBlobs = ["--filter=object:type=blob", `--filter=blob:limit=${POINTER_BYTES}`];
  const args = ["rev-list", "--objects", "--missing=allow-any", ...smallBlobs, "--ignore-missing", "--stdin"];
  const { stdout } = await runGit(args, { gitDir, input });
  const listed = [...stdout.toString().matchAll(/^([0-9a-f]{40}) ([^\n]+)/gm)];
  const paths = new Map(listed.map(([, blob = "", path = ""]) => [blob, path]));
  const pointers = await pointersAmong(gitDir, [...paths.keys()]);
  return [...pointers].flatMap(([blob, object]) =>
    object.size > 0 ? [{ ...object, blob, path: paths.get(blob) ?? "" }] : [],
  );
}

/** The files that are versions of these objects. */
export function filesOf(objects: readonly LfsObject[], files: readonly LfsFile[]): LfsFile[] {
  const keys = new Set(objects.map(keyOf));
  return files.filter((file) => keys.has(keyOf(file)));
}

/** The LFS server that a commit's `.lfsconfig` names. Any change can edit that file, so zz never connects to it. */
export async function serverNamedAt(gitDir: string, commit: string): Promise<string | undefined> {
  const args = ["config", "-z", "--no-includes", "--blob", `${checkOid(commit)}:.lfsconfig`, "--list"];
  const { stdout } = await runGit(args, { gitDir, allow: [1, 128] });
  const settings = new Map(parseSettings(stdout.toString()));
  return settings.get("lfs.url") ?? settings.get("remote.origin.lfsurl") ?? settings.get("lfs.pushurl");
}

/** Returns the files that a checkout of the commit needs: those that it has at a path under the LFS filter. */
export async function neededAt(git: Repository, commit: string, files: readonly LfsFile[]): Promise<LfsFile[]> {
  if (files.length === 0) return [];
  const byBlob = new Map(files.map((file) => [file.blob, file]));
  const batch = git.batch();
  const tree = await batch.treeOf(commit);
  const found = (await changedFiles(batch, null, tree)).flatMap(({ path, after }) => {
    const file = after && isRegularFile(after) && byBlob.get(after.oid);
    return file ? [{ path, file }] : [];
  });
  const paths = found.map(({ path }) => path);
  const filters = await filtersOf({
    gitDir: git.dir,
    batch,
    tree,
    paths,
    scratchPrefix: join(tmpdir(), "zz-attributes-"),
  });
  return found
    .filter(({ path }) => filters.get(path) === LFS_FILTER)
    .map(({ path, file }) => ({ ...file, path: textOf(path) }));
}
