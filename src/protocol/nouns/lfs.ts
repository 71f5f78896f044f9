import * as z from "zod";
import type { LfsObject } from "../lfs-pointer.ts";

const MOST_PATHS = 20;

export const LfsGap = z.object({
  objects: z.number().describe("How many LFS objects could not be carried"),
  bytes: z.number(),
  paths: z.array(z.string()).describe(`The files that they are versions of, or the first ${MOST_PATHS}`),
  why: z.string(),
});
export type LfsGap = z.infer<typeof LfsGap>;

/** Sums up files whose objects could not be carried. Null if there are none. */
export function lfsGapOf(files: readonly (LfsObject & { path: string })[], why: string): LfsGap | null {
  if (files.length === 0) return null;
  const sizes = new Map(files.map(({ oid, size }) => [oid, size]));
  const bytes = [...sizes.values()].reduce((sum, size) => sum + size, 0);
  const paths = [...new Set(files.map(({ path }) => path))].sort().slice(0, MOST_PATHS);
  return { objects: sizes.size, bytes, paths, why };
}
