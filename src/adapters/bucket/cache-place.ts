import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { PUSH_HOOK, unlessMissing } from "../../git/files.ts";
import { OWNER, ownerIn } from "../../git/liveness.ts";
import { RELAY_HOOK_LINE } from "../git/smart.ts";
import { foldersIn } from "../home/recovery.ts";
import { MARK_FILE } from "./cached-folder.ts";
import type { Mark } from "./catalog.ts";

// Each process has a cache of its own, below `cache` in the home, and laid out as a home is.

/** A cache whose process can't be seen, as from an earlier container, is free once it has not been touched for this long. */
const UNTOUCHED_MS = 60_000;

/** A push to a path would meet no process that could publish it. */
const HOOK = `#!/bin/sh
${RELAY_HOOK_LINE}
echo "This folder is only a cache. Push to the server's address." >&2
exit 1
`;

function isAbandoned(path: string): boolean {
  const owner = ownerIn(path);
  const touchedMs = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
  return owner === "dead" || (owner !== "alive" && Date.now() - touchedMs > UNTOUCHED_MS);
}

/** Says that a cache is in use at this time. A time long past frees it for the next process. */
export function touch(place: string, at = new Date()): void {
  if (existsSync(place)) utimesSync(place, at, at);
}

/** Every repo includes these settings. With them, zz decides a shard's pushes too, and a fetch leaves a pack. */
export function prepare(place: string): void {
  for (const part of ["repos", "state", "hooks"]) mkdirSync(join(place, part), { recursive: true, mode: 0o700 });
  const hooks = JSON.stringify(join(place, "hooks"));
  const settings = `[core]\n\thooksPath = ${hooks}\n[receive]\n\tprocReceiveRefs = refs\n[fetch]\n\tunpackLimit = 1\n`;
  writeFileSync(join(place, "state/git-config"), settings);
  writeFileSync(join(place, PUSH_HOOK), HOOK, { mode: 0o700 });
}

export function abandonedPlaces(home: string): string[] {
  mkdirSync(join(home, "cache"), { recursive: true, mode: 0o700 });
  const places = readdirSync(join(home, "cache")).map((name) => join(home, "cache", name));
  return places.filter(isAbandoned);
}

/** Makes this process's cache. With `takesOver`, it starts from one that an earlier process has left. */
export function claimPlace(home: string, takesOver: boolean): string {
  const [earlier] = abandonedPlaces(home);
  const place = mkdtempSync(join(home, "cache", `${OWNER}-`));
  try {
    if (earlier && takesOver) renameSync(earlier, place);
  } catch (error) {
    // Another process has taken it first.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
  prepare(place);
  return place;
}

async function bytesBelow(dir: string): Promise<number> {
  let bytes = 0;
  for (const path of await readdir(dir, { recursive: true }))
    bytes += (await unlessMissing(stat(join(dir, path))))?.size ?? 0;
  return bytes;
}

/** Lists the folders that an earlier process left in a cache, and deletes those that it had not finished. */
export async function leftIn(repos: string): Promise<{ folder: string; mark: Mark; bytes: number }[]> {
  const left = [];
  for (const folder of await foldersIn(repos)) {
    const dir = join(repos, folder);
    const mark: Mark | undefined = await readFile(join(dir, MARK_FILE), "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
    if (!mark || /\.(?:new|old)-[\da-f]{8}$/.test(folder)) await rm(dir, { recursive: true, force: true });
    else
      left.push({
        folder,
        mark,
        bytes: (await bytesBelow(join(dir, "objects"))) + (await bytesBelow(join(dir, "lfs")).catch(() => 0)),
      });
  }
  return left;
}
