// A TCP proxy that holds back what a server sends, and so adds that time to each round trip. Its arguments are the
// server's host and port, and the delay in milliseconds. It prints the port that it listens on.
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

const [host, port, delayMs] = [process.argv[2] as string, Number(process.argv[3]), Number(process.argv[4])];

/** The delay is the same for all, so the oldest is always due first. A null chunk is the end of its stream. */
const held: { dueMs: number; to: Socket; chunk: Buffer | null }[] = [];
const neverChanged = new Int32Array(new SharedArrayBuffer(4));
/** The longest that the proxy sleeps without reading, and so the most by which it can be late in seeing a chunk. */
const NAP_MS = 0.25;

/** Node's timers are exact only to a millisecond, and spinning would take a core from the server. So this naps. */
function release(): void {
  for (let next = held[0]; next && next.dueMs <= performance.now(); next = held[0]) {
    held.shift();
    if (next.chunk) next.to.write(next.chunk);
    else next.to.end();
  }
  if (!held[0]) return;
  Atomics.wait(neverChanged, 0, 0, Math.min(NAP_MS, held[0].dueMs - performance.now()));
  setImmediate(release);
}

function hold(to: Socket, chunk: Buffer | null): void {
  if (held.push({ dueMs: performance.now() + delayMs, to, chunk }) === 1) release();
}

const proxy = createServer({ noDelay: true }, (client) => {
  const server = connect({ host, port, noDelay: true });
  client.pipe(server);
  server.on("data", (chunk) => hold(client, chunk)).on("end", () => hold(client, null));
  client.on("error", () => server.destroy());
  server.on("error", () => client.destroy());
});
proxy.listen(0, "127.0.0.1", () => console.log((proxy.address() as AddressInfo).port));
