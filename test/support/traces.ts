import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import { contentsOf } from "./bucket.ts";
import { onCloudflare, query, rowsOf } from "./database.ts";

// Looks for a text with stock git and plain reads, and with none of the purge's own code.

const git = (dir: string, ...args: string[]) =>
  execFileSync("git", ["--git-dir", dir, ...args], { maxBuffer: 2 ** 30 });

function filesBelow(folder: string): string[] {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

/** Reads in another process: closing a file here would release the locks that SQLite holds on it in this one. */
const bytesOf = (file: string) =>
  file.includes("/state/") ? execFileSync("cat", [file], { maxBuffer: 2 ** 30 }) : readFileSync(file);

export const gitFoldersIn = (home: string) =>
  filesBelow(home)
    .filter((file) => file.endsWith("/HEAD") && existsSync(join(dirname(file), "objects")))
    .map(dirname);

/** The files of PostgreSQL's tables, with their indexes and their long values, once they are all on the disk. */
async function postgresFiles(url: string) {
  await query(url, "CHECKPOINT");
  return query(
    url,
    `SELECT relname AS name, pg_read_binary_file(pg_relation_filepath(c.oid)) AS bytes
     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
     WHERE nspname IN (current_schema(), 'pg_toast') AND NOT relisshared AND pg_relation_filepath(c.oid) IS NOT NULL`,
  );
}

/** Where the host under test keeps its files. */
export const dataFolderOf = (sandbox) => (onCloudflare ? sandbox.path("cloudflare") : sandbox.home);

const SCANS = 20;

/**
 * Runs a scan of a live home until no file vanishes under it. A repack may move what was in such a file to one that the
 * scan has not listed, so skipping the file could hide a trace.
 */
async function undisturbed<T>(home: string, scan: () => T): Promise<T> {
  for (let tries = 1; ; tries++) {
    let before: string[] | undefined;
    try {
      before = filesBelow(home);
      return scan();
    } catch (error) {
      const hasVanished = error.code === "ENOENT" || before?.some((file) => !existsSync(file));
      if (!hasVanished || tries === SCANS) throw error;
      await setTimeout(50);
    }
  }
}

/** Every place in a home that has any of the texts, in either case: files' names and bytes, git objects and tables. */
export async function tracesIn({ sandbox, database, storage }, ...texts: string[]): Promise<string[]> {
  const home = dataFolderOf(sandbox);
  const has = (content: Buffer | string) => {
    const lower = content.toString("latin1").toLowerCase();
    return texts.some((text) => lower.includes(text.toLowerCase()));
  };
  const traces = await undisturbed(home, () => [
    ...filesBelow(home)
      .filter((file) => has(file) || has(bytesOf(file)))
      .map((file) => `file ${relative(home, file)}`),
    ...gitFoldersIn(home)
      .filter((dir) => has(git(dir, "cat-file", "--batch-all-objects", "--batch")))
      .map((dir) => `objects of ${relative(home, dir)}`),
  ]);
  for (const [key, content] of storage ? await contentsOf(storage) : []) if (has(content)) traces.push(`bucket ${key}`);
  if (!database) return traces;
  for (const [table, rows] of Object.entries(await rowsOf(database)))
    if (has(JSON.stringify(rows))) traces.push(`table ${table}`);
  for (const { name, bytes } of await postgresFiles(database)) if (has(bytes)) traces.push(`file of ${name}`);
  return traces;
}

/** Fails unless git finds every repo and shard sound. */
export function checkGitFolders(home: string) {
  return undisturbed(home, () => {
    for (const dir of gitFoldersIn(join(home, "repos"))) git(dir, "fsck", "--strict", "--no-dangling", "--no-progress");
  });
}
