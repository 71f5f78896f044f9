import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { foldersIn } from "../../adapters/home/recovery.ts";
import { hostedFolder, objectsIn } from "../../git/lfs/folder.ts";
import { malformed } from "../../protocol/refusal.ts";

export const MANIFEST_FILE = "zz-backup.json";
export const DATABASE_FILE = "zz.db";

const Manifest = z.object({
  format: z.literal(1),
  at: z.string(),
  repos: z.number(),
  shards: z.number(),
  lfs_objects: z.number().default(0),
});
export type Manifest = z.infer<typeof Manifest>;

/** How many LFS objects the repos below a folder of repos have. A shard's are its root's. */
export async function countLfsObjects(repos: string): Promise<number> {
  const folders = new Set((await foldersIn(repos)).map((folder) => hostedFolder(join(repos, folder))));
  let count = 0;
  for (const folder of folders) count += (await objectsIn(folder)).length;
  return count;
}

export async function readManifest(dir: string): Promise<Manifest> {
  try {
    return Manifest.parse(JSON.parse(await readFile(join(dir, MANIFEST_FILE), "utf8")));
  } catch {
    throw malformed(
      "not_a_backup",
      `${dir} is not a backup that this zz can read.`,
      `Name a folder that \`zz backup\` made. It holds ${MANIFEST_FILE}.`,
    );
  }
}
