import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { quote, unavailable } from "../protocol/refusal.ts";

const OLDEST_GIT = { major: 2, minor: 39 };
export const MAX_STDERR_BYTES = 64 * 1024;
export const OWN_SETTINGS: readonly string[] = ["-c", "core.fsync=committed,reference"];
const INSTALL_HINT = "Install git 2.39 or newer, then check it with: git --version";

/** Git sets these for a hook or an alias. If zz passed them on, they would point git at the wrong repo. */
const REPO_VARIABLES = [
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_COMMON_DIR",
  "GIT_DIR",
  "GIT_GRAFT_FILE",
  "GIT_IMPLICIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_NAMESPACE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_PREFIX",
  "GIT_QUARANTINE_PATH",
  "GIT_SHALLOW_FILE",
  "GIT_WORK_TREE",
];

export interface SpawnGitOptions {
  cwd?: string;
  gitDir?: string;
  env?: Record<string, string>;
  /** Keeps the user's environment and config, for their own checkout and their remotes. */
  asUser?: boolean;
  signal?: AbortSignal;
  stdio?: StdioOptions;
  /** Starts a process group, so that git can be ended together with its children. */
  detached?: boolean;
  /** A program and its arguments, such as bubblewrap, that runs git. */
  wrapper?: readonly string[];
}

export interface GitOptions extends Omit<SpawnGitOptions, "stdio" | "detached"> {
  input?: string | Buffer;
  /** Exit codes that are not errors. */
  allow?: number[];
}

export interface GitResult {
  code: number;
  stdout: Buffer;
  stderr: string;
}

export class GitError extends Error {
  override readonly name = "GitError";
  readonly stderr: string;
  /** The exit code, or -1 when a signal ended git. */
  readonly code: number;

  constructor(args: readonly string[], code: number, stderr: string) {
    const command = args.find((arg, index) => !arg.startsWith("-") && args[index - 1] !== "-c") ?? "";
    super(`git ${command} failed: ${stderr.trim() || `exit code ${code}`}`);
    this.stderr = stderr;
    this.code = code;
  }
}

export function cleanEnvironment(): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    TMPDIR: process.env.TMPDIR,
    LC_ALL: "C",
    GIT_ATTR_NOSYSTEM: "1",
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_LITERAL_PATHSPECS: "1",
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_TERMINAL_PROMPT: "0",
  };
}

function userEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !REPO_VARIABLES.includes(name)));
}

/** Explains why git did not start. Node reports a missing folder and a missing program with the same code. */
function explain(error: NodeJS.ErrnoException, cwd: string | undefined): Error {
  if (error.code !== "ENOENT") return error;
  if (cwd !== undefined && !existsSync(cwd)) {
    return unavailable("no_such_folder", `The folder ${quote(cwd)} does not exist.`, "Check the path, then try again.");
  }
  return unavailable("git_missing", "zz needs git, which is not on the PATH.", INSTALL_HINT);
}

/** Starts git. Pass the child to `exitOf`, or listen for its `error` event. */
export function spawnGit(args: string[], options: SpawnGitOptions & GitOptions = {}): ChildProcess {
  const { cwd, gitDir, env, asUser, signal, stdio, detached, wrapper = [] } = options;
  const settings = asUser ? [] : OWN_SETTINGS;
  const place = gitDir === undefined ? [] : [`--git-dir=${gitDir}`];
  const [program, ...words] = [...wrapper, "git", ...settings, ...place, ...args];
  const child = spawn(program as string, words, {
    cwd,
    signal,
    stdio,
    detached,
    env: { ...(asUser ? userEnvironment() : cleanEnvironment()), ...env },
  });
  // Git may exit before it has read everything; its exit code is what says whether that is a failure.
  child.stdin?.on("error", () => {});
  return child;
}

/** Waits for git to end and its output to be read. Rejects only if it could not start, or was aborted. */
export function exitOf(child: ChildProcess, cwd?: string): Promise<{ code: number; stderr: string }> {
  let stderr = Buffer.alloc(0);
  child.stderr?.on("data", (chunk: Buffer) => {
    stderr = Buffer.concat([stderr, chunk]).subarray(-MAX_STDERR_BYTES);
  });
  return new Promise((resolve, reject) => {
    child.on("error", (error) => reject(explain(error, cwd)));
    child.on("close", (code) => resolve({ code: code ?? -1, stderr: stderr.toString() }));
  });
}

export async function runGit(args: string[], options: GitOptions = {}): Promise<GitResult> {
  const child = spawnGit(args, options);
  const exit = exitOf(child, options.cwd);
  const chunks: Buffer[] = [];
  child.stdout?.on("data", (chunk: Buffer) => chunks.push(chunk));
  child.stdin?.end(options.input);
  const { code, stderr } = await exit;
  if (code !== 0 && !options.allow?.includes(code)) throw new GitError(args, code, stderr);
  return { code, stdout: Buffer.concat(chunks), stderr };
}

/** Returns git's output without its final newline. */
export async function gitText(args: string[], options: GitOptions = {}): Promise<string> {
  const text = (await runGit(args, options)).stdout.toString();
  return text.endsWith("\n") ? text.slice(0, -1) : text;
}

export async function checkGitVersion(): Promise<void> {
  const version = await gitText(["version"]);
  const [major = 0, minor = 0] = (/(\d+)\.(\d+)/.exec(version) ?? []).slice(1).map(Number);
  if (major > OLDEST_GIT.major || (major === OLDEST_GIT.major && minor >= OLDEST_GIT.minor)) return;
  const oldest = `${OLDEST_GIT.major}.${OLDEST_GIT.minor}`;
  throw unavailable("git_too_old", `zz needs git ${oldest} or newer, and found ${quote(version)}.`, INSTALL_HINT);
}
