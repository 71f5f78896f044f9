import { spawn } from "node:child_process";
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
export async function withServer<T>(
  dir: string,
  flags: string[],
  work: (server: Server) => Promise<T>,
  database = databaseOf(dir),
  env: NodeJS.ProcessEnv = {},
): Promise<T> {
  const serve = ["serve", "--json", "--port=0", "--rate-limit=0", `--admin=${PERSON.email}`, "--new-token", ...flags];
  const child = spawn(process.execPath, [...process.execArgv, resolve("dist/zz.js"), ...serve], {
    env: { ...CLEAN_ENV, HOME: dir, ZZ_HOME: join(dir, "home"), ZZ_DATABASE: database, ...env },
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
    throw new Error("zz serve ended without serving.");
  } catch (error) {
    console.error(log);
    throw error;
  } finally {
    child.kill();
    await ended;
  }
}
