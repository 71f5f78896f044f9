import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Client } from "../src/client/client.ts";
import { databaseOf } from "./database.ts";
import { leanClient } from "./lean-client.ts";
import { CLEAN_ENV, PERSON } from "./stock-git.ts";

export interface Server {
  /** The scenario's folder. */
  dir: string;
  url: string;
  token: string;
  pid: number;
  /** Signed in as the admin. */
  client: Client;
}

/**
 * Runs the bundled `zz serve` on the home in `dir` for as long as `work` takes. It gets this process's Node flags, so
 * that `node --cpu-prof bench/run.js` profiles it too.
 */
export function withServer<T>(
  dir: string,
  flags: string[],
  work: (server: Server) => Promise<T>,
  database = databaseOf(dir),
  env: NodeJS.ProcessEnv = {},
): Promise<T> {
  const serve = [resolve("dist/zz.js"), "serve", "--rate-limit=0", ...flags];
  return withProgram(dir, serve, { ZZ_DATABASE: database, ...env }, work);
}

/** Like `withServer`, for the Worker under workerd. */
export function withWorker<T>(dir: string, work: (server: Server) => Promise<T>): Promise<T> {
  execFileSync(process.execPath, ["scripts/install-missing.js", "cloudflare"], { stdio: "inherit" });
  return withProgram(dir, [resolve("scripts/cloudflare.js")], { ZZ_RATE_LIMIT: "0" }, work);
}

async function withProgram<T>(
  dir: string,
  command: string[],
  env: NodeJS.ProcessEnv,
  work: (server: Server) => Promise<T>,
): Promise<T> {
  const flags = ["--json", "--port=0", `--admin=${PERSON.email}`, "--new-token"];
  const child = spawn(process.execPath, [...process.execArgv, ...command, ...flags], {
    env: { ...CLEAN_ENV, HOME: dir, ZZ_HOME: join(dir, "home"), ...env },
  });
  const ended = once(child, "close");
  let log = "";
  child.stderr.on("data", (chunk: Buffer) => {
    log += chunk;
  });
  try {
    for await (const line of createInterface(child.stdout)) {
      const { url, admin } = JSON.parse(line) as { url: string; admin: { token: string } };
      return await work({
        dir,
        url,
        pid: child.pid as number,
        token: admin.token,
        client: leanClient(url, admin.token),
      });
    }
    throw new Error("The server ended without serving.");
  } catch (error) {
    console.error(log);
    throw error;
  } finally {
    child.kill();
    await ended;
  }
}
