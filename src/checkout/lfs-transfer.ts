import { lackedBy } from "../git/lfs/folder.ts";
import { distinctObjects } from "../git-objects/lfs-pointers.ts";
import type { LfsObject } from "../protocol/lfs-pointer.ts";
import { lfsHost } from "./lfs-host.ts";
import type { Access } from "./transfer.ts";

const TRANSFERS_AT_ONCE = 8;

/**
 * Transfers a few objects at a time, and returns those that the source lacked. After a failure, it waits for running
 * transfers before it throws.
 */
async function moveEach(objects: LfsObject[], move: (object: LfsObject) => Promise<boolean>): Promise<LfsObject[]> {
  const absent = new Set<LfsObject>();
  const failures: unknown[] = [];
  const waiting = objects.values();
  async function moveNext(): Promise<void> {
    for (const object of waiting) {
      if (failures.length > 0) return;
      if (!(await move(object))) absent.add(object);
    }
  }
  await Promise.all(Array.from({ length: TRANSFERS_AT_ONCE }, () => moveNext().catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return objects.filter((object) => absent.has(object));
}

/** Downloads the objects that the folder lacks. Returns those that zz lacks too. */
export async function fetchLfsObjects(
  access: Access,
  objects: readonly LfsObject[],
  folder: string,
  signal?: AbortSignal,
): Promise<LfsObject[]> {
  const host = lfsHost(access, signal);
  const wanted = await lackedBy(folder, distinctObjects(objects));
  const lacking = new Set(await host.lacking(wanted, "download"));
  return moveEach(wanted, async (object) => !lacking.has(object) && host.download(object, folder));
}

/** Uploads the objects that zz lacks. Returns those that the folder lacks too. */
export async function offerLfsObjects(
  access: Access,
  objects: readonly LfsObject[],
  folder: string,
  signal?: AbortSignal,
): Promise<LfsObject[]> {
  const host = lfsHost(access, signal);
  return moveEach(await host.lacking(distinctObjects(objects), "upload"), (object) => host.upload(object, folder));
}
