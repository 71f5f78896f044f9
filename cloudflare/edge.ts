import { connect, createServer, type Socket } from "node:net";
import { listen } from "../src/hosts/node/node-server.ts";

/**
 * Stands where Cloudflare's network would, and gives a process an address that outlives it. By itself workerd doesn't notice
 * a client that has hung up while it waits for a reply, and would hand it the next task. It does notice a reset, so this
 * turns the one into the other.
 */
export class Edge {
  /** Where the process listens now, on this machine. */
  target: number | undefined;
  readonly #clients = new Set<Socket>();
  readonly #server = createServer({ noDelay: true }, (client) => this.#join(client));

  /** Returns a URL at which this machine can reach it. */
  listen(host: string, port: number): Promise<string> {
    return listen(this.#server, host, port);
  }

  close(): void {
    this.#server.close();
    for (const client of this.#clients) client.destroy();
  }

  #join(client: Socket): void {
    client.on("error", () => {});
    if (!this.target) return void client.destroy();
    const server = connect({ host: "127.0.0.1", port: this.target, noDelay: true });
    this.#clients.add(client);
    client.on("close", () => {
      this.#clients.delete(client);
      if (server.connecting) server.destroy();
      else if (!server.destroyed) server.resetAndDestroy();
    });
    server.on("error", () => client.destroy());
    client.pipe(server, { end: false }).pipe(client);
  }
}
