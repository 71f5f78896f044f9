import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { splitSlug } from "../../protocol/names.ts";
import { unavailable } from "../../protocol/refusal.ts";
import { shellWord } from "../../protocol/words/plain.ts";

/** Leaves room for a suffix within the 255 bytes that file systems allow. */
const FOLDER_NAME_LENGTH = 200;

/** The folder that holds everything, readable by its user alone. */
export interface Home {
  path: string;
  repos: string;
  /** The SQLite file. */
  database: string;
  /** The file that names a PostgreSQL to use instead, if there is one. */
  databaseUrl: string;
  /** The file with the key that encrypts mirrors' credentials. It is created on first use. */
  secretKey: string;
  /** That key itself, where it is kept in a bucket instead. */
  sharedKey?: string;
}

export function openHome(folder: string): Home {
  const path = resolve(folder);
  try {
    for (const part of ["state", "repos", "bin"]) mkdirSync(join(path, part), { recursive: true, mode: 0o700 });
  } catch (error) {
    throw unavailable(
      "bad_home",
      `Can't use ${path} as zz's home: ${(error as NodeJS.ErrnoException).code}.`,
      "Set ZZ_HOME to a folder that you can write to.",
    );
  }
  return {
    path,
    repos: join(path, "repos"),
    database: join(path, "state", "zz.db"),
    databaseUrl: join(path, "state", "database-url"),
    secretKey: join(path, "state", "secret-key"),
  };
}

/** Keeps `bin/zz` pointing at the zz that last used this home. Hooks run it, so they survive an upgrade or a move. */
export function installLauncher(home: Home, command: readonly string[]): void {
  const file = join(home.path, "bin", "zz");
  const script = `#!/bin/sh\nexec ${command.map(shellWord).join(" ")} "$@"\n`;
  install(file, script);
}

/** Writes the size limit for git to enforce on a push to a local path, which does not go through a server. */
export function installPushLimit(home: Home, bytes: number): void {
  install(join(home.path, "state", "git-config"), `[receive]\n\tmaxInputSize = ${bytes}\n`);
}

function install(file: string, text: string): void {
  try {
    if (readFileSync(file, "utf8") === text) return;
  } catch {
    // The file does not exist yet.
  }
  writeFileSync(`${file}.${process.pid}`, text, { mode: 0o700 });
  renameSync(`${file}.${process.pid}`, file);
}

/** The paths below `repos` that a repo or shard may get, best first. */
export function* folderNames(slug: string): Generator<string, never> {
  const { owner, name } = splitSlug(slug);
  const wanted = [owner, name]
    .map((part) => part.replaceAll("[", "__").replaceAll("]", "").slice(0, FOLDER_NAME_LENGTH))
    .join("/");
  for (let count = 1; ; count++) yield count === 1 ? wanted : `${wanted}~${count}`;
}

/** Creates an empty folder for a repo or shard, and returns its path below `repos`. Two names never share a folder. */
export async function reserveFolder(home: Home, slug: string): Promise<string> {
  for (const names = folderNames(slug); ; ) {
    const folder = names.next().value;
    await mkdir(dirname(join(home.repos, folder)), { recursive: true, mode: 0o700 });
    try {
      await mkdir(join(home.repos, folder), { mode: 0o700 });
      return folder;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}
