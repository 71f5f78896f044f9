import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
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

/**
 * Starts the Worker under workerd, and the git service, on a sandbox's folder. They end with the test. It gives what
 * `startForge` does, as far as a client could have it.
 */
export async function startOnCloudflare(
  sandbox: Sandbox,
  faults: unknown[],
  { limits, skewMs = 0, env = {}, port = 0 } = {},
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
      ZZ_RATE_LIMIT: "0",
      ZZ_LOG_LEVEL: "error",
      ...variablesFor(limits),
      ...env,
    },
    onOutput: (output) => watchLog(output, faults),
  });
  let stopping: Promise<void> | undefined;
  const stop = () => (stopping ??= host.close());
  onTestFinished(stop);
  const [service] = await Promise.all([host.startService(), host.startWorker()]);

  /** Calls one of the test Worker's own routes. */
  const inside = async (path, body?) => (await fetch(`${host.url}/test/${path}`, { method: "POST", body })).json();
  const setSkew = (ms) => inside(`skew/${ms}`);
  if (skewMs) await setSkew(skewMs);
  return {
    forge: { ensureAdmin: host.operator.ensureAdmin },
    url: host.url,
    stop,
    host,
    service,
    inside,
    setSkew,
    isStopped: () => Boolean(stopping),
  };
}
