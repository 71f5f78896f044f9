import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createClient } from "../../src/client/client.ts";
import { keyFor } from "../../src/hosts/internal.ts";
import { overHttp } from "../mcp/support.ts";
import { ADA, createSandbox } from "../support/cli.ts";
import { ROOT } from "../support/cloudflare.ts";
import { installLfs, largeFile, TRACK_BIN } from "../support/lfs.ts";
import { processesIn } from "../support/processes.ts";
import { eventually, REPO, refused } from "../support/world.ts";
import { createWorkerWorld } from "./support.ts";

test("`npm run cloudflare` says that it is ready as `zz serve` does, and keeps its data for the next start", async () => {
  const sandbox = createSandbox();
  async function start(...flags) {
    const host = sandbox.spawn(process.execPath, [`${ROOT}scripts/cloudflare.js`, "--json", "--port", "0", ...flags]);
    return { ...host, ready: JSON.parse((await host.waitFor(/^\{"url".*\n/m))[0]) };
  }
  const first = await start("--admin", ADA);
  expect(first.ready).toEqual({
    url: expect.stringMatching(/^http:\/\/127.0.0.1:\d+$/),
    admin: { username: ADA, token: expect.any(String) },
  });
  const { token } = first.ready.admin;
  const [cwd, env] = [await sandbox.checkout(), { ZZ_URL: first.ready.url, ZZ_TOKEN: token }];
  await sandbox.ok(["init"], { cwd, env });
  await first.stop();
  await eventually(() => processesIn(sandbox.root)).toEqual([]);

  const { url, admin } = (await start()).ready;
  expect(admin).toEqual({ username: ADA });
  expect((await createClient({ url, token }).call("file_read", { repo: REPO, path: "README.md" })).content).toBe(
    "# Hello\n",
  );
  const page = await (await fetch(`${url}/${REPO}`, { headers: { accept: "text/html" } })).text();
  const script = await fetch(new URL(/<script[^>]+src="([^"]+)"/.exec(page)[1], url));
  expect([script.status, script.headers.get("content-type")]).toEqual([200, expect.stringContaining("javascript")]);
});

test("the git service and the Worker's inner routes answer only to their own keys, and an outage loses nothing", async () => {
  const world = await createWorkerWorld();
  const { ada, host, url } = world;
  const statusOf = async (address, key) =>
    (await fetch(address, { method: "POST", headers: key ? { authorization: `Bearer ${key}` } : {} })).status;
  const [service, operator] = [keyFor("git service", host.secret), keyFor("operator", host.secret)];
  for (const key of [undefined, ada.token, host.secret, operator]) {
    for (const address of [
      `${host.serviceUrl}/internal/git`,
      `${host.serviceUrl}/${REPO}/git-upload-pack`,
      `${url}/internal/catalog`,
      `${url}/internal/bucket`,
    ])
      expect(await statusOf(address, key), address).toBe(401);
  }
  expect([
    await statusOf(`${url}/internal/operator`, service),
    await statusOf(`${url}/internal/operator`, operator),
  ]).toEqual([401, 200]);

  const base = await world.head();
  await ada.call("ladder_read", { path: "_repo" });
  await ada.call("repo_export");
  await world.evict();
  world.service.kill("SIGKILL");
  await once(world.service, "exit");
  expect((await ada.ask(await ada.post("Tasks need no git"))).state).toBe("ready");
  await refused(ada.submit({ a: "a\n" }, { base }), 503, "git_service_unavailable");
  await host.startService();
  await world.land(await ada.submit({ a: "a\n" }));
  expect(await world.read("a")).toBe("a\n");
  // The checkpoint's job may have met the outage too.
  world.faults.push(...world.faults.splice(0).filter(({ code }) => code !== "git_service_unavailable"));
});

test("an MCP session's claim is renewed between its requests, and released when it ends", async () => {
  const world = await createWorkerWorld({ files: null });
  const agent = await overHttp(world, world.ada);
  const ask = await world.ada.post("A task");
  await agent.call("ask_claim", { ask, ttl_seconds: 2 });
  const { seq } = await world.ada.call("repo_status");
  expect((await world.ada.call("history_list", { after: seq, wait_seconds: 4 })).items).toEqual([]);
  await agent.transport.terminateSession();
  await eventually(async () => (await world.ada.ask(ask)).state).toBe("ready");
});

test("a laptop's repo is restored by way of R2, with its history and its LFS objects, and the upload is deleted", async () => {
  const world = await createWorkerWorld({ files: null });
  const { ada, host, url, sandbox } = world;
  await installLfs(sandbox);
  const logo = largeFile("logo");
  const cwd = await sandbox.checkout("moved", { ...TRACK_BIN, "logo.bin": logo.bytes });
  await sandbox.ok(["init"], { cwd });
  await sandbox.ok(["repo", "ask", "A task"], { cwd });
  await sandbox.ok(["repo", "export"], { cwd });
  const repo = `${ADA}/moved`;
  const { items: history } = await sandbox.json(["api", "history_list", JSON.stringify({ repo })]);
  await sandbox.git(["clone", "--quiet", "--mirror", sandbox.path(sandbox.home, "repos", repo), "moved.git"]);
  await sandbox.git(["lfs", "fetch", "--all"], { cwd: "moved.git" });

  const env = { ZZ_SECRET: host.secret, ZZ_TOKEN: ada.token };
  const restored = await sandbox.run(
    process.execPath,
    [`${ROOT}scripts/cloudflare.js`, "restore", url, "moved.git", "--name", "there"],
    { env },
  );
  expect(restored.code, restored.stderr).toBe(0);
  const there = `${ADA}/there`;
  expect((await ada.call("history_list", { repo: there })).items.slice(0, history.length)).toEqual(history);
  expect(readFileSync(join(await ada.clone(there), "logo.bin"))).toEqual(logo.bytes);
  expect(await world.keys("uploads/")).toEqual([]);
});
