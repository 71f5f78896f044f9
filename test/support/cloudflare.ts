import { mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { callsTo } from "../../src/adapters/calls.ts";
import { createClient } from "../../src/client/client.ts";
import { workerAt } from "../../src/hosts/git-service/worker-link.ts";
import { INTERNAL, keyFor } from "../../src/hosts/internal.ts";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { watchLog } from "../cloudflare/log.ts";
import type { Sandbox } from "./cli.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** The global set-up builds it from test/cloudflare/test-worker.ts. */
export const TEST_WORKER = `${ROOT}test/dist/worker.js`;

const variablesFor = (limits = {}) =>
  Object.fromEntries(
    Object.entries(limits).flatMap(([name, value]) =>
      value === DEFAULT_LIMITS[name] ? [] : [[`ZZ_LIMIT_${name.toUpperCase()}`, String(value)]],
    ),
  );

const variablesOfProvider = ({ issuer, clientId, clientSecret, allowed }) => ({
  ZZ_OIDC: issuer.href,
  ZZ_OIDC_CLIENT_ID: clientId,
  ZZ_OIDC_CLIENT_SECRET: clientSecret,
  ZZ_OIDC_ALLOW: allowed.join(),
});

/** Lets tests look at a repo where a home would have it. That path leads to the git service's copy, brought up to date. */
async function linkRepos(sandbox, host, inside) {
  const service = callsTo(workerAt(`${host.serviceUrl}${INTERNAL.gitCalls}`, keyFor("git service", host.secret)));
  const caches = sandbox.path("cloudflare/git-service/cache");
  for (const { slug, folder } of await inside("d1", "SELECT slug, folder FROM repos")) {
    await service.plain(folder, null, "listRefs", ["refs/"]);
    const link = join(sandbox.home, "repos", slug);
    mkdirSync(dirname(link), { recursive: true });
    rmSync(link, { force: true });
    symlinkSync(join(caches, readdirSync(caches)[0], "repos", folder), link);
  }
}

/** The parts of a forge that tests call directly, for a forge that is in another process. An actor is its token. */
function forgeOverHttp({ url, operator }, limits) {
  const localActor = (username) => operator.ensureAdmin({ username, newToken: true });
  return {
    limits: { ...DEFAULT_LIMITS, ...limits },
    ensureAdmin: operator.ensureAdmin,
    localActor,
    authenticate: async (token) => ({ token }),
    async invoke(operation, input, { actor }) {
      const { token } = actor.token ? actor : await localActor(actor.username);
      return createClient({ url, token, retries: 0 }).call(operation, input);
    },
  };
}

/**
 * Starts the Worker under workerd, and the git service, on a sandbox's folder. They end with the test. It gives what
 * `startForge` does, as far as a client could have it.
 */
export async function startOnCloudflare(
  sandbox: Sandbox,
  faults: unknown[],
  { limits, provider, rateLimit = 0, skewMs = 0, port = 0 } = {},
) {
  const { prepareLocalHost } = await import("../../cloudflare/local.ts");
  const host = await prepareLocalHost({
    root: ROOT,
    script: TEST_WORKER,
    folder: sandbox.path("cloudflare"),
    host: "127.0.0.1",
    port,
    env: {
      ...process.env,
      ZZ_RATE_LIMIT: String(rateLimit),
      ZZ_LOG_LEVEL: "error",
      ...variablesFor(limits),
      ...(provider && variablesOfProvider(provider)),
    },
    onOutput: (output) => watchLog(output, faults),
  });
  let stopping: Promise<void> | undefined;
  const stop = () => (stopping ??= host.close());
  onTestFinished(stop);
  const [service] = await Promise.all([host.startService(), host.startWorker()]);

  /** Calls one of the test Worker's own routes. */
  const inside = async (path, body?) => (await fetch(`${host.url}/test/${path}`, { method: "POST", body })).json();
  const setSkew = (ms) => inside(`skew/${ms}`).catch((error) => stopping ?? Promise.reject(error));
  if (skewMs) await setSkew(skewMs);
  return {
    forge: forgeOverHttp(host, limits),
    url: host.url,
    stop,
    host,
    service,
    inside,
    setSkew,
    async beforeUseOf(input) {
      if (!stopping && JSON.stringify(input).includes(`${sandbox.home}/repos`)) await linkRepos(sandbox, host, inside);
    },
    isStopped: () => Boolean(stopping),
  };
}
