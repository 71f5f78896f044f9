import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import type { Processes, ProcessId } from "../../engine/ports.ts";

let here: string | undefined;

/** Identifies this machine and PID namespace. Process ids can be compared only within one of those. */
function processSpace(): string {
  try {
    here ??= `${hostname()} ${readlinkSync("/proc/self/ns/pid")}`;
  } catch {
    here = hostname();
  }
  return here;
}

function hasDied({ space, pid }: ProcessId): boolean {
  if (space !== processSpace()) return false;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

export const processesHere: Processes = { own: () => ({ space: processSpace(), pid: process.pid }), hasDied };
