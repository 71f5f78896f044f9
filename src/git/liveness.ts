import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync, statfsSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { PUSH_HOOK } from "./files.ts";

const TICK_MS = 10;
/** A process's start time and a file's time come from different clocks, each accurate to about a tick. */
const CLOCK_SLACK_MS = 50;
/** Each server regularly touches a file named after its `HOST` in this folder, which is beside the repos. */
export const HOSTS_FOLDER = ".hosts";
export const HOST_FRESH_MS = 5 * 60_000;
/** NFS, SMB (three kinds), Ceph, FUSE, 9P, Lustre, GFS2 and OCFS2. */
const NETWORK_FILE_SYSTEMS = [
  0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0xc36400, 0x65735546, 0x1021997, 0xbd00bd0, 0x1161970, 0x7461636f,
];
/** Git commands that may run for a long time, and write nothing. */
const READERS = ["blame", "cat-file", "diff-tree", "log", "rev-list", "upload-pack"];
/** Git commands that may run for a long time and write objects, but never lock a ref. */
const OBJECT_WRITERS = ["commit-graph", "index-pack", "merge-tree", "pack-objects", "repack", "unpack-objects"];
/** Git's own options whose value may be the next argument. */
const TAKES_VALUE = ["-C", "-c", "--config-env", "--git-dir", "--namespace", "--work-tree"];

function orElse<T>(attempt: () => T, otherwise: T): T {
  try {
    return attempt();
  } catch {
    return otherwise;
  }
}

/**
 * Returns a process's start time in ticks since boot, or null if it has ended. The time tells it from a later process
 * that reuses its id.
 */
function startTimeOf(pid: string): number | null {
  const stat = orElse(() => readFileSync(`/proc/${pid}/stat`, "latin1"), "");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return stat === "" || fields[0] === "Z" ? null : Number(fields[19]);
}

/** Identifies this machine and PID namespace. Processes with the same `HOST` can see each other in /proc. */
export const HOST: string = createHash("sha1")
  .update(`${hostname()} ${orElse(() => readlinkSync("/proc/self/ns/pid"), "")}`)
  .digest("hex")
  .slice(0, 8);

/** Identifies this process. It goes in the names of locks and temporary files, which a crash may leave behind. */
export const OWNER: string = `${HOST}.${process.pid}.${startTimeOf("self") ?? 0}`;

export type Liveness = "alive" | "dead" | "unknown";
export type FileKind = "ref lock" | "other";

/** Whether the process whose `OWNER` ends the text is still running. Undefined if the text has no `OWNER`. */
export function ownerIn(text: string): Liveness | undefined {
  const [, host, pid = "", start] = /([0-9a-f]{8})\.(\d+)\.(\d+)(?:-\w{6})?$/.exec(text) ?? [];
  if (host === undefined) return undefined;
  if (host !== HOST || start === "0") return "unknown";
  return startTimeOf(pid) === Number(start) ? "alive" : "dead";
}

function isSharedWithOtherHosts(dir: string): boolean {
  const hosts = join(dirname(dirname(dir)), HOSTS_FOLDER);
  const isFresh = (host: string): boolean =>
    orElse(() => Date.now() - statSync(join(hosts, host)).mtimeMs < HOST_FRESH_MS, false);
  return (
    orElse(() => NETWORK_FILE_SYSTEMS.includes(statfsSync(dir).type >>> 0), true) ||
    orElse(() => readdirSync(hosts), []).some((host) => host !== HOST && isFresh(host))
  );
}

function gitCommandIn([program = "", ...args]: string[]): string {
  const isCommand = (arg: string, index: number): boolean =>
    !arg.startsWith("-") && !TAKES_VALUE.includes(args[index - 1] ?? "");
  return /^git-(.+)/.exec(basename(program))?.[1] ?? args.find(isCommand) ?? "";
}

/** The git commands that can't have created this kind of file in this repo. */
function commandsThatCannotWrite(dir: string, kind: FileKind): string[] {
  if (kind === "other") return READERS;
  // In a repo with this hook, receive-pack locks no refs: zz moves them with a separate git process.
  const pushes = existsSync(join(dir, PUSH_HOOK)) ? ["receive-pack"] : [];
  return [...READERS, ...OBJECT_WRITERS, ...pushes];
}

/**
 * Whether a git process may write to the repo. Compares inodes, since the process may know the repo by another path.
 */
function writesIn(pid: string, dir: string, except: string[]): boolean {
  const words = (file: string): string[] => readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
  const args = words("cmdline");
  if (except.includes(gitCommandIn(args))) return false;
  const cwd = `/proc/${pid}/cwd`;
  // Git puts its `--git-dir` in its environment too late for /proc to show it.
  const named = [...args, ...words("environ")].flatMap((word, index, all) =>
    all[index - 1] === "--git-dir" ? [word] : (/^(?:--git-dir|GIT_DIR)=(.*)/s.exec(word)?.[1] ?? []),
  );
  const repo = statSync(dir);
  const isRepo = (path: string): boolean => {
    const found = statSync(path, { throwIfNoEntry: false });
    return found?.ino === repo.ino && found.dev === repo.dev;
  };
  return [cwd, ...named.map((path) => resolve(readlinkSync(cwd), path))].some(isRepo);
}

/**
 * Whether the git process that created a file at `atMs` may still be running. Git does not record who holds a lock, and
 * closes the lock file while still holding it. So any git in this repo that can create such a file, and had started by
 * then, counts as the holder. Without this check, a killed git's lock would block its ref until it timed out.
 */
export function gitThatWrote(dir: string, kind: FileKind, atMs: number): Liveness {
  const uptimeMs = orElse(() => Number.parseFloat(readFileSync("/proc/uptime", "latin1")) * 1_000, null);
  if (uptimeMs === null) return "unknown";
  const bootMs = Date.now() - uptimeMs;
  const except = commandsThatCannotWrite(dir, kind);
  let isHidden = false;
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    if (!/^git(-.*)?\n$/.test(orElse(() => readFileSync(`/proc/${pid}/comm`, "latin1"), ""))) continue;
    const start = startTimeOf(pid);
    if (start === null || bootMs + start * TICK_MS > atMs + CLOCK_SLACK_MS) continue;
    try {
      if (writesIn(pid, dir, except)) return "alive";
    } catch (error) {
      isHidden ||= (error as NodeJS.ErrnoException).code === "EACCES";
    }
  }
  return isHidden || isSharedWithOtherHosts(dir) ? "unknown" : "dead";
}
