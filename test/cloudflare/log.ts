import { createInterface } from "node:readline";

/** Puts every error of a log into `faults`, and whatever else is not a line of the log. */
export function watchLog(output, faults: unknown[]) {
  createInterface({ input: output }).on("line", (line) => {
    const entry = line.startsWith("{") ? JSON.parse(line) : { level: "error", err: line };
    if (entry.level === "error" && line.trim() !== "") faults.push(entry.err);
  });
}
