import type { OverSocket } from "../client/http-transport.ts";

const HANDSHAKE_MS = 30_000;
/** Cloudflare answers a ping without waking the repo's object. */
const PING_EVERY_MS = 30_000;

export const waitOverSocket: OverSocket = async (url, headers, signal) => {
  const { WebSocket } = await import("ws");
  signal?.throwIfAborted();
  const socket = new WebSocket(url.replace(/^http/, "ws"), { headers, handshakeTimeout: HANDSHAKE_MS });
  const end = (): void => socket.terminate();
  let gotPong = true;
  const pings = setInterval(() => {
    if (!gotPong) end();
    else if (socket.readyState === socket.OPEN) socket.ping();
    gotPong = socket.readyState !== socket.OPEN;
  }, PING_EVERY_MS);
  signal?.addEventListener("abort", end);
  try {
    const message = await new Promise<string | undefined>((resolve, reject) => {
      socket
        .on("pong", () => {
          gotPong = true;
        })
        .on("message", (text) => resolve(text.toString()))
        // Whatever the cause, the plain request that follows meets it too, and says more about it.
        .on("unexpected-response", () => resolve(undefined))
        .on("error", reject)
        .on("close", () => reject(new Error("the connection was closed")));
    });
    return message && JSON.parse(message);
  } finally {
    clearInterval(pings);
    signal?.removeEventListener("abort", end);
    end();
  }
};
