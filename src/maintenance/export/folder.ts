import { existsSync } from "node:fs";
import { lstat, mkdir, mkdtemp, readdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type MetaFiles, PATHS } from "../../engine/features/checkpoints/layout.ts";
import { conflict, quote } from "../../protocol/refusal.ts";

const FOLDER = ".zz";
const RECORD_FOLDERS = ["lanes", "changesets", "decisions", "votes", "trust"].map((name) => `${FOLDER}/${name}`);
const EXPORTED =
  /^\.zz\/(?:format|checkpoint\.json|tripwires\.yaml|(?:lanes|changesets|decisions|votes|trust)\/[^/]+\.json|lanes\/[^/]+\/\d{6}\.jsonl)$/;

/** Returns the first file under a folder that an export would not have written. */
async function foreignFileIn(dir: string, folder: string): Promise<string | undefined> {
  for (const entry of await readdir(join(dir, folder), { withFileTypes: true })) {
    const path = `${folder}/${entry.name}`;
    const isOurs = entry.isFile() && EXPORTED.test(path);
    const foreignFile = entry.isDirectory() ? await foreignFileIn(dir, path) : isOurs ? undefined : path;
    if (foreignFile) return foreignFile;
  }
  return undefined;
}

async function whyNotReplaceable(dir: string): Promise<string | undefined> {
  const found = await lstat(join(dir, FOLDER)).catch(() => undefined);
  if (!found) return undefined;
  if (!found.isDirectory()) return "it is not a folder";
  if ((await readdir(join(dir, FOLDER))).length === 0) return undefined;
  if (!existsSync(join(dir, PATHS.mark))) return `it has no ${PATHS.mark}`;
  if (existsSync(join(dir, PATHS.meta)) && existsSync(join(dir, PATHS.roles))) return "it is in a checkout of zz-meta";
  const foreignFile = await foreignFileIn(dir, FOLDER);
  return foreignFile && `it holds ${quote(foreignFile)}`;
}

/** Refuses unless `.zz` is absent, empty or an earlier export. It could also be a zz home, which has the same name. */
export async function checkFolderIsFree(dir: string): Promise<void> {
  const why = await whyNotReplaceable(dir);
  if (why)
    throw conflict(
      "not_an_export",
      `${join(dir, FOLDER)} is there already, and is not an earlier export: ${why}.`,
      "It was left alone. Name another folder: zz repo export --dir NEW",
    );
}

async function exportedPaths(files: MetaFiles): Promise<string[]> {
  const lanes = (await files.list(PATHS.lanes)).map((name) => `${PATHS.lanes}/${name.replace(/\.json$/, "")}`);
  const paths: string[] = [];
  for (const folder of [FOLDER, ...RECORD_FOLDERS, ...lanes])
    for (const name of await files.list(folder)) paths.push(`${folder}/${name}`);
  return paths.filter((path) => EXPORTED.test(path) && !path.split("/").includes(".."));
}

/** Writes a checkpoint's `.zz/` into a folder atomically. */
export async function exportFolder(files: MetaFiles, dir: string, signal: AbortSignal): Promise<void> {
  await mkdir(dir, { recursive: true });
  const staging = await mkdtemp(join(dir, ".zz-export-"));
  try {
    for (const path of await exportedPaths(files)) {
      signal.throwIfAborted();
      await mkdir(dirname(join(staging, path)), { recursive: true });
      await writeFile(join(staging, path), (await files.bytes(path)) as Buffer);
    }
    await checkFolderIsFree(dir);
    if (existsSync(join(dir, FOLDER))) await rename(join(dir, FOLDER), join(staging, "earlier"));
    await rename(join(staging, FOLDER), join(dir, FOLDER));
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
