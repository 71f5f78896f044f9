import { setTimeout as sleep } from "node:timers/promises";
import type { Finding } from "../../protocol/operations/doctor.ts";

const RECHECK_FOR_MS = 5_000;
const LOOK_EVERY_MS = 100;

export const REBUILD = "Run `zz doctor --rebuild`.";
export const RESTORE = "Stop zz, keep a copy of its home, and go back to a backup with `zz backup restore DIR`.";

export interface Problem extends Omit<Finding, "repo"> {
  /** Present only if the repair can't lose any data. */
  repair?: () => Promise<unknown>;
}

/** Returns what `look` keeps finding for several seconds. Work in progress can look like damage, but only briefly. */
export async function findLastingProblems(look: () => Promise<string[]>): Promise<string[]> {
  let found = await look();
  for (let waitedMs = 0; found.length > 0 && waitedMs < RECHECK_FOR_MS; waitedMs += LOOK_EVERY_MS) {
    await sleep(LOOK_EVERY_MS);
    const again = new Set(await look());
    found = found.filter((each) => again.has(each));
  }
  return found;
}
