import { expect, onTestFinished } from "vitest";
import { createClient } from "../../src/client/client.ts";
import { openForge } from "../../src/hosts/forge.ts";
import { startServer } from "../../src/hosts/node/server.ts";
import { DEFAULT_LIMITS, type Limits } from "../../src/protocol/limits.ts";
import { ADA, type Sandbox, ZZ } from "./cli.ts";

/**
 * Starts a forge and a server in this process, on a sandbox's home. They end with the test. Failures that have no
 * caller go into `faults`.
 */
export async function startForge(sandbox: Sandbox, faults: unknown[], options = {}, serving = {}) {
  const forge = await openForge({
    home: sandbox.home,
    daemon: true,
    launcher: [process.execPath, ZZ],
    onError: (error) => faults.push(error),
    ...options,
  });
  const log = { error: ({ err }) => faults.push(err) };
  const running = await startServer({ forge, host: "127.0.0.1", port: 0, rateLimit: 0, log, ...serving });
  let stopping: Promise<void> | undefined;
  const stop = () => {
    stopping ??= running.close().then(() => forge.close());
    return stopping;
  };
  onTestFinished(stop);
  return { forge, url: running.url, stop };
}

/**
 * As `sandbox.serve`, but in this process, for a test that needs a server and is not about `zz serve`. The test fails
 * if the server meets a fault of its own.
 */
export async function serveHere(sandbox: Sandbox, limits: Partial<Limits> = {}) {
  const faults: unknown[] = [];
  onTestFinished(() => expect(faults).toEqual([]));
  const { forge, url, stop } = await startForge(sandbox, faults, { limits: { ...DEFAULT_LIMITS, ...limits } });
  const admin = await forge.ensureAdmin({ username: ADA, fallback: ADA, newToken: true });
  await forge.sessions.servedAt(url);
  const { token } = admin;
  return { url, admin, token, env: { ZZ_URL: url, ZZ_TOKEN: token }, client: createClient({ url, token }), stop };
}
