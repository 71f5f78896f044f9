import type { Catalog } from "../../adapters/bucket/catalog.ts";
import { servedCodeReader } from "../../adapters/git-service/code.ts";
import { ServedRepositories } from "../../adapters/git-service/repositories.ts";
import { openNetwork } from "../../adapters/network/network.ts";
import { secretsUnder } from "../../adapters/secrets.ts";
import type { Ports } from "../../engine/ports.ts";
import { yieldToEventLoop } from "../../engine/sleep.ts";
import { createObserver } from "../http/observer.ts";
import { keyFor } from "../internal.ts";
import { randomId } from "../random-id.ts";
import { type Env, logOf, type Settings } from "./env.ts";
import { gitService, repoObject } from "./objects.ts";

/** The ports that a repo's object and the directory's have in common. `own` is the repo, for the former. */
export function objectPorts(
  env: Env,
  settings: Settings,
  own?: { repoId: string; catalog: Catalog },
): Omit<Ports, "storage" | "alarm" | "duties"> {
  const service = gitService(env, settings);
  const code = servedCodeReader(service, own?.repoId ?? "");
  const key = async (): Promise<string> => keyFor("credentials", settings.secret);
  const log = logOf(env);
  const clock = (): number => Date.now();
  // An object gets no warning of its end.
  const closing = new AbortController().signal;
  const instance = crypto.randomUUID();
  return {
    repositories: new ServedRepositories(service, own),
    code: async () => code,
    checks: {
      machine: { name: "cloudflare", parallel: 1 },
      mayRun: async () => false,
      runsUnasked: () => false,
      run: () => Promise.reject(new Error("A Worker runs no checks.")),
    },
    network: openNetwork(closing, clock),
    otherEngineOf: (repoId) => (repoId === own?.repoId ? undefined : { run: repoObject(env, repoId).receive }),
    rest: yieldToEventLoop,
    secrets: secretsUnder({ read: key, readOrMake: key }),
    // An object has one instance at a time, so any other is dead.
    processes: { own: () => ({ space: instance, pid: 0 }), hasDied: ({ space }) => space !== instance },
    limits: settings.limits,
    isServer: true,
    closing,
    clock,
    newId: (prefix) => (prefix === "repo" && own ? own.repoId : randomId(prefix)),
    logEvent: createObserver(log).recordEvent,
    onError: (error) => log.error({ err: error }, "background work failed"),
  };
}
