import { once } from "node:events";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { createWorld, REPO } from "../support/world.ts";

/** A world that can also look into its repo's object, and into D1 and R2. */
export async function createWorkerWorld(options?) {
  const world = await createWorld(options);
  const d1 = (statement) => world.inside("d1", statement);
  const [{ id }] = await d1("SELECT id FROM repos");

  /** Opens a WebSocket, and collects its messages. */
  async function connect({ token }, path) {
    const socket = new WebSocket(`${world.url.replace("http", "ws")}/api/v1/${path}`, {
      headers: { authorization: `Bearer ${token}` },
    });
    const messages = [];
    socket.on("message", (message) => messages.push(JSON.parse(message)));
    onTestFinished(() => socket.terminate());
    await once(socket, "open");
    return { socket, messages, closed: new Promise((resolve) => socket.on("close", resolve)) };
  }

  return {
    ...world,
    id,
    d1,
    connect,
    waitOverSocket: (who, operation = "ask_claim_next", input = {}) =>
      connect(
        who,
        `wait/${operation}?${new URLSearchParams({ input: JSON.stringify({ repo: REPO, wait_seconds: 200, ...input }) })}`,
      ),
    sql: (statement) => world.inside(`sql/${id}`, statement),
    evict: () => world.inside(`evict/${id}`),
    keys: async (prefix) => (await world.inside("keys")).filter((key) => key.startsWith(prefix)),
  };
}
