// Runs a command with another Node first on the PATH:
//   node scripts/on-node.js 24 npm test
import { execFileSync, spawnSync } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { fetchNode } from "./toolchain.js";

const [version, command, ...args] = process.argv.slice(2);
if (!command || !/^\d+(\.\d+){0,2}$/.test(version)) {
  console.error("Usage: node scripts/on-node.js VERSION COMMAND…");
  process.exit(2);
}

const env = { ...process.env, PATH: [dirname(fetchNode(version)), process.env.PATH].join(delimiter) };
console.error(`On Node ${execFileSync("node", ["--version"], { env, encoding: "utf8" }).trim()}:`);
const { status, error } = spawnSync(command, args, { env, stdio: "inherit" });
if (error) console.error(`Can't run ${command}: ${error.code}.`);
process.exitCode = status ?? 1;
