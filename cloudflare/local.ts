import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import type { Miniflare } from "miniflare";
import { callsTo } from "../src/adapters/calls.ts";
import { workerAt } from "../src/hosts/git-service/worker-link.ts";
import { INTERNAL, keyFor, type OperatorCalls } from "../src/hosts/internal.ts";
import { Edge } from "./edge.ts";
import { startWorkerd } from "./workerd.ts";

export interface LocalOptions {
  /** The root of zz's checkout. */
  root: string;
  /** The bundled Worker. */
  script: string;
  /** Everything is kept below it. */
  folder: string;
  host: string;
  /** 0 picks a free one. */
  port: number;
  /** The environment of the git service. The Worker gets those of its variables whose names start with `ZZ_`. */
  env: NodeJS.ProcessEnv;
  /** Gets each log. */
  onOutput(output: Readable): void;
}

/** The whole host on this machine. Either part may be started again after it has died. */
export interface LocalHost {
  url: string;
  serviceUrl: string;
  secret: string;
  operator: OperatorCalls;
  startWorker(): Promise<void>;
  startService(): Promise<ChildProcess>;
  close(): Promise<void>;
}

function secretIn(folder: string): string {
  const file = join(folder, "secret");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!existsSync(file)) writeFileSync(file, randomBytes(32).toString("hex"), { mode: 0o600 });
  return readFileSync(file, "utf8");
}

export function operatorAt(url: string, secret: string): OperatorCalls {
  return callsTo(workerAt(url + INTERNAL.operatorCalls, keyFor("operator", secret)));
}

export async function prepareLocalHost({
  root,
  script,
  folder,
  host,
  env,
  onOutput,
  port,
}: LocalOptions): Promise<LocalHost> {
  const secret = secretIn(folder);
  const [edge, serviceEdge] = [new Edge(), new Edge()];
  const [url, serviceUrl] = [await edge.listen(host, port), await serviceEdge.listen("127.0.0.1", 0)];
  let [worker, service]: [Miniflare?, ChildProcess?] = [];
  const own = Object.entries(env).flatMap(([name, value]) =>
    /^ZZ_(?!TOKEN$)/.test(name) && value ? [[name, value]] : [],
  );
  return {
    url,
    serviceUrl,
    secret,
    operator: operatorAt(url, secret),
    async startWorker() {
      edge.target = undefined;
      await worker?.dispose().catch(() => {});
      worker = await startWorkerd({
        project: join(root, "cloudflare"),
        script,
        state: join(folder, "state"),
        service: new URL(serviceUrl).host,
        variables: { ZZ_PUBLIC_URL: url, ...Object.fromEntries(own), ZZ_SECRET: secret },
        onOutput,
      });
      edge.target = Number((await worker.unsafeGetDirectURL()).port);
    },
    async startService() {
      const variables = {
        ZZ_HOME: join(folder, "git-service"),
        ZZ_PUBLIC_URL: url,
        ZZ_SERVICE_KEY: keyFor("git service", secret),
      };
      const args = [join(root, "dist/zz.js"), "git-service", "--json", "--port", "0"];
      const child = spawn(process.execPath, args, { env: { ...env, ...variables }, stdio: ["ignore", "pipe", "pipe"] });
      service = child;
      onOutput(child.stderr);
      const [first] = await Promise.race([once(child.stdout, "data"), once(child, "exit")]);
      if (!String(first).startsWith('{"url"')) throw new Error(`The git service did not start: ${first}`);
      serviceEdge.target = Number(new URL(JSON.parse(first).url).port);
      child.once("exit", () => (serviceEdge.target = undefined));
      return child;
    },
    async close() {
      await worker?.dispose();
      edge.close();
      serviceEdge.close();
      if (service?.kill()) await once(service, "exit");
    },
  };
}
