import { spawn } from "node:child_process";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const COMMAND_NOT_FOUND = 127;

interface Launch {
  args?: string[];
  cwd?: string;
  input?: string;
  env?: NodeJS.ProcessEnv;
}

/** Runs a user's shell command on the terminal. Returns its exit code, or null if a signal ended it. */
export function runUserProgram(command: string, { args = [], cwd, input, env }: Launch): Promise<number | null> {
  // Ctrl-C is sent to both processes, but is meant only for the child.
  const ignore = (): void => {};
  process.on("SIGINT", ignore);
  const child = spawn("sh", ["-c", args.length > 0 ? `${command} "$@"` : command, "sh", ...args], {
    cwd,
    env: { ...process.env, ...env },
    // Standard output that is piped somewhere is for zz's result alone.
    stdio: [input === undefined ? "inherit" : "pipe", process.stdout.isTTY ? "inherit" : process.stderr, "inherit"],
  });
  // A pager may be quit before it has read everything.
  child.stdin?.on("error", () => {}).end(input);
  return new Promise<number | null>((resolve, reject) => {
    child.on("error", reject).on("close", resolve);
  }).finally(() => process.off("SIGINT", ignore));
}

export function userEditor(): string | undefined {
  return process.env.VISUAL || process.env.EDITOR || undefined;
}

/** A new folder that only its owner can read. */
export function privateFolder(purpose: string): Promise<string> {
  return mkdtemp(join(tmpdir(), `zz-${purpose}-`));
}

/** Shows text in the user's pager. Returns false if there is no pager. */
export async function showInPager(text: string): Promise<boolean> {
  const pager = process.env.PAGER ?? "less";
  if (pager === "") return false;
  const env = { LESS: `${process.env.LESS ?? "-FX"} -R` };
  return (await runUserProgram(pager, { input: text, env })) !== COMMAND_NOT_FOUND;
}
