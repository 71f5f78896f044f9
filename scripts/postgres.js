// Runs a command beside a throwaway PostgreSQL on loopback, whose URL is in ZZ_TEST_DATABASE_URL:
//   node scripts/postgres.js npm test
//   node scripts/postgres.js --durable npm run bench
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fail, freePort, runWith } from "./beside.js";

const DEBIAN = "/usr/lib/postgresql";

function findPrograms() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...versions.map((version) => join(DEBIAN, version, "bin")), ...process.env.PATH.split(":")];
  return folders.find((folder) => existsSync(join(folder, "initdb")));
}

const isDurable = process.argv[2] === "--durable";
const [command, ...args] = process.argv.slice(isDurable ? 3 : 2);
if (!command) fail("Usage: node scripts/postgres.js [--durable] COMMAND…");
const programs = findPrograms() ?? fail("PostgreSQL is not installed. On Debian: apt-get install postgresql");

// PostgreSQL refuses to run as root.
const idOf = (flag) => Number(execFileSync("id", [flag, "postgres"]));
const owner = process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
const folder = mkdtempSync(join(tmpdir(), "zz-postgres-"));
const [data, log, passwordFile] = ["data", "log", "password"].map((name) => join(folder, name));
const run = (program, ...rest) =>
  execFileSync(join(programs, program), ["-D", data, ...rest], { ...owner, cwd: folder, stdio: "pipe" });

process.on("exit", () => {
  if (existsSync(join(data, "postmaster.pid"))) run("pg_ctl", "stop", "--mode=immediate");
  rmSync(folder, { recursive: true, force: true });
});

const password = randomUUID();
writeFileSync(passwordFile, password);
if (owner) for (const path of [folder, passwordFile]) chownSync(path, owner.uid, owner.gid);
const port = await freePort();
// Tests kill processes but never the machine, so only a benchmark needs anything to reach the disk.
const settings = `-c listen_addresses=127.0.0.1 -c port=${port} -c unix_socket_directories= -c max_connections=300 -c fsync=${isDurable ? "on" : "off"}`;
try {
  run("initdb", "--username=zz", `--pwfile=${passwordFile}`, "--auth=scram-sha-256", "-E", "UTF8", "--no-locale", "-N");
  run("pg_ctl", "start", "--wait", "--log", log, "-o", settings);
} catch (error) {
  fail(`PostgreSQL did not start.\n${error.message}\n${existsSync(log) ? readFileSync(log, "utf8") : ""}`);
}

const url = `postgres://zz:${password}@127.0.0.1:${port}/postgres`;
runWith({ ZZ_TEST_DATABASE_URL: url }, command, args);
