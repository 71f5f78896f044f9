// What the scripts share that run a command beside a throwaway server.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";

let child;
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, () => (child ? child.kill(signal) : process.exit(1)));
}

export function fail(message) {
  console.error(message);
  process.exit(2);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Runs the command with these variables added, and exits as it does. */
export function runWith(variables, command, args) {
  child = spawn(command, args, { stdio: "inherit", env: { ...process.env, ...variables } });
  child.on("error", (error) => fail(`Can't run ${command}: ${error.code}.`));
  child.on("exit", (code) => process.exit(code ?? 1));
}
