import { Refusal, unavailable } from "./refusal.ts";

/** The error codes of Node, SQLite and PostgreSQL for a full, read-only or failing disk. */
const CODES = /^(ENOSPC|EDQUOT|EROFS|SQLITE_(FULL|IOERR|READONLY)\w*|53100|25006|Unknown system error -122)$/;
/**
 * Git's messages for the same. The last one is for a failed write to a ref's lock file, for which git gives no cause.
 */
const GIT_WORDS = /No space left on device|Disk quota exceeded|Read-only file system|Out of diskspace|couldn't write '/;

export function cannotWrite(cause: string): Refusal {
  return unavailable(
    "storage_unavailable",
    `zz can't write: its disk is full, read-only or failing (${cause}). Nothing that it acknowledged is lost.`,
    "Make room where zz keeps its data (see `df -h`), then try again.",
  );
}

function outOfFiles(code: string): Refusal {
  return unavailable(
    "out_of_files",
    `zz can't open another file or socket (${code}). Nothing that it acknowledged is lost.`,
    "Try again. Whoever runs zz can raise its limit on open files: see `ulimit -n`.",
  );
}

/**
 * Converts any disk write error into the `storage_unavailable` refusal, and a lack of file descriptors into
 * `out_of_files`. Other errors are returned unchanged.
 */
export function explainStorage(error: unknown): unknown {
  if (!(error instanceof Error) || error instanceof Refusal) return error;
  const { code, stderr } = error as { code?: unknown; stderr?: unknown };
  if (code === "EMFILE" || code === "ENFILE") return outOfFiles(code);
  const cause = CODES.exec(String(code)) ?? GIT_WORDS.exec(String(stderr));
  return cause ? cannotWrite(cause[0].replace(/ '$/, " a ref")) : error;
}
