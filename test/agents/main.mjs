// Installs the agent CLIs, and then runs the trial where they can reach nothing: in a network namespace that has only
// loopback, with none of the user's variables. Arguments go to vitest.
import { spawnSync } from "node:child_process";
import { CACHE, installTools } from "./tools.mjs";

const IN_NAMESPACE = `set -e
ip() { PATH="$PATH:/usr/sbin:/sbin" command ip "$@"; }
ip link set lo up
ip address add 192.0.2.1/32 dev lo
mount --bind test/agents/hosts /etc/hosts
exec node_modules/.bin/vitest run --config test/agents/vitest.config.ts "$@"`;

if (process.platform !== "linux") throw new Error("The agents trial needs Linux, for a network namespace.");
installTools();

const asRoot = process.getuid() === 0 ? [] : ["--user", "--map-root-user"];
const words = [...asRoot, "--net", "--mount", "sh", "-c", IN_NAMESPACE, "sh", ...process.argv.slice(2)];
const env = { PATH: process.env.PATH, NO_COLOR: process.env.NO_COLOR, ZZ_TEST_AGENTS: CACHE };
const { status, error } = spawnSync("unshare", words, { stdio: "inherit", env });
if (error) throw new Error(`The agents trial needs unshare, from util-linux: ${error.message}`);
process.exitCode = status ?? 1;
