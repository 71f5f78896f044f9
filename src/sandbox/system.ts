import type { Address } from "./hosts.ts";
import type { Mount } from "./mounts.ts";

/** How one operating system confines a command. */
export interface SystemSandbox {
  name: string;
  /** The system's programs and their settings, which every command may read. */
  systemPaths: Mount[];
  /**
   * Returns the prefix for a command that sees only `mounts`, and has no network. `scratch` is for temporary files, and
   * no sandboxed command can write to it.
   */
  offline(mounts: readonly Mount[], scratch: string): Promise<string[]>;
  /** Like `offline`, but the command can reach the proxy on this machine's `proxyPort`, and the `direct` addresses. */
  online(mounts: readonly Mount[], scratch: string, proxyPort: number, direct: readonly Address[]): Promise<Online>;
}

export interface Online {
  wrapper: string[];
  /** The port at which the command finds the proxy. */
  proxyPort: number;
  close(): Promise<void>;
}

/** Why nothing can be confined here. */
export interface NoSandbox {
  /** Such as "bubblewrap is not installed". */
  problem: string;
  /** A sentence that says how to fix it. */
  fix: string;
}
