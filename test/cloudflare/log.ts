import { createInterface } from "node:readline";

/** workerd writes these two lines when a client hangs up while it is being answered. */
const HANG_UP = /^workerd\/.*: disconnected: |^stack: \S*workerd@/;

/** Puts every error of a log into `faults`, and whatever else is not a line of the log. */
export function watchLog(output, faults: unknown[]) {
  createInterface({ input: output }).on("line", (line) => {
    const entry = line.startsWith("{") ? JSON.parse(line) : { level: "error", err: line };
    if (entry.level === "error" && line.trim() !== "" && !HANG_UP.test(line)) faults.push(entry.err);
  });
}
