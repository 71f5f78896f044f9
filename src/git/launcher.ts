import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { shellWord } from "../protocol/words/plain.ts";
import { keepNodeAlive } from "./keep-alive.ts";
import { cleanEnvironment, GitError, type GitResult, MAX_STDERR_BYTES, OWN_SETTINGS, runGit } from "./run.ts";

// Node starts a process with fork(), which blocks the event loop for longer the more memory the server holds. So the
// git commands that run for every change are started by small shells, which are reused. docs/performance.md has the
// measurement.

const IDLE_MS = 2_000;
const CODE_DIGITS = 3;
const NOT_FOUND = 127;
/** Git's highest exit code is 129, for wrong usage. The shell reports a signal with a higher one. */
const HIGHEST_CODE = 129;

export interface LaunchOptions {
  cwd: string;
  gitDir?: string;
  env?: Record<string, string>;
  inputFile?: string;
  /** Exit codes that are not errors. */
  allow?: number[];
  /** Git is stopped once its output exceeds this. That is not an error. */
  maxBytes?: number;
}

/**
 * Builds the command as a subshell, so that it leaves no state in the shell, and so that a partly written command never
 * runs.
 */
function commandFor(args: string[], { cwd, gitDir = ".", env, inputFile = "/dev/null" }: LaunchOptions): string {
  const variables = Object.entries({ ...cleanEnvironment(), ...env }).flatMap(([name, value]) =>
    value === undefined ? [] : [shellWord(`${name}=${value}`)],
  );
  const words = [...OWN_SETTINGS, `--git-dir=${gitDir}`, ...args].map(shellWord);
  const changeFolder = `cd -P ${shellWord(resolve(cwd))} || exit ${NOT_FOUND}`;
  return `(${changeFolder}; export ${variables.join(" ")}; exec git ${words.join(" ")} <${shellWord(inputFile)})`;
}

/**
 * Reads up to `marker` and the exit code that follows it. The code is -1 if the stream ends first, and 0 if the output
 * exceeds `maxBytes`.
 */
function readUntilMarker(
  stream: Readable,
  marker: string,
  maxBytes = Infinity,
): Promise<{ bytes: Buffer; code: number }> {
  const endLength = marker.length + CODE_DIGITS;
  const chunks: Buffer[] = [];
  let length = 0;
  let end = "";
  return new Promise((resolve) => {
    function finish(code: number, kept: number): void {
      stream.off("data", onData).off("close", onClose);
      resolve({ bytes: Buffer.concat(chunks, kept), code });
    }
    function onData(chunk: Buffer): void {
      chunks.push(chunk);
      length += chunk.length;
      end = (end + chunk.toString("latin1", Math.max(chunk.length - endLength, 0))).slice(-endLength);
      if (end.startsWith(marker) && end.length === endLength)
        finish(Number(end.slice(marker.length)), length - endLength);
      else if (length > maxBytes + endLength) {
        finish(0, length);
        stream.destroy();
      }
    }
    const onClose = (): void => finish(-1, length);
    stream.on("data", onData).on("close", onClose);
  });
}

const idleShells = new Set<Shell>();

class Shell {
  readonly #child = spawn("/bin/sh", [], { cwd: "/", env: {} });
  #idleTimer: NodeJS.Timeout | undefined;

  constructor() {
    // A shell that fails closes its output, and `run` reports that as the command's failure.
    this.#child.stdin.on("error", () => {});
    this.#child.on("error", () => {}).on("exit", () => idleShells.delete(this));
  }

  async run(command: string, maxBytes?: number): Promise<GitResult> {
    const { stdin, stdout, stderr } = this.#child;
    idleShells.delete(this);
    clearTimeout(this.#idleTimer);
    keepNodeAlive(this.#child, true);
    // The marker is random, so a repo's contents can't imitate it.
    const marker = randomUUID();
    stdin.write(`${command}; printf '${marker}%0${CODE_DIGITS}d' $?; printf '${marker}%0${CODE_DIGITS}d' 0 >&2\n`);
    const reading = readUntilMarker(stdout, marker, maxBytes).finally(() => stdout.destroyed && stdin.end());
    const [output, errors] = await Promise.all([reading, readUntilMarker(stderr, marker)]);
    if (!stdout.destroyed) {
      keepNodeAlive(this.#child, false);
      this.#idleTimer = setTimeout(() => idleShells.delete(this) && stdin.end(), IDLE_MS).unref();
      idleShells.add(this);
    }
    return {
      code: output.code > HIGHEST_CODE ? -1 : output.code,
      stdout: output.bytes,
      stderr: errors.bytes.subarray(-MAX_STDERR_BYTES).toString(),
    };
  }
}

/** Like `runGit`, for a bare repo, but its cost does not grow with this process's memory. */
export async function launchGit(args: string[], options: LaunchOptions): Promise<GitResult> {
  const command = commandFor(args, options);
  // A shell would drop the character and run the rest.
  if (command.includes("\0")) throw new TypeError("An argument for git holds a NUL.");
  const [shell = new Shell()] = idleShells;
  const result = await shell.run(command, options.maxBytes);
  if (result.code === 0 || options.allow?.includes(result.code)) return result;
  // `runGit` throws an error that says whether the folder or git is missing.
  if (result.code === NOT_FOUND) await runGit(["version"], { cwd: options.cwd });
  throw new GitError(args, result.code, result.stderr);
}
