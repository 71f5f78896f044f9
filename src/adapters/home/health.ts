import { randomUUID } from "node:crypto";
import { access, constants, rm, statfs, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unavailable } from "../../protocol/refusal.ts";
import { cannotWrite } from "../../protocol/storage.ts";
import type { Database } from "../sql/database.ts";
import type { Home } from "./home.ts";
import { ANSWER_SECONDS, inTime } from "./in-time.ts";

/** With less free space than this, the disk counts as full. */
const LEAST_FREE_BYTES = 1024 * 1024;

/** Throws if a folder's disk is full or read-only. It writes nothing. */
export async function checkFreeSpace(folder: string): Promise<void> {
  const [{ bavail, bsize, blocks }] = await Promise.all([statfs(folder), access(folder, constants.W_OK)]);
  // Some file systems report no size at all.
  if (blocks > 0 && bavail * bsize < LEAST_FREE_BYTES) throw cannotWrite("less than 1 MiB is free");
}

/** Throws if writes would fail. It costs one small commit and one small file. */
export async function checkHealth(home: Home, database: Database, nowMs: number): Promise<void> {
  // Use a new value each time, since SQLite writes nothing for an update that changes nothing.
  const nonce = randomUUID();
  const write = database.write((sql) =>
    sql.run(
      "INSERT INTO replies (key, request, result, at_ms) VALUES ('health', ?, '', ?) ON CONFLICT (key) DO UPDATE SET request = excluded.request",
      nonce,
      Math.floor(nowMs),
    ),
  );
  const message = `The database has not taken a write in ${ANSWER_SECONDS} seconds.`;
  await inTime(write, () => unavailable("database_silent", message, "Check that it is up, and not locked."));
  await Promise.all([checkFreeSpace(home.repos), checkFreeSpace(dirname(home.database))]);
  // Only a real write detects an exceeded quota, or a lack of inodes.
  const probe = join(home.repos, `.health-${nonce}`);
  await writeFile(probe, nonce).finally(() => rm(probe, { force: true }));
}

/** How many Changesets, in all repos, are ready to land. */
export async function queueDepth(database: Database): Promise<number> {
  const statement = "SELECT SUM(total) AS total FROM tallies WHERE key = 'ready:submit_changeset'";
  return Number((await database.read((sql) => sql.get<{ total: number | null }>(statement)))?.total ?? 0);
}
