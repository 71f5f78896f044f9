import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";

const OTHERS_READ = 0o004;
const OTHERS_ENTER = 0o001;

/**
 * Returns the paths below a folder that only their owner or group may read. They must be hidden when zz runs as root,
 * since a sandboxed command is then their owner.
 */
export function privatePathsIn(folder: string): string[] {
  return readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (!found?.isDirectory()) return found && !(found.mode & OTHERS_READ) ? [path] : [];
    return found.mode & OTHERS_ENTER ? privatePathsIn(path) : [path];
  });
}
