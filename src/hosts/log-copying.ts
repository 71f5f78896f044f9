import type { Database } from "../adapters/sql/database.ts";

/** The name of this work on the second thread. */
export const COPY_LOG = "copy the log";

/** This is below the length at which SQLite copies its log by itself, in whichever thread happens to commit. */
const COPY_AT_PAGES = 4_000;

/**
 * The same database, whose write-ahead log is copied into it mostly by `copyAside`, on another thread. Copying a whole
 * log would keep every request waiting for tens of milliseconds.
 */
export function copyingLogAside(
  database: Database,
  copyAside: () => Promise<unknown>,
  onError: (error: unknown) => void,
): Database {
  const { log } = database;
  if (!log) return database;
  let isCopying = false;

  const copyIfLong = async (): Promise<void> => {
    if (isCopying) return;
    isCopying = true;
    try {
      if ((await log.pagesToCopy()) < COPY_AT_PAGES) return;
      await copyAside();
      // The log starts again only once all of it is copied, and this thread has added to it meanwhile.
      await log.copy();
    } finally {
      isCopying = false;
    }
  };

  return {
    ...database,
    async write(work, options) {
      const result = await database.write(work, options);
      copyIfLong().catch(onError);
      return result;
    },
  };
}
