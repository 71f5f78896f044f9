import { type LfsObject, POINTER_BYTES, parsePointerText } from "../protocol/lfs-pointer.ts";

export const LFS_OID = /^[0-9a-f]{64}$/;

/** The object that these bytes point to, if they are a pointer. */
export function parsePointer(bytes: Buffer): LfsObject | undefined {
  return bytes.length < POINTER_BYTES ? parsePointerText(bytes.toString()) : undefined;
}

/** Includes the size, because two pointers with the same hash and different sizes can't both be valid. */
export function keyOf({ oid, size }: LfsObject): string {
  return `${oid}/${size}`;
}

/** Removes duplicates and empty objects. Git-lfs never stores or sends an empty object. */
export function distinctObjects(objects: Iterable<LfsObject>): LfsObject[] {
  const byKey = new Map<string, LfsObject>();
  for (const { oid, size } of objects) if (size > 0) byKey.set(keyOf({ oid, size }), { oid, size });
  return [...byKey.values()];
}

export const LFS_FILTER = "lfs";
