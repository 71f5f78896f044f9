import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export interface ProcessTree {
  /** Signals the leader's process group, and any descendant that has been seen outside it. */
  signal(name: NodeJS.Signals): void;
  /** Kills whatever is left. */
  close(): void;
}

/** Only Linux lists a process's children. Elsewhere the process group is all that can be reached. */
function childrenOf(pid: number): number[] {
  try {
    return readdirSync(`/proc/${pid}/task`).flatMap((thread) =>
      readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").split(" ").filter(Boolean).map(Number),
    );
  } catch {
    return [];
  }
}

function descendantsOf(pid: number): number[] {
  return childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child)]);
}

function send(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has already ended.
  }
}

/** Starts a watchdog that kills a process group when this process ends. Returns a function that stops the watchdog. */
export function killOnExit(leader: number): () => void {
  // The kernel closes this pipe however this process dies, and that wakes the watchdog.
  const watchdog = spawn("/bin/sh", ["-c", 'read _; kill -s KILL -- "-$1"', "zz-watchdog", String(leader)], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watchdog.on("error", () => {});
  return () => void watchdog.kill("SIGKILL");
}

/**
 * Tracks a process and its descendants, so that they can be signalled. Its group is killed even if this process is
 * killed first.
 */
export function adoptProcessTree(leader: number, isRunning: () => boolean): ProcessTree {
  const untie = killOnExit(leader);
  const descendants = new Set<number>();

  function signal(name: NodeJS.Signals): void {
    // Agents often give each tool a group of its own. Those can be found only while their parents live.
    if (isRunning()) for (const pid of descendantsOf(leader)) descendants.add(pid);
    send(-leader, name);
    for (const pid of descendants) send(pid, name);
  }

  return {
    signal,
    close(): void {
      signal("SIGKILL");
      untie();
    },
  };
}
