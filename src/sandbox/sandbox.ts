import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { delimiter, dirname, join, relative } from "node:path";
import type { AgentNeeds } from "./agent-needs.ts";
import type { Allowances } from "./allowances.ts";
import {
  CERTIFICATE_VARIABLES,
  type Environment,
  proxyVariables,
  shortEnvironment,
  TOOLCHAIN_VARIABLES,
  variablesNamed,
} from "./environment.ts";
import { type Address, addressesOf, directAddresses } from "./hosts.ts";
import { isWithin, type Mount, mountsAs, mountsOf, type Paths, realPathOf } from "./mounts.ts";
import { fillHome } from "./private-home.ts";
import { toolPaths } from "./programs.ts";
import { readRegistries } from "./registries.ts";
import type { SystemSandbox } from "./system.ts";

const NO_NEEDS: AgentNeeds = { readable: [], writable: [], files: {}, variables: [], hosts: [] };

export interface SandboxOptions {
  system: SystemSandbox;
  /** The user's environment. */
  env: Environment;
  userHome: string;
  /** zz's home and working folders, and the user's checkout. They stay hidden even if a parent folder is allowed. */
  hidden: readonly string[];
  allowances: Allowances;
}

export interface SessionOptions {
  /** What the commands may see, beside the system's programs and what the user allows. */
  paths: Paths;
  /** A folder of zz's own, for files that the session needs. No sandboxed command may be able to write to it. */
  scratch: string;
  /** The folder to use as HOME. */
  home: string;
  /** Files to put in it, by their paths from there. */
  homeFiles?: Record<string, string>;
  needs?: AgentNeeds;
  /** Called with a log message for each host that was refused. */
  onRefused(text: string): void;
}

/** A way to run commands, which holds a proxy open until it is closed. */
export interface Session {
  /** The program and arguments to prefix each command with. Absent if there is no sandbox. */
  wrapper?: string[];
  env: Environment;
  close(): Promise<void>;
}

export interface Sandbox {
  /** What `setup` and the checks may reach. */
  reachable: readonly Address[];
  open(options: SessionOptions): Promise<Session>;
  /** Returns the prefix for a command that gets no network and no home, and may write only to `paths.writable`. */
  offline(paths: Paths, scratch: string): Promise<string[]>;
}

/** An agent may have been told that its settings are at a path outside the home, so its files are shown there too. */
async function mountsForFiles(files: AgentNeeds["files"], scratch: string): Promise<Mount[]> {
  return Promise.all(
    Object.entries(files).map(async ([path, text], index): Promise<Mount> => {
      const from = join(scratch, `file-${index}`);
      await writeFile(from, text, { mode: 0o600 });
      return { path, from, as: "writable" };
    }),
  );
}

export function createSandbox({ system, env, userHome, hidden, allowances }: SandboxOptions): Sandbox {
  const registries = readRegistries(env, userHome);
  const reachable = [...registries.hosts, ...allowances.hosts].flatMap(addressesOf);
  const real = (path: string): string => realPathOf(path) ?? path;
  const closed = [userHome, "/tmp", "/var/tmp", ...hidden].map(real);
  // A checkout of dotfiles may be the whole home. It doesn't count here, since the toolchains in it are still needed.
  const checkouts = hidden.map(real).filter((path) => !isWithin(path, real(userHome)));
  /** Rejects a PATH entry that is inside the checkout, or that would expose a hidden folder such as the whole home. */
  const isSafe = (tool: string): boolean =>
    !checkouts.some((path) => isWithin(path, real(tool))) && !closed.some((path) => isWithin(real(tool), path));
  const tools = [
    ...toolPaths([env.PATH, dirname(process.execPath)].join(delimiter), userHome),
    ...[...CERTIFICATE_VARIABLES, ...TOOLCHAIN_VARIABLES].flatMap((name) => env[name] || []),
    ...registries.certificates,
  ].filter(isSafe);

  // Folders on PATH are found by absolute path, so they need no link in the private home. Such a link could shadow a
  // cache, such as pnpm's.
  const foundByHome = tools.filter((tool) => !(env.PATH ?? "").split(delimiter).includes(tool));

  function mountsFor(...shown: Paths[]): Mount[] {
    // The folders may not have existed when the sandbox was made, so their real paths are found anew each time.
    return [
      ...system.systemPaths,
      ...mountsAs("readable", tools),
      ...mountsAs("hidden", [userHome, ...hidden]),
      ...shown.flatMap(mountsOf),
    ];
  }

  async function open({ paths, home, homeFiles, needs = NO_NEEDS, ...options }: SessionOptions): Promise<Session> {
    await Promise.all([home, options.scratch].map((folder) => mkdir(folder, { recursive: true })));
    const scratch = await mkdtemp(join(options.scratch, "session-"));
    const agentFiles = Object.entries(needs.files)
      .filter(([path]) => isWithin(userHome, path))
      .map(([path, text]) => [relative(userHome, path), text]);
    const leaveHome = await fillHome(home, {
      userHome,
      shown: {
        readable: [...foundByHome, ...needs.readable, ...allowances.readable],
        writable: [...needs.writable, ...allowances.writable],
      },
      files: { ...registries.files, ...homeFiles, ...Object.fromEntries(agentFiles) },
    });
    const mounts = [
      ...(await mountsForFiles(needs.files, scratch)),
      ...mountsFor(paths, { readable: [], writable: [home] }, needs, allowances),
    ];

    const allowed = [...reachable, ...needs.hosts.flatMap(addressesOf)];
    const { startProxy } = await import("./proxy.ts");
    const proxy = await startProxy(allowed, options.onRefused);
    const online = await system.online(mounts, scratch, proxy.port, directAddresses(allowed)).catch(async (error) => {
      await proxy.close();
      throw error;
    });
    return {
      wrapper: online.wrapper,
      env: {
        ...shortEnvironment(env),
        ...registries.variables,
        ...variablesNamed(env, needs.variables),
        ...proxyVariables(online.proxyPort, home),
        HOME: home,
      },
      async close() {
        await Promise.all([online.close(), proxy.close(), leaveHome()]);
        await rm(scratch, { recursive: true, force: true });
      },
    };
  }

  return {
    reachable,
    open,
    offline(paths, scratch) {
      const allowed = [...allowances.readable, ...allowances.writable].filter((path) => existsSync(path));
      return system.offline(mountsFor({ readable: allowed, writable: [] }, paths), scratch);
    },
  };
}
