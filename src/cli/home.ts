import { mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { malformed } from "../protocol/refusal.ts";

/** The folder that holds local mode's repos, and the saved logins. */
export function zzHome(): string {
  return resolve(process.env.ZZ_HOME || join(homedir(), ".zz"));
}

/** Returns the command line that starts this copy of zz, for git's hooks and helpers. */
export function launcher(): string[] {
  return [process.execPath, realpathSync(process.argv[1] as string)];
}

export interface Logins {
  /** The server of the latest `zz login`. */
  current?: string;
  /** By the server's URL. A checkout may belong to a server other than the current one. */
  servers: Record<string, { username: string; token: string }>;
}

function loginsFile(home: string): string {
  return join(home, "logins.json");
}

export function readLogins(home: string): Logins {
  try {
    const { current, servers } = JSON.parse(readFileSync(loginsFile(home), "utf8")) as Logins;
    return { current, servers: { ...servers } };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return { servers: {} };
    // A parser's message would quote the file, which holds tokens.
    const cause = (error as NodeJS.ErrnoException).code ?? "it is not valid JSON";
    throw malformed("bad_logins", `Can't read ${loginsFile(home)}: ${cause}.`, "Delete it, then run `zz login`.");
  }
}

export function writeLogins(home: string, logins: Logins): void {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const draft = `${loginsFile(home)}.${process.pid}`;
  writeFileSync(draft, `${JSON.stringify(logins, null, 2)}\n`, { mode: 0o600, flush: true });
  renameSync(draft, loginsFile(home));
}
