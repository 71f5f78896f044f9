import type { Client } from "../src/client/client.ts";
import { CLIENTS } from "./hosted-repo.ts";
import { leanClient } from "./lean-client.ts";
import { inParallel } from "./scenario.ts";
import type { Server } from "./server.ts";

export const AGENTS = Number(process.env.ZZ_BENCH_AGENTS ?? 10_000);

/** Managed agents of the client's account, each with a token and an open connection of its own. */
export async function connectAgents(
  server: Pick<Server, "url" | "client">,
  count: number,
): Promise<{ name: string; client: Client }[]> {
  const agents: { name: string; client: Client }[] = [];
  await inParallel([...Array(count).keys()], CLIENTS, async (number) => {
    const { username, token } = await server.client.call("agent_create", { name: `agent-${number}` });
    agents.push({ name: username, client: leanClient(server.url, token) });
  });
  // They connect a few at a time, since the kernel queues only some thousands of new connections.
  await inParallel(agents, CLIENTS, ({ client }) => client.call("whoami", {}));
  return agents;
}
