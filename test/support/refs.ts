import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Empty for a folder, and for a file that git has just removed. */
function textOf(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "EISDIR") return "";
    throw error;
  }
}

/** The refs of a bare repo whose names match. It reads git's files, for a test that asks too often to start git. */
export function refsIn(dir: string, pattern: RegExp): Record<string, string> {
  // Git packs a ref before it deletes the loose file, so reading in this order misses none.
  const loose = readdirSync(join(dir, "refs"), { recursive: true, encoding: "utf8" })
    .filter((path) => !path.endsWith(".lock"))
    .map((path) => [`refs/${path}`, textOf(join(dir, "refs", path)).trim()]);
  const packed = [...textOf(join(dir, "packed-refs")).matchAll(/^(\w+) (.+)$/gm)].map(([, id, name]) => [name, id]);
  return Object.fromEntries([...packed, ...loose].filter(([name, id]) => id && pattern.test(name)));
}
