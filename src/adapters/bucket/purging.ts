import { randomUUID } from "node:crypto";
import { conflict, Refusal } from "../../protocol/refusal.ts";
import { packWithout } from "../git/erase/storage.ts";
import { type Eraser, type PurgeState, purgeRunning } from "../home/purging.ts";
import { NOW_MS } from "../postgres/clock.ts";
import type { Database, Sql } from "../sql/database.ts";
import { sqlOf } from "../sql/storage.ts";
import type { Cache } from "./cache.ts";
import { Catalog } from "./catalog.ts";
import { lockFolder, PURGE_SILENCE_MS, retire } from "./changes.ts";
import type { BucketRepository } from "./repository.ts";
import { sweep } from "./sweeping.ts";

/** Writers wait for at most this long, in case the purge's server has died. */
const PAUSE_MS = 5_000;
const MOST_TRIES = 10;
const IS_PURGING = `purge_seen_ms > ${NOW_MS} - ${PURGE_SILENCE_MS}`;

/** Runs one statement on folders' rows, and returns how many it changed. */
function changeFolders(database: Database, statement: string, ...values: string[]): Promise<number> {
  return database.write((sql) => sql.run(statement, ...values), { locksItsRows: true });
}

export async function purgeStateOf(database: Database, folder: string): Promise<PurgeState> {
  const statement = `SELECT ${IS_PURGING} AS is_running FROM git_folders WHERE folder = ? AND journal IS NOT NULL`;
  const row = await database.readLatest((sql) => sql.get<{ is_running: boolean }>(statement, folder));
  return row ? (row.is_running ? "running" : "cut_off") : "none";
}

/** Makes every server replace its copies of a folder and of its shards, and refuses what was built on the old ones. */
function noteErasure(sql: Sql, id: string): Promise<number> {
  return sql.run(
    `UPDATE git_folders SET erasures = erasures + 1, generation = generation + 1, version = version + 1, paused_ms = 0
     WHERE id = ? OR root_id = ?`,
    id,
    id,
  );
}

interface Purging {
  database: Database;
  cache: Cache;
  /** The repo's own folder. */
  root: string;
  open(folder: string): BucketRepository;
}

/** A later purge may take over from one that is frozen, so each of its writes checks that it is still `purger`. */
function eraserOf({ database, cache, root, open }: Purging, purger: string): Eraser {
  const catalog = new Catalog(database);

  async function checkTurn(sql: Sql): Promise<void> {
    if (await sql.get("SELECT 1 FROM git_folders WHERE folder = ? AND purger = ? FOR UPDATE", root, purger)) return;
    throw conflict("purge_unfinished", "Another purge took over while this one was stalled.", "Purge again.");
  }

  function write<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return database.write((sql) => checkTurn(sql).then(() => work(sql)), { locksItsRows: true });
  }

  /** The packs go only if no ref has moved since `isUnused` began to look. Writers pause, so that one seldom has. */
  async function retireUnused(
    folder: string,
    git: BucketRepository,
    packs: string[],
    isUnused: () => Promise<boolean>,
  ): Promise<boolean> {
    const pause = (until: string): Promise<number> =>
      changeFolders(database, `UPDATE git_folders SET paused_ms = ${until} WHERE folder = ?`, folder);
    try {
      for (let tries = 0; tries < MOST_TRIES; tries++) {
        await pause(`${NOW_MS} + ${PAUSE_MS}`);
        const before = await catalog.read(folder);
        if (!(await git.holding(true, isUnused))) return false;
        const isDone = await write(async (sql) => {
          const locked = await lockFolder(sql, database.dialect, before);
          if (locked.version !== before.version) return false;
          await retire(sql, locked, "pack", packs);
          return (await noteErasure(sql, before.id)) > 0;
        });
        if (isDone) return true;
      }
      return false;
    } catch (error) {
      // The next pass lists the packs again.
      if (error instanceof Refusal && error.code === "cache_changed") return false;
      throw error;
    } finally {
      await pause("0");
    }
  }

  return {
    async readJournal() {
      const statement = "SELECT journal FROM git_folders WHERE folder = ?";
      return (
        (await database.readLatest((sql) => sql.get<{ journal: string | null }>(statement, root)))?.journal ?? null
      );
    },
    async writeJournal(text) {
      await write((sql) => sql.run("UPDATE git_folders SET journal = ? WHERE folder = ?", text, root));
    },
    checkTurn: (db) => checkTurn(sqlOf({ db })),
    async removeObjects(folder, stored, unwanted, isUnused) {
      const git = open(folder);
      try {
        const files = await packWithout(git.dir, stored, unwanted);
        const packs = files.flatMap((path) => /pack-(\w+)\.idx$/.exec(path)?.[1] ?? []);
        if (files.length === 0) return true;
        await git.moveRefs([]);
        return packs.length === files.length && (await retireUnused(folder, git, packs, isUnused));
      } finally {
        await git.close();
      }
    },
    async removeLargeObjects(oids) {
      if (oids.length === 0) return;
      const position = await catalog.read(root);
      const { id } = position;
      const names = (await catalog.files(id, "lfs", oids)).map(({ name }) => name);
      await write(async (sql) => {
        if (names.length > 0) await retire(sql, await lockFolder(sql, database.dialect, position), "lfs", names);
        await noteErasure(sql, id);
      });
    },
    async removeCopies() {
      const { id } = await catalog.read(root);
      await write((sql) => noteErasure(sql, id));
      const statement = "SELECT id FROM git_folders WHERE id = ? OR root_id = ?";
      for (const folder of await database.readLatest((sql) => sql.all<{ id: string }>(statement, id, id)))
        await sweep({ database, bucket: cache.origin.bucket }, folder.id, 0);
    },
  };
}

export async function withBucketEraser<T>(purging: Purging, work: (eraser: Eraser) => Promise<T>): Promise<T> {
  const { database, cache, root } = purging;
  const purger = randomUUID();
  const claim = `UPDATE git_folders SET purger = ?, purge_seen_ms = ${NOW_MS} WHERE folder = ? AND NOT ${IS_PURGING}`;
  if ((await changeFolders(database, claim, purger, root)) === 0) throw purgeRunning();
  let seen: Promise<unknown> = Promise.resolve();
  function noteSeen(at: string): Promise<unknown> {
    const statement = `UPDATE git_folders SET purge_seen_ms = ${at} WHERE folder = ? AND purger = ?`;
    // Without this note the purge only looks cut off, or under way, for a while.
    seen = seen.then(() => changeFolders(database, statement, root, purger)).catch(() => {});
    return seen;
  }
  const timer = setInterval(() => noteSeen(NOW_MS), PURGE_SILENCE_MS / 5);
  try {
    return await cache.duringPurge(() => work(eraserOf(purging, purger)));
  } finally {
    clearInterval(timer);
    await noteSeen("0");
    await cache.tidy().catch(() => {});
  }
}
