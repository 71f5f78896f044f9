import { spawnSync } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { quote } from "../protocol/refusal.ts";
import { type Mount, mountsAs, resolveMounts } from "./mounts.ts";
import type { NoSandbox, SystemSandbox } from "./system.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

const SYSTEM_PATHS = mountsAs("readable", [
  ...["/usr", "/bin", "/sbin", "/opt", "/nix/store", "/Applications"],
  // Not all of /System, since /System/Volumes/Data is the whole disk again.
  ...["/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot"],
  ...["/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Preferences"],
  ...["/private/etc", "/private/var/db/timezone", "/private/var/db/xcode_select_link", "/private/var/select"],
]);

/** Looking up users, logging, watching files and verifying certificates. The Keychain's service is left out. */
const SERVICES = [
  "com.apple.system.opendirectoryd.libinfo",
  "com.apple.system.opendirectoryd.membership",
  "com.apple.system.logger",
  "com.apple.system.notification_center",
  "com.apple.bsd.dirhelper",
  "com.apple.logd",
  "com.apple.FSEvents",
  "com.apple.trustd.agent",
];

const BASICS = [
  "(version 1)",
  "(deny default)",
  "(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read-metadata)",
  "(allow signal process-info* (target same-sandbox))",
  `(allow mach-lookup ${SERVICES.map((name) => `(global-name "${name}")`).join(" ")})`,
  '(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))',
  '(allow file-read* file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))',
  '(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))',
  "(allow system-socket (socket-domain AF_UNIX))",
];

/** macOS has no private network. So that tests can reach their own ports, all of loopback is open. */
const LOOPBACK = [
  '(allow network-bind network-inbound (local ip "*:*"))',
  '(allow network-outbound (remote ip "localhost:*"))',
];

function rulesFor(as: Mount["as"], path: string): string[] {
  const sockets = `network-bind network-outbound (local unix-socket ${path}) (remote unix-socket ${path})`;
  if (as === "writable") return [`(allow file-read* file-write* ${path})`, `(allow ${sockets})`];
  const closed = [`(deny file-write* ${path})`, `(deny ${sockets})`];
  return [
    ...closed,
    as === "readable" ? `(allow file-read* ${path})` : `(deny file-read-data file-read-xattr ${path})`,
  ];
}

/**
 * The arguments of `sandbox-exec`. The last rule that matches decides, so deeper paths come later. Paths are passed as
 * parameters, so that no name is ever read as a rule.
 */
export function seatbeltArguments(wanted: readonly Mount[], hasLoopback: boolean): string[] {
  const mounts = resolveMounts(wanted.filter(({ from }) => from === undefined));
  const rules = mounts.flatMap(({ as }, index) => rulesFor(as, `(subpath (param "PATH_${index}"))`));
  const profile = [...BASICS, ...(hasLoopback ? LOOPBACK : []), ...rules].join("\n");
  return ["-p", profile, ...mounts.map(({ path }, index) => `-DPATH_${index}=${path}`), "--"];
}

/** /tmp is shared with every other program, so it stays closed, and TMPDIR names a private folder. */
async function confine(mounts: readonly Mount[], scratch: string, hasLoopback: boolean): Promise<string[]> {
  const tmp = join(scratch, "tmp");
  await mkdir(tmp, { recursive: true });
  const words = seatbeltArguments([...mounts, { path: tmp, as: "writable" }], hasLoopback);
  return [SANDBOX_EXEC, ...words, "/usr/bin/env", `TMPDIR=${tmp}`];
}

export function findSeatbelt(): SystemSandbox | NoSandbox {
  const words = [...seatbeltArguments(SYSTEM_PATHS, true), "/bin/sh", "-c", ":"];
  const trial = spawnSync(SANDBOX_EXEC, words, { cwd: "/", encoding: "utf8" });
  if (trial.status !== 0) {
    return {
      problem: `sandbox-exec does not work here: ${quote(trial.error?.message ?? trial.stderr.trim())}`,
      fix: "It can't run inside another sandbox, so start zz from an ordinary terminal.",
    };
  }
  return {
    name: "sandbox-exec",
    systemPaths: SYSTEM_PATHS,
    offline: (mounts, scratch) => confine(mounts, scratch, false),
    online: async (mounts, scratch, proxyPort) => ({
      wrapper: await confine(mounts, scratch, true),
      proxyPort,
      close: async () => {},
    }),
  };
}
