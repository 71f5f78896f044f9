import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";

/**
 * Sets whether a child process and its pipes stop Node from exiting. A child that is kept for reuse should do so only
 * while it has work.
 */
export function keepNodeAlive(child: ChildProcess, keep: boolean): void {
  const pipes = [child.stdin, child.stdout, child.stderr] as (Socket | null)[];
  for (const handle of [child, ...pipes]) {
    if (keep) handle?.ref();
    else handle?.unref();
  }
}
