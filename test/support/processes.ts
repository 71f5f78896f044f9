import { readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";

/** The names of the processes that work in a folder. On Linux only. */
export function processesIn(dir) {
  const real = realpathSync(dir);
  return readdirSync("/proc").flatMap((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === real ? [readFileSync(`/proc/${pid}/comm`, "utf8").trim()] : [];
    } catch {
      return [];
    }
  });
}
