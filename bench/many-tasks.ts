import { host } from "./hosted-repo.ts";
import type { Server } from "./server.ts";
import { generateFiles } from "./workload.ts";

const BATCH = 5_000;
const DETAIL = "Say what should change and why, and how to tell that it works. ".repeat(4);

/** A repo with this many tasks, of five priorities, a tenth of them blocked. */
export async function repoWithTasks(server: Server, asks: number): Promise<string> {
  const { repo } = await host(server, `asks-${asks}`, generateFiles(10));
  for (let from = 0; from < asks; from += BATCH) {
    const tasks = Array.from({ length: Math.min(BATCH, asks - from) }, (_, at) => ({
      key: String(from + at),
      description: `Task ${from + at}\n\n${DETAIL}`,
      priority: at % 5,
      after: at % 10 === 9 ? [String(from + at - 1)] : [],
    }));
    await server.client.call("ask_import", { repo, tasks });
  }
  await server.client.call("repo_export", { repo });
  return repo;
}
