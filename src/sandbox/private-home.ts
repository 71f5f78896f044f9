import { existsSync, readdirSync, statSync } from "node:fs";
import { readFile, rm, symlink, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { clearInside, statInside } from "./inside.ts";
import { isWithin, type Paths } from "./mounts.ts";

const MAX_LOGIN_BYTES = 1024 * 1024;

interface HomeContents {
  userHome: string;
  /** What the command may see. Each of these that is in the user's home gets a link at the same place in this one. */
  shown: Paths;
  /** File contents by relative path. A file is skipped if a link to the user's own file goes at the same path. */
  files: Record<string, string>;
}

/** Returns the paths that are inside the user's home, relative to it, without those nested in another. */
function namesIn(userHome: string, paths: readonly string[]): string[] {
  const names = paths
    .filter((path) => isWithin(userHome, path) && existsSync(path))
    .flatMap((path) => (path === userHome ? readdirSync(userHome) : relative(userHome, path)));
  return [...new Set(names)].filter((name) => !names.some((outer) => outer !== name && isWithin(outer, name)));
}

/** Fills in the folder that a sandboxed command uses as HOME. Returns a callback to call once the command has ended. */
export async function fillHome(home: string, { userHome, shown, files }: HomeContents): Promise<() => Promise<void>> {
  const linked = namesIn(userHome, [...shown.readable, ...shown.writable]);
  for (const [name, text] of Object.entries(files)) {
    if (!linked.some((link) => isWithin(link, name)))
      await writeFile(await clearInside(home, name), text, { mode: 0o600 });
  }
  for (const name of linked) await symlink(join(userHome, name), await clearInside(home, name));

  const logins = namesIn(userHome, shown.writable).filter((name) => statSync(join(userHome, name)).isFile());
  return async () => {
    // These may hold a key.
    for (const name of Object.keys(files)) if ((await statInside(home, name))?.isFile()) await rm(join(home, name));
    // A tool that saves its login by renaming a new file over the old one has replaced our link. Copy the new login
    // back.
    for (const name of logins) {
      const found = await statInside(home, name);
      if (found?.isFile() && found.size <= MAX_LOGIN_BYTES)
        await writeFile(join(userHome, name), await readFile(join(home, name)));
    }
  };
}
