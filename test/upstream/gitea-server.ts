import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, copyFileSync, mkdtempSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fetchGitea } from "../../scripts/toolchain.js";
import { removeFolder } from "../support/temporary.ts";

const NOBODY = 65_534;
const PASSWORD = "made-up-for-a-test";

/** Gitea comes from conda-forge. CI must not skip its tests unnoticed, so there they fail without micromamba. */
export const CAN_RUN_GITEA = Boolean(process.env.CI) || !spawnSync("micromamba", ["--version"]).error;

/** `owner` owns the repos, `bot` and `writer` may write to them, and `outsider` may only read. */
const PEOPLE = ["owner", "bot", "writer", "outsider"];

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

const settings = (folder, port) => `
RUN_USER = ${execFileSync("id", ["-un", ...(process.getuid() === 0 ? [String(NOBODY)] : [])])}
WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$32
[api]
MAX_RESPONSE_ITEMS = 3
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`;

/** Starts a real Gitea on loopback. Its pages hold three items, so that every list takes several. */
export async function startGitea() {
  // Its git hooks are programs, which a folder in memory may not allow.
  const folder = mkdtempSync(join(process.env.ZZ_TEST_DISK ?? tmpdir(), "zz-gitea-"));
  const [program, file, port] = [join(folder, "gitea"), join(folder, "app.ini"), await freePort()];
  copyFileSync(fetchGitea(), program);
  writeFileSync(file, settings(folder, port));
  // Gitea refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) for (const path of [folder, file]) chownSync(path, NOBODY, NOBODY);
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH, HOME: folder } };
  const url = `http://127.0.0.1:${port}`;

  const child = spawn(program, ["web", "--config", file], options);
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
  const exited = once(child, "exit");
  async function stop() {
    child.kill("SIGKILL");
    await exited;
    removeFolder(folder);
  }
  while (!(await fetch(`${url}/api/healthz`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null) throw new Error(`Gitea did not start:\n${log}`);
    await sleep(100);
  }

  /** Calls the API, and throws if it refuses. `line` is such as "GET /user". */
  async function request(authorization, line, body?) {
    const [method, path] = line.split(" ");
    const headers = { authorization, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok)
      throw Object.assign(new Error(`${line}: ${response.status} ${text}`), { status: response.status });
    return text ? JSON.parse(text) : undefined;
  }
  const withPassword = (name) => `Basic ${btoa(`${name}:${PASSWORD}`)}`;

  const admin = ["--admin", "--username", "root", "--password", PASSWORD, "--email", "root@example.com"];
  execFileSync(program, ["admin", "user", "create", "--config", file, ...admin], options);
  const people = {};
  for (const username of PEOPLE) {
    const account = { username, password: PASSWORD, email: `${username}@example.com`, must_change_password: false };
    await request(withPassword("root"), "POST /admin/users", account);
    const scopes = username === "bot" ? ["write:repository", "write:issue", "read:user"] : ["all"];
    const { sha1: token } = await request(withPassword(username), `POST /users/${username}/tokens`, {
      name: "t",
      scopes,
    });
    people[username] = Object.assign((line, body?) => request(`token ${token}`, line, body), { token, username });
  }
  return { url, ...people, stop };
}
