import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { OWNER } from "../simulation/verbs.ts";

const ZZ = fileURLToPath(new URL("../../dist/zz.js", import.meta.url));

/** One `zz serve`, in a process group of its own, that can be killed and started again. `url` is unset while it is down. */
export function createServer(
  { home, database, env: more }: { home: string; database?: string; env?: object },
  onFault: (text: string) => void,
) {
  const args = ["serve", "--json", "--port", "0", "--rate-limit", "0", "--admin", OWNER];
  if (database) args.push("--database", database);
  let child: ReturnType<typeof spawn> | undefined;
  let exited: Promise<unknown>;

  const server = {
    url: undefined as string | undefined,
    /** Gives the admin's token, on a home's first start. */
    async start(): Promise<string | undefined> {
      const env = { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR, HOME: home, ZZ_HOME: home, ...more };
      const started = spawn(process.execPath, [ZZ, ...args], { cwd: home, env, detached: true });
      child = started;
      exited = once(started, "exit").then(() => {
        if (child === started) onFault("A server ended by itself.");
      });
      createInterface(started.stderr).on("line", (line) => /^\{"level":"(info|warn)"/.test(line) || onFault(line));
      for await (const line of createInterface(started.stdout)) {
        const { url, admin } = JSON.parse(line);
        server.url = url;
        return admin.token;
      }
      throw new Error("zz serve did not start.");
    },
    /** Freezes it and its git processes for a while, as a paused machine would be. */
    async freeze(ms: number) {
      const running = child;
      process.kill(-running.pid, "SIGSTOP");
      await sleep(ms);
      try {
        process.kill(-running.pid, "SIGCONT");
      } catch {
        // It was killed meanwhile.
      }
    },
    /** With `group`, its git processes get the signal too. */
    async kill(signal: NodeJS.Signals, { group = false } = {}) {
      const running = child;
      child = undefined;
      server.url = undefined;
      if (running?.exitCode === null && running.signalCode === null)
        process.kill(group ? -running.pid : running.pid, signal);
      await exited;
    },
  };
  return server;
}
