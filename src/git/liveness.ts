import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync, statfsSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { PUSH_HOOK } from "./files.ts";

const TICK_MS = 10;
/** A process's start and a file's time come from different clocks, each good to a tick or so. */
const CLOCK_SLACK_MS = 50;
/** Below the folder of repos, each server keeps a file fresh that is named for the processes that it can see. */
export const HOSTS_FOLDER = ".hosts";
export const HOST_FRESH_MS = 5 * 60_000;
/** NFS, SMB (three kinds), Ceph, FUSE, 9P, Lustre, GFS2 and OCFS2. */
const NETWORK_FILE_SYSTEMS = [
  0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0xc36400, 0x65735546, 0x1021997, 0xbd00bd0, 0x1161970, 0x7461636f,
];
/** These may stay for long, and write nothing. */
const READERS = ["blame", "cat-file", "diff-tree", "log", "rev-list", "upload-pack"];
/** These may stay for long too, and write objects, but lock no ref. */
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

/** In ticks since the machine started, which tells a process from a later one with its id. Null if it has ended. */
function startOf(pid: string): number | null {
  const stat = orElse(() => readFileSync(`/proc/${pid}/stat`, "latin1"), "");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return stat === "" || fields[0] === "Z" ? null : Number(fields[19]);
}

/** The same for all processes that can see each other. */
export const HOST: string = createHash("sha1")
  .update(`${hostname()} ${orElse(() => readlinkSync("/proc/self/ns/pid"), "")}`)
  .digest("hex")
  .slice(0, 8);

/** Names this process in what it may leave behind. */
export const OWNER: string = `${HOST}.${process.pid}.${startOf("self") ?? 0}`;

export type Liveness = "alive" | "dead" | "unknown";
export type FileKind = "ref lock" | "other";

/** Of the process whose `OWNER` is in the text. Undefined if there is none. */
export function ownerIn(text: string): Liveness | undefined {
  const [, host, pid = "", start] = /([0-9a-f]{8})\.(\d+)\.(\d+)(?:-\w{6})?$/.exec(text) ?? [];
  if (host === undefined) return undefined;
  if (host !== HOST || start === "0") return "unknown";
  return startOf(pid) === Number(start) ? "alive" : "dead";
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

function commandIn([program = "", ...args]: string[]): string {
  const isCommand = (arg: string, index: number): boolean =>
    !arg.startsWith("-") && !TAKES_VALUE.includes(args[index - 1] ?? "");
  return /^git-(.+)/.exec(basename(program))?.[1] ?? args.find(isCommand) ?? "";
}

/** The commands that can't have made such a file in this repo. */
function bystanders(dir: string, kind: FileKind): string[] {
  if (kind === "other") return READERS;
  // Where this hook takes every push, the refs are moved by zz, with a git of its own.
  const pushes = existsSync(join(dir, PUSH_HOOK)) ? ["receive-pack"] : [];
  return [...READERS, ...OBJECT_WRITERS, ...pushes];
}

/** Folders are compared by inode, since a process may know the repo by another path. */
function writesIn(pid: string, dir: string, except: string[]): boolean {
  const words = (file: string): string[] => readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
  const args = words("cmdline");
  if (except.includes(commandIn(args))) return false;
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
 * Of whichever git made a file in a repo at this time. Git closes a ref's lock while it still holds it, so open files
 * prove nothing: any git in the repo that makes such files, and was already running then, may be the holder.
 */
export function gitThatWrote(dir: string, kind: FileKind, atMs: number): Liveness {
  const uptimeMs = orElse(() => Number.parseFloat(readFileSync("/proc/uptime", "latin1")) * 1_000, null);
  if (uptimeMs === null) return "unknown";
  const bootMs = Date.now() - uptimeMs;
  const except = bystanders(dir, kind);
  let isHidden = false;
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    if (!/^git(-.*)?\n$/.test(orElse(() => readFileSync(`/proc/${pid}/comm`, "latin1"), ""))) continue;
    const start = startOf(pid);
    if (start === null || bootMs + start * TICK_MS > atMs + CLOCK_SLACK_MS) continue;
    try {
      if (writesIn(pid, dir, except)) return "alive";
    } catch (error) {
      isHidden ||= (error as NodeJS.ErrnoException).code === "EACCES";
    }
  }
  return isHidden || isSharedWithOtherHosts(dir) ? "unknown" : "dead";
}
