import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Linux counts a process's time in hundredths of a second. */
const TICKS_PER_SECOND = 100;
const QUIET_MS = 3_000;
const MAX_SAMPLES = 6;
const QUIET_CPU_SECONDS = 0.02;

export function peakMemoryMib(pid: number): number {
  return Math.round(Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024);
}

/** The processor time of a process and all its threads. */
export function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

/** Waits until the server is idle, but not for ever, because a server that is being profiled never is. */
export async function untilQuiet(pid: number): Promise<void> {
  for (let samples = 0; samples < MAX_SAMPLES; samples++) {
    const before = cpuSeconds(pid);
    await sleep(QUIET_MS);
    if (cpuSeconds(pid) - before <= QUIET_CPU_SECONDS) return;
  }
}
