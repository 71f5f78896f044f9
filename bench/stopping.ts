import assert from "node:assert/strict";
import { AGENTS, connectAgents } from "./agents.ts";
import { leanClient } from "./lean-client.ts";
import type { Result } from "./scenario.ts";
import type { Server } from "./server.ts";
import { startProbe } from "./stall-probe.ts";
import { cpuSeconds } from "./usage.ts";

const FLEET = "fleet@example.com";
const MAX_HEARING_MS = 1_000;
const MAX_HELD_MS = 100;

/** Connects the agents of an account other than the admin's, so that one STOP can end them all. */
export async function connectFleet({ url, client }: Server, repo: string): ReturnType<typeof connectAgents> {
  const { token } = await client.call("account_create", { username: FLEET });
  await client.call("role_grant", { repo, principal: FLEET, role: "contributor" });
  return connectAgents({ url, client: leanClient(url, token) }, AGENTS);
}

/** Stops the fleet, and times it from sending the STOP until the last of the waits that are still open is refused. */
export async function stopFleet(
  server: Server,
  repo: string,
  waits: Promise<unknown>[],
): Promise<Result & { heard: number }> {
  const probe = await startProbe(server, repo);
  const [startMs, cpuBefore] = [performance.now(), cpuSeconds(server.pid)];
  const stopped = server.client.call("stop", { repo, agent: FLEET, reason: "A drill" });
  const refusals = (await Promise.allSettled(waits)).filter((outcome) => outcome.status === "rejected");
  const [hearingMs, cpuMs] = [performance.now() - startMs, 1_000 * (cpuSeconds(server.pid) - cpuBefore)];
  await stopped;
  const { read, write } = await probe.stop();
  const heldMs = Math.max(read, write);
  for (const { reason } of refusals) assert.match(reason.message, /"code":"stopped"/);
  const hearing = `${hearingMs.toFixed(0)} ms (${cpuMs.toFixed(0)} ms of CPU)`;
  return {
    heard: refusals.length,
    measured: `${refusals.length} heard of the STOP in ${hearing}, and others waited at most ${heldMs.toFixed(0)} ms`,
    target: `within ${MAX_HEARING_MS} ms and ${MAX_HELD_MS} ms`,
    met: hearingMs <= MAX_HEARING_MS && heldMs <= MAX_HELD_MS,
  };
}
