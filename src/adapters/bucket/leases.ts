import { NOW_MS } from "../postgres/clock.ts";
import type { Database } from "../sql/database.ts";

// Which server has which repo. It only saves work: every write is safe whichever server makes it. These statements run
// outside any transaction, so that a server which freezes holds no lock, and writes that wait for one hold up no heartbeat.

/** A server that has not been heard from for this long loses its repos. */
export const SILENCE_MS = 3_000;
const FORGOTTEN_MS = 60 * 60_000;

const ALIVE = `seen_ms > ${NOW_MS} - ${SILENCE_MS}`;

export interface ServerRow {
  id: string;
  address: string;
  repos: string[] | null;
}

/** Says that a server is up, and returns all that are. */
export function heartbeat(
  database: Database,
  { id, address }: Pick<ServerRow, "id" | "address">,
): Promise<ServerRow[]> {
  return database.readLatest(async (sql) => {
    await sql.run(
      `INSERT INTO servers (id, address, seen_ms) VALUES (?, ?, ${NOW_MS}) ON CONFLICT (id) DO UPDATE SET seen_ms = excluded.seen_ms`,
      id,
      address,
    );
    return sql.all(
      `SELECT id, address, (SELECT json_agg(repo) FROM repo_leases WHERE server = id) AS repos FROM servers WHERE ${ALIVE} ORDER BY id`,
    );
  });
}

/** Returns the server that has a repo. If none does, it goes to the one that has fewest, and to `asker` among equals. */
export function assign(database: Database, repo: string, asker: string): Promise<string | undefined> {
  return database.readLatest(async (sql) => {
    await sql.run(
      `INSERT INTO repo_leases (repo, server) SELECT ?, id FROM servers WHERE ${ALIVE}
         ORDER BY (SELECT count(*) FROM repo_leases WHERE server = id), id <> ? LIMIT 1
       ON CONFLICT (repo) DO UPDATE SET server = excluded.server
         WHERE NOT EXISTS (SELECT 1 FROM servers WHERE id = repo_leases.server AND ${ALIVE})`,
      repo,
      asker,
    );
    return (await sql.get<{ server: string }>("SELECT server FROM repo_leases WHERE repo = ?", repo))?.server;
  });
}

export async function handOver(database: Database, repo: string, from: string, to: string): Promise<void> {
  await database.readLatest((sql) =>
    sql.run("UPDATE repo_leases SET server = ? WHERE repo = ? AND server = ?", to, repo, from),
  );
}

export async function giveUp(database: Database, repos: readonly string[], server: string): Promise<void> {
  await database.readLatest((sql) =>
    sql.run("DELETE FROM repo_leases WHERE server = ? AND repo = ANY(?::text[])", server, repos),
  );
}

/** Forgets a server, and those that died long ago. */
export async function forget(database: Database, id: string): Promise<void> {
  await database.readLatest((sql) =>
    sql.run(
      `WITH gone AS (DELETE FROM servers WHERE id = ? OR seen_ms < ${NOW_MS} - ${FORGOTTEN_MS} RETURNING id)
       DELETE FROM repo_leases WHERE server IN (SELECT id FROM gone)`,
      id,
    ),
  );
}
