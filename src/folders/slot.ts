import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { unlessMissing } from "../git/files.ts";

/** A numbered directory that one run has locked. */
export interface Slot {
  name: string;
  path: string;
  release(): void;
}

const HOST = encodeURIComponent(hostname());

function isDead(holder: string): boolean {
  const [pid, host] = holder.split("@");
  // A process on another machine that shares this home can't be seen from here.
  if (host !== HOST) return false;
  try {
    process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

export async function isSlotInUse(path: string): Promise<boolean> {
  return !((await unlessMissing(readdir(join(path, "holders")))) ?? []).every(isDead);
}

/**
 * Yields each free slot of a kind, already locked. To lock a slot, a process creates a file with a unique name in
 * `holders`, and then lists that folder. If a live process has a file there too, it deletes its own and tries the next
 * slot. Two processes may both back off, but never both get the lock. Since names are unique, deleting a dead holder's
 * file can't remove a live one's.
 */
export function* freeSlots(root: string, kind: string): Generator<Slot, never> {
  const me = `${process.pid}@${HOST}@${randomUUID()}`;
  for (let number = 1; ; number++) {
    const name = `${kind}-${number}`;
    const holders = join(root, name, "holders");
    const removeHolder = (holder: string): void => rmSync(join(holders, holder), { force: true });
    mkdirSync(holders, { recursive: true, mode: 0o700 });
    writeFileSync(join(holders, me), "");
    const others = readdirSync(holders).filter((holder) => holder !== me);
    if (others.every(isDead)) {
      others.forEach(removeHolder);
      yield { name, path: join(root, name), release: () => removeHolder(me) };
    } else removeHolder(me);
  }
}
