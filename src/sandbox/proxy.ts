import { once } from "node:events";
import { open } from "node:fs/promises";
import { connect, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { RequestError, Server } from "proxy-chain";
import { getProxyForUrl } from "proxy-from-env";
import { type Address, allows, isLoopback, refusedHostText } from "./hosts.ts";

const FORBIDDEN = 403;
const MAX_REFUSALS_TOLD = 20;

export interface Closable {
  close(): Promise<void>;
}

/** Starts an HTTP proxy on loopback that reaches only these addresses, through the user's own proxy if they have one. */
export async function startProxy(
  allowed: readonly Address[],
  onRefused: (text: string) => void,
): Promise<Closable & { port: number }> {
  const told = new Set<string>();
  const server = new Server({
    host: "127.0.0.1",
    port: 0,
    prepareRequestFunction({ hostname: name, port: given, isHttp }) {
      // The library gives null for a URL that has no port, though its types don't say so.
      const port = Number(given) || 80;
      if (allows(allowed, { name, port })) {
        const url = `${isHttp ? "http" : "https"}://${name}:${port}`;
        return { upstreamProxyUrl: (!isLoopback(name) && getProxyForUrl(url)) || undefined };
      }
      const text = refusedHostText({ name, port });
      if (text && !told.has(text) && told.size < MAX_REFUSALS_TOLD) {
        told.add(text);
        onRefused(text);
      }
      throw new RequestError(`zz: ${text ?? "the sandbox refused this host"}\n`, FORBIDDEN);
    },
  });
  await server.listen();
  return { port: server.port, close: () => server.close(true) };
}

/** Listens on one Unix socket for each target, named by its index, and forwards each connection to that target. */
export async function forwardSockets(folder: string, targets: readonly Address[]): Promise<Closable> {
  // A socket's path is limited to 107 bytes, so reach the folder through /proc/self/fd, which is always short.
  const handle = await open(folder);
  const callers = new Set<Socket>();
  const servers = targets.map(({ name, port }, index) =>
    createServer({ allowHalfOpen: true }, (caller) => {
      callers.add(caller.on("close", () => callers.delete(caller)));
      const target = connect({ host: name.replace(/^\[|\]$/g, ""), port, allowHalfOpen: true, noDelay: true });
      pipeline(caller, target, caller, () => {});
    }).listen(`/proc/self/fd/${handle.fd}/${index}`),
  );
  await Promise.all(servers.map((server) => server.listening || once(server, "listening")));
  return {
    async close() {
      for (const caller of callers) caller.destroy();
      await Promise.all(servers.map((server) => once(server.close(), "close")));
      await handle.close();
    },
  };
}
