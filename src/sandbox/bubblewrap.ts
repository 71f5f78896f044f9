import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { quote } from "../protocol/refusal.ts";
import { type Address, isLoopback } from "./hosts.ts";
import { type Mount, mountArguments, mountsAs } from "./mounts.ts";
import { findProgram } from "./programs.ts";
import { privatePathsIn } from "./root-files.ts";
import type { NoSandbox, SystemSandbox } from "./system.ts";

/** /run and /var are left out: their sockets, such as Docker's, lead outside. */
const SYSTEM_PATHS = [
  ...mountsAs("readable", ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys"]),
  ...mountsAs("readable", ["/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew", "/etc/ssl/certs"]),
  // Root could read these.
  ...mountsAs("hidden", [
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
  ]),
  ...mountsAs("hidden", ["/tmp", "/var/tmp"]),
];

const ISOLATION = [
  ...["--unshare-all", "--cap-drop", "ALL", "--die-with-parent"],
  ...["--proc", "/proc", "--dev", "/dev", "--setenv", "TMPDIR", "/tmp"],
];

/** This is above Linux's range of ephemeral ports, so a test is never assigned it by chance. */
const PROXY_PORT = 61_080;
const SOCKETS = "/run/zz";

/**
 * A script that runs inside the sandbox, whose network has only loopback. It listens on each given address, and
 * forwards connections to a Unix socket that zz serves from outside. It changes its process title so that an agent's
 * `pkill node` misses it.
 */
const RELAY = `
process.title = "zz-relay";
const { connect, createServer } = require("node:net");
const { pipeline } = require("node:stream");
const listen = ([host, port, path]) => new Promise((done) =>
  createServer({ allowHalfOpen: true, noDelay: true }, (caller) =>
    pipeline(caller, connect({ path, allowHalfOpen: true }), caller, () => {}),
  ).on("error", done).listen({ host, port }, done));
Promise.all(JSON.parse(process.argv[1]).map(listen)).then(() => console.log("ready"));`;

/** Starts the relay in the background, waits until it listens, and then execs the command. */
const START = '{ env -i "$0" -e "$1" "$2" 2>/dev/null & } | read -r _; shift 2; exec "$@"';

/** The addresses at which a target is found inside the sandbox. A name gets a loopback address of its own. */
function insideAddresses({ name }: Address, names: readonly string[]): string[] {
  if (name === "localhost") return ["127.0.0.1", "::1"];
  if (isLoopback(name)) return [name.replace(/^\[|\]$/g, "")];
  const number = names.indexOf(name) + 1;
  return [`127.77.${number >> 8}.${number & 255}`];
}

function bubblewrapAt(bwrap: string): SystemSandbox {
  const words = (mounts: readonly Mount[], ...more: string[]): string[] => [
    bwrap,
    ...mountArguments(mounts),
    ...more,
    ...ISOLATION,
    "--",
  ];
  return {
    name: "bubblewrap",
    get systemPaths() {
      return [...SYSTEM_PATHS, ...mountsAs("hidden", process.getuid?.() === 0 ? privatePathsIn("/etc") : [])];
    },
    // These commands are started by git, and would otherwise share the user's terminal and could type into it.
    offline: async (mounts) => words(mounts, "--new-session"),
    async online(mounts, scratch, proxyPort, direct) {
      const [sockets, hostsFile] = [join(scratch, "sockets"), join(scratch, "hosts")];
      const names = [...new Set(direct.map(({ name }) => name).filter((name) => !isLoopback(name)))];
      const entries = names.map((name) => `${insideAddresses({ name, port: 0 }, names)} ${name}\n`);
      const usual = await readFile("/etc/hosts", "utf8").catch(() => "127.0.0.1 localhost\n");
      // Drop existing lines for these names, which would resolve to addresses that the sandbox can't reach.
      const others = usual.split("\n").filter((line) => !line.split(/\s+/).some((word) => names.includes(word)));
      await writeFile(hostsFile, entries.join("") + others.join("\n"));
      await mkdir(sockets);

      const { forwardSockets } = await import("./proxy.ts");
      const forwarding = await forwardSockets(sockets, [...direct, { name: "127.0.0.1", port: proxyPort }]);
      const listeners = [...direct, { name: "127.0.0.1", port: PROXY_PORT }].flatMap((target, index) =>
        insideAddresses(target, names).map((host) => [host, target.port, `${SOCKETS}/${index}`]),
      );
      const shown: Mount[] = [
        ...mounts,
        { path: process.execPath, as: "readable" },
        { path: SOCKETS, from: sockets, as: "readable" },
        { path: "/etc/hosts", from: hostsFile, as: "readable" },
      ];
      return {
        wrapper: [...words(shown), "/bin/sh", "-c", START, process.execPath, RELAY, JSON.stringify(listeners)],
        proxyPort: PROXY_PORT,
        close: forwarding.close,
      };
    },
  };
}

function isRestrictedByAppArmor(): boolean {
  try {
    return readFileSync("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "utf8").trim() === "1";
  } catch {
    return false;
  }
}

/**
 * Finds bubblewrap and tests it. It may be installed and still not work, as in a container that allows no namespaces.
 */
export function findBubblewrap(path: string): SystemSandbox | NoSandbox {
  const found = findProgram("bwrap", path);
  if (!found) {
    return {
      problem: "bubblewrap is not installed",
      fix: "Install it: `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`.",
    };
  }
  // Use the absolute path. With a relative entry in PATH, zz could run a `bwrap` that an agent left in its folder.
  const bwrap = resolve(found);
  const words = [...mountArguments(SYSTEM_PATHS), ...ISOLATION, "/bin/sh", "-c", ":"];
  const trial = spawnSync(bwrap, words, { cwd: "/", encoding: "utf8" });
  if (trial.status === 0) return bubblewrapAt(bwrap);
  const said = trial.error?.message ?? trial.stderr.trim();
  return {
    problem: `bubblewrap does not work here: ${quote(said)}`,
    fix:
      isRestrictedByAppArmor() || /uid map: Permission denied|RTM_NEWADDR/.test(said)
        ? "AppArmor is blocking it, as on Ubuntu 24.04. Allow it: `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`."
        : "It needs user namespaces, which a container may have to be started with. On Ubuntu: `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`.",
  };
}
