import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { createClient } from "../../src/client/client.ts";
import { BUCKET_ENV } from "./bucket-env.ts";
import { MEMORY } from "./memory.ts";
import { removeFolder } from "./temporary.ts";
import { canRunWarm, runWarm } from "./warm-cli.ts";

export const ZZ = fileURLToPath(new URL("../../dist/zz.js", import.meta.url));
export const ADA = "ada@example.com";

const GRACE_MS = 5_000;

export interface RunOptions {
  /** Relative to the sandbox's root, which is the default. */
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
}

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Signals a process, and kills it if it has not ended after a grace period. */
function stop(
  target: { kill(signal: NodeJS.Signals): unknown },
  exited: Promise<Result>,
  signal: NodeJS.Signals = "SIGTERM",
) {
  target.kill(signal);
  const timer = setTimeout(() => target.kill("SIGKILL"), GRACE_MS);
  return exited.finally(() => clearTimeout(timer));
}

function launch(command: string, args: string[], cwd: string, env: NodeJS.ProcessEnv, input?: string | Buffer) {
  const child = spawn(command, args, { cwd, env });
  const seen = { stdout: "", stderr: "" };
  const watchers = new Set<() => void>();
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      seen[name] += text;
      for (const watcher of watchers) watcher();
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const exited = new Promise<Result>((done, fail) => {
    child.on("error", fail).on("close", (code) => done({ code, ...seen }));
  });
  return {
    child,
    /** What it has printed so far. */
    seen,
    exited,
    /** Waits for output on either stream. Fails if the process ends first. */
    waitFor(pattern: RegExp) {
      return new Promise<RegExpExecArray>((done, fail) => {
        const look = () => {
          const match = pattern.exec(seen.stdout) ?? pattern.exec(seen.stderr);
          if (match) done(match);
        };
        watchers.add(look);
        look();
        exited.then(() => fail(new Error(`It ended without ${pattern}:\n${seen.stdout}${seen.stderr}`)), fail);
      });
    },
    stop: (signal?: NodeJS.Signals) => stop(child, exited, signal),
  };
}

function succeeded(result: Result, what: string) {
  if (result.code !== 0) throw new Error(`${what} exited ${result.code}:\n${result.stdout}${result.stderr}`);
  return result.stdout;
}

/** A home, a git identity and an environment of a test's own. It and its processes end with the test. */
export function createSandbox({ email = ADA } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "zz-test-")));
  const home = join(root, "zz-home");
  const env = {
    PATH: process.env.PATH,
    TMPDIR: process.env.TMPDIR,
    HOME: join(root, "home"),
    ZZ_HOME: home,
    LANG: "C.UTF-8",
    // Most tests' agents and checks report through files beside the home. Those of confinement set this to undefined.
    ZZ_SANDBOX: "off",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_TERMINAL_PROMPT: "0",
    GIT_CEILING_DIRECTORIES: dirname(root),
    ...BUCKET_ENV,
  };
  const processes: { stop(): Promise<Result> }[] = [];
  onTestFinished(async () => {
    await Promise.all(processes.map((running) => running.stop()));
    removeFolder(root);
  });

  const path = (...parts: string[]) => resolve(root, ...parts);

  function write(files: Record<string, string | Buffer>, folder = ".") {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(path(folder, name)), { recursive: true });
      writeFileSync(path(folder, name), content);
    }
  }

  function environmentOf(options: RunOptions) {
    const whole = { ...env, ...options.env };
    if (whole.ZZ_SANDBOX === undefined && root.startsWith(`${MEMORY}/`) && process.env.ZZ_TEST_DISK)
      throw new Error("A test that lets zz confine commands must call useDisk() before it makes its folders.");
    return whole;
  }

  function spawnIn(command: string, args: string[], options: RunOptions = {}) {
    const running = launch(command, args, path(options.cwd ?? "."), environmentOf(options), options.input);
    processes.push(running);
    return running;
  }

  const run = (command: string, args: string[], options?: RunOptions) => spawnIn(command, args, options).exited;
  /** Starts zz in a process of its own. */
  const start = (args: string[], options?: RunOptions) => spawnIn(process.execPath, [ZZ, ...args], options);

  /** Runs zz to its end, whatever its exit code. Use `start` where the test is about the process itself. */
  function zz(args: string[], options: RunOptions = {}) {
    const setsUpNode = Object.keys(options.env ?? {}).some((name) => name.startsWith("NODE_"));
    if (options.input !== undefined || setsUpNode || args.includes("serve") || !canRunWarm())
      return start(args, options).exited;
    const running = runWarm([process.execPath, ZZ, ...args], path(options.cwd ?? "."), environmentOf(options));
    processes.push({ stop: () => stop(running, running.exited) });
    return running.exited;
  }

  /** Runs zz, which must succeed, and gives its standard output. */
  const ok = async (args: string[], options?: RunOptions) => succeeded(await zz(args, options), `zz ${args.join(" ")}`);
  const json = async (args: string[], options?: RunOptions) => JSON.parse(await ok(["--json", ...args], options));
  /** Runs git, which must succeed, and gives its output without the last newline. */
  const git = async (args: string[], options?: RunOptions) =>
    succeeded(await run("git", args, options), `git ${args.join(" ")}`).replace(/\n$/, "");

  async function commit(cwd: string, files: Record<string, string | Buffer>, message = "Change some files") {
    write(files, cwd);
    await git(["add", "--all"], { cwd });
    await git(["commit", "--quiet", "--message", message], { cwd });
    return git(["rev-parse", "HEAD"], { cwd });
  }

  /** Makes a git checkout with one commit, and gives its path. */
  async function checkout(name = "hello", files: Record<string, string | Buffer> = { "README.md": "# Hello\n" }) {
    await git(["init", "--quiet", name]);
    await commit(name, files, "Start");
    return path(name);
  }

  /** Starts `zz serve` on this sandbox's home. Pass `env` to a command to point it at the server, as its admin. */
  async function serve(args: string[] = [], options?: RunOptions) {
    const server = start(["serve", "--port", "0", "--json", ...args], options);
    const { url, admin } = JSON.parse((await server.waitFor(/^\{"url".*\n/m))[0]);
    const token: string = admin.token;
    return {
      ...server,
      url,
      admin,
      token,
      env: { ZZ_URL: url, ZZ_TOKEN: token },
      client: createClient({ url, token }),
    };
  }

  // Git would start a process after every commit and fetch, only to find that no maintenance is due.
  write(
    {
      ".gitconfig": `[user]\nname = Ada\nemail = ${email}\n[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n`,
    },
    "home",
  );
  return { root, home, env, path, write, spawn: spawnIn, run, start, zz, ok, json, git, commit, checkout, serve };
}

export type Sandbox = ReturnType<typeof createSandbox>;
