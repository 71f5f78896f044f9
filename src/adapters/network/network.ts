import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { CodeHost, Network } from "../../engine/ports/code-host.ts";
import { signInFrom } from "../../protocol/upstream-sign-in.ts";

const HOSTS_KEPT = 100;

/** The libraries load on first use, since most repos have neither a host nor a webhook. */
export function openNetwork(signal: AbortSignal, clock: () => number): Network {
  const hosts = new LRUCache<string, CodeHost>({ max: HOSTS_KEPT });
  return {
    hasSignIn: () => signInFrom(process.env) !== undefined,
    async openHost(address, signIn) {
      const key = hash("sha256", JSON.stringify([address, signIn]));
      const { connectTo } = await import("./connect.ts");
      const host = hosts.get(key) ?? connectTo(address, signIn, { signal, clock });
      hosts.set(key, host);
      return host;
    },
    deliver: async (to, message) => (await import("./webhook.ts")).deliver(to, message, { signal, clock }),
  };
}
