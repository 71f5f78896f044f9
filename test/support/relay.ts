import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A loopback relay in front of a database or a store, which can fail as a network does. */
export async function startRelay(address: string) {
  const target = new URL(address);
  const sockets = new Set();
  let mode: "up" | "down" | "silent" = "up";
  let loseCommitAfter: string | undefined;

  const server = createServer({ noDelay: true }, (near) => {
    if (mode === "down") return near.destroy();
    const far = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    let [marked, doomed] = [false, false];
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on("error", () => {});
      socket.on("close", () => {
        sockets.delete(socket);
        near.destroy();
        far.end();
      });
    }
    near.on("data", (bytes) => {
      if (loseCommitAfter && bytes.includes(loseCommitAfter)) marked = true;
      if (marked && bytes.includes("COMMIT\0")) [doomed, loseCommitAfter] = [true, undefined];
      if (mode !== "silent") far.write(bytes);
    });
    far.on("data", (bytes) => (doomed ? near.destroy() : mode === "silent" || near.write(bytes)));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  function set(next: typeof mode) {
    mode = next;
    if (next !== "silent") for (const socket of sockets) socket.destroy();
  }
  return {
    url: Object.assign(new URL(address), { host: `127.0.0.1:${server.address().port}` }).href,
    /** `silent` keeps connections open and drops their bytes. The others end them. */
    set,
    close() {
      set("down");
      server.close();
    },
    /** Lets the next transaction that sends this text commit, and drops the answer. */
    loseCommit(text: string) {
      loseCommitAfter = text;
    },
  };
}
