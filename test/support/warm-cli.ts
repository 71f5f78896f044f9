import { type ChildProcess, fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import type { Result } from "./cli.ts";

// Most of a short zz command's time goes on starting Node and loading zz. So each test worker keeps one process with
// the CLI loaded, which takes a command's arguments, folder and environment, and runs the CLI's real entry module.

const PROGRAM = fileURLToPath(new URL("warm-cli-process.mjs", import.meta.url));

let warm: ChildProcess | undefined;
let isBusy = false;

function startProcess(): ChildProcess {
  const child = fork(PROGRAM, {
    cwd: "/",
    env: { LANG: "C.UTF-8" },
    execArgv: ["--liftoff-only"],
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8");
  return child.once("exit", () => {
    if (warm === child) warm = undefined;
  });
}

/** Reads one command's output, and the exit code after `mark`. There is no code if the process ends first. */
function readOutput(stream: Readable, mark: string): Promise<{ text: string; code?: number }> {
  const ending = new RegExp(`${mark}(\\d+)\n`);
  let text = "";
  return new Promise((resolve) => {
    function finish(output: { text: string; code?: number }): void {
      stream.off("data", take).off("close", cutShort).pause();
      resolve(output);
    }
    function take(chunk: string): void {
      text += chunk;
      const match = ending.exec(text);
      if (match) finish({ text: text.slice(0, match.index), code: Number(match[1]) });
    }
    const cutShort = (): void => finish({ text });
    stream.on("data", take).on("close", cutShort).resume();
  });
}

/** False while another command runs, so commands that a test runs together get processes of their own. */
export const canRunWarm = (): boolean => !isBusy && process.env.ZZ_TEST_WARM_CLI === "1";

/** Runs a command with no standard input in the warm process. `argv` is what `process.argv` would be. */
export function runWarm(argv: string[], cwd: string, env: NodeJS.ProcessEnv) {
  warm ??= startProcess();
  const child = warm;
  const mark = randomUUID();
  let isRunning = true;
  isBusy = true;

  async function run(): Promise<Result> {
    child.send({ argv, cwd, env, mark });
    const [stdout, stderr] = await Promise.all([readOutput(child.stdout, mark), readOutput(child.stderr, mark)]);
    if (stdout.code === undefined && warm === child) await once(child, "exit");
    isRunning = false;
    isBusy = false;
    return { code: stdout.code ?? child.exitCode, stdout: stdout.text, stderr: stderr.text };
  }

  const exited = run();
  return {
    exited,
    /** Signals the process, unless this command has ended. A signalled process runs no other command. */
    kill(signal: NodeJS.Signals) {
      if (!isRunning) return;
      child.kill(signal);
      void exited.then(() => {
        if (warm === child) warm = undefined;
        child.kill("SIGKILL");
      });
    },
  };
}
