import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { adoptProcessTree } from "./process-tree.ts";

export const TAIL_CHARS = 16_384;
const GRACE_MS = 3_000;
/** A daemon that left the process group may hold the output open for ever. */
const DRAIN_MS = 1_000;
/**
 * Delays the command until zz writes a line to say that the watchdog is running. If zz dies first, the command never
 * starts.
 */
const GATE = 'read -r _ && exec /bin/sh -c "$0"';

export interface CommandOptions {
  /** A line for `/bin/sh`. */
  command: string;
  cwd: string;
  /** The whole environment: nothing is inherited. */
  env: Record<string, string | undefined>;
  /** A program and its arguments, such as bubblewrap, that runs the shell. */
  wrapper?: readonly string[];
  input?: string;
  /** Takes over standard input and output, to talk with the command. `onOutput` then gets only standard error. */
  converse?: (input: Writable, output: Readable) => void;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Standard output and standard error, as they come. */
  onOutput?: (text: string, stream: "stdout" | "stderr") => void;
  /** How long the command has between SIGTERM and SIGKILL. */
  graceMs?: number;
}

export interface CommandResult {
  /** Why zz ended it, if zz did. */
  stopped: "timeout" | "aborted" | null;
  /** Null if a signal ended it. */
  exitCode: number | null;
  signal: NodeJS.Signals | null;
  /** The end of its output. */
  tail: string;
}

/** Runs someone's shell command in a process group of its own. Nothing in that group outlives the call. */
export async function runCommand(options: CommandOptions): Promise<CommandResult> {
  const { command, cwd, env, input = "", timeoutMs, signal, onOutput, graceMs = GRACE_MS } = options;
  const result: CommandResult = { stopped: null, exitCode: null, signal: null, tail: "" };
  if (signal?.aborted) return { ...result, stopped: "aborted" };

  const [program, ...args] = [...(options.wrapper ?? []), "/bin/sh", "-c", GATE, command];
  const child = spawn(program as string, args, { cwd, env, detached: true });
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
  const tree = adoptProcessTree(child.pid, isRunning);
  const closed = new Promise((resolve) => child.once("close", resolve));
  const timers: NodeJS.Timeout[] = [];

  function stop(cause: "timeout" | "aborted"): void {
    if (result.stopped || !isRunning()) return;
    result.stopped = cause;
    tree.signal("SIGTERM");
    timers.push(setTimeout(() => tree.signal("SIGKILL"), graceMs));
  }
  const abort = (): void => stop("aborted");
  signal?.addEventListener("abort", abort);
  if (timeoutMs !== undefined) timers.push(setTimeout(stop, timeoutMs, "timeout"));

  const outputs = [child.stdout, child.stderr];
  for (const stream of options.converse ? [child.stderr] : outputs) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      result.tail = (result.tail + text).slice(-TAIL_CHARS);
      onOutput?.(text, stream === child.stdout ? "stdout" : "stderr");
    });
  }
  // A command is free not to read its input.
  child.stdin.on("error", () => {}).write("\n");
  if (options.converse) options.converse(child.stdin, child.stdout);
  else child.stdin.end(input);

  await once(child, "exit");
  tree.close();
  timers.push(...outputs.map((stream) => setTimeout(() => stream.destroy(), DRAIN_MS)));
  await closed;
  for (const timer of timers) clearTimeout(timer);
  signal?.removeEventListener("abort", abort);
  return { ...result, exitCode: child.exitCode, signal: child.signalCode };
}
