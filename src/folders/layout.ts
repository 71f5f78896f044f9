import { mkdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { clearInside, statInside } from "../sandbox/inside.ts";
import { freeSlots, type Slot } from "./slot.ts";
import { discard } from "./trash.ts";

/** If this many slots in a row can't be emptied, the disk is at fault. */
const MAX_SLOTS_TRIED = 20;

/** The paths of one run. They share one parent folder, which is replaced before the next run. */
export interface Layout {
  /** The working folder. It is named after the repo, as a clone would be, and has no siblings. */
  code: string;
  /** HOME, in the sandbox. */
  home: string;
  /** For the brief and the result. */
  exchange: string;
  /** zz's own files, which no sandboxed command sees. */
  scratch: string;
}

export function layoutOf(slot: Slot, name: string): Layout {
  const run = join(slot.path, "run");
  return {
    code: join(run, "code", name),
    home: join(run, "home"),
    exchange: join(run, "exchange"),
    scratch: join(run, "scratch"),
  };
}

/** The repo for the objects that a run writes. It is outside `Layout`, since a run may empty its folders and start over. */
export function runRepoOf(slot: Slot): string {
  return join(slot.path, "store.git");
}

async function moveFolders(from: string, to: string, names: readonly string[]): Promise<void> {
  for (const name of names) {
    // Kept folders are only caches, so a failed move is not an error.
    if ((await statInside(from, name))?.isDirectory())
      await rename(join(from, name), await clearInside(to, name)).catch(() => {});
  }
}

/** Empties the slot's folders, except for the subfolders named in `keep`. */
export async function emptySlot(root: string, slot: Slot, name: string, keep: readonly string[]): Promise<void> {
  const layout = layoutOf(slot, name);
  const kept = join(slot.path, "kept");
  await discard(root, kept);
  if (keep.length > 0) await mkdir(kept);
  await moveFolders(layout.code, kept, keep);
  await discard(root, join(slot.path, "run"));
  for (const folder of [layout.code, layout.home, layout.scratch]) await mkdir(folder, { recursive: true });
  await moveFolders(kept, layout.code, keep);
}

/** Locks and empties the first free slot of a kind. A slot that can't be emptied is skipped. */
export async function takeEmptySlot(root: string, kind: string, name: string, keep: readonly string[]): Promise<Slot> {
  const slots = freeSlots(root, kind);
  for (let tried = 1; ; tried++) {
    const slot = slots.next().value;
    try {
      await discard(root, runRepoOf(slot));
      await emptySlot(root, slot, name, keep);
      return slot;
    } catch (error) {
      slot.release();
      if (tried === MAX_SLOTS_TRIED) throw error;
    }
  }
}
