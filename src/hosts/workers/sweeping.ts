import type { Bucket } from "../../adapters/bucket/bucket.ts";
import { removeFolders } from "../../adapters/bucket/catalog.ts";
import { sweepDue } from "../../adapters/bucket/sweeping.ts";
import { sweepLongTexts } from "../../adapters/cloudflare/long-texts.ts";
import type { Database } from "../../adapters/sql/database.ts";

interface Parts {
  repoId: string;
  database: Database;
  bucket: Bucket;
}

/**
 * Deletes from R2 what a repo no longer needs, if that is due. Returns when to come back, or null if the object has nothing
 * left to keep. `isAbandoned` says that no request can still be making a repo in it.
 */
export async function sweepObject({ repoId, database, bucket }: Parts, isAbandoned: boolean): Promise<number | null> {
  const look = async (): Promise<{ repos: number; folders: number; due_ms: number | null } | undefined> =>
    database.readLatest((sql) =>
      sql.get(
        "SELECT (SELECT COUNT(*) FROM repos) AS repos, COUNT(*) AS folders, MIN(sweep_ms) AS due_ms FROM git_folders",
      ),
    );
  const before = await look();
  if (before?.repos === 0 && isAbandoned) await database.write((sql) => sql.run(removeFolders(database.dialect)));
  if ((before?.due_ms ?? Infinity) <= Date.now()) {
    await sweepDue({ database, bucket }, new AbortController().signal);
    // Whatever writes a long text also moves zz-meta, so a repo that has new ones is swept.
    await sweepLongTexts(database, bucket, repoId);
  }
  const after = await look();
  if (after?.repos !== 0 || after.folders > 0 || !isAbandoned) return after?.due_ms ?? Infinity;
  await sweepLongTexts(database, bucket, repoId, 0);
  return null;
}
