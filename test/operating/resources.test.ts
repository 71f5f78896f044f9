import { spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { pktLine } from "../../src/adapters/git/pkt-line.ts";
import { createClient } from "../../src/client/client.ts";
import { createSandbox, ZZ } from "../support/cli.ts";
import { eventually, REPO, refused } from "../support/world.ts";

const WORK = { repo: REPO, kind: "work", payload: { description: "Work" } };

/** A real `zz serve` that a shell command starts, with `REPO` pushed to it. */
async function serveUnder(sandbox, wrapper, setUp, files?) {
  const serve = [process.execPath, ZZ, "serve", "--port", "0", "--json"];
  const [command, ...args] = [...wrapper, "sh", "-c", `${setUp} && exec "$@"`, "sh", ...serve];
  const server = spawn(command, args, { env: sandbox.env, cwd: sandbox.root, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(server, "exit");
  onTestFinished(() => server.kill() && exited);
  const { url, admin } = JSON.parse(String(await once(server.stdout, "data")));
  const client = createClient({ url, token: admin.token, retries: 0 });
  await client.call("repo_create", { name: "hello" });
  const cwd = await sandbox.checkout("seed", files);
  const push = () =>
    sandbox.run("git", ["push", `${url.replace("//", `//git:${admin.token}@`)}/${REPO}`, "main"], { cwd });
  expect((await push()).code).toBe(0);
  return {
    pid: server.pid,
    url,
    token: admin.token,
    client,
    push,
    head: (await client.call("repo_get", { repo: REPO })).head,
  };
}

test("a full disk is one clear refusal and a failing /healthz, loses nothing, and passes", async ({ skip }) => {
  const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", tmpdir()]).status === 0;
  skip(!canMount, "this user can't mount a private tmpfs with `unshare -rm`");
  const sandbox = createSandbox();
  const mount = 'mkdir "$ZZ_HOME" && mount -t tmpfs -o size=8m,mode=700 none "$ZZ_HOME"';
  const { pid, url, client, push, head } = await serveUnder(sandbox, ["unshare", "-rm"], mount);
  const health = async () => (await fetch(`${url}/healthz`)).status;
  const submit = () =>
    client.call("changeset_submit", { repo: REPO, base: head, message: "Add a", files: [{ path: "a", content: "a" }] });
  const kept = await client.call("ask_post", WORK);
  expect(await health()).toBe(200);

  const filler = `/proc/${pid}/root${sandbox.home}/filler`;
  expect(() => writeFileSync(filler, Buffer.alloc(9 * 1024 * 1024))).toThrow(/ENOSPC/);
  await refused(client.call("ask_post", WORK), 503, "storage_unavailable");
  await refused(submit(), 503, "storage_unavailable");
  await sandbox.commit("seed", { b: "b\n" });
  expect((await push()).stderr).toContain("its disk is full");
  const inside = ["-t", String(pid), "-U", "-m", "--preserve-credentials", process.execPath, ZZ];
  const local = await sandbox.run("nsenter", [...inside, "--local", "repo", "ask", "More", "-R", REPO]);
  expect([local.code, local.stderr]).toEqual([1, expect.stringContaining("its disk is full")]);
  expect(await health()).toBe(503);

  rmSync(filler);
  expect(await health()).toBe(200);
  expect((await client.call("ask_list", { repo: REPO })).items.map(({ id }) => id)).toEqual([kept.id]);
  await submit();
  expect((await push()).code).toBe(0);
  expect((await client.call("home_check", { full: true })).findings).toEqual([]);
});

test.runIf(process.platform === "linux")(
  "50 clients that walk away leave no descriptor or process behind",
  async () => {
    const files = { large: randomBytes(8_000_000) };
    const { pid, url, token, head } = await serveUnder(createSandbox(), [], "ulimit -n 256", files);
    const send = (path, body, method = "POST") =>
      request(`${url}/${path}`, { method, agent: false, headers: { authorization: `Bearer ${token}` } })
        .on("error", () => {})
        .end(body);
    const waits = async () => {
      const [response] = await once(send("metrics", undefined, "GET"), "response");
      return /^zz_waits (\d+)/m.exec((await response.toArray()).join(""))[1];
    };
    const children = () => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8");
    const descriptors = () => readdirSync(`/proc/${pid}/fd`).length;
    await waits();
    await eventually(children).toBe("");
    const before = descriptors();

    const fifty = (make) => Array.from({ length: 50 }, make);
    for (let round = 0; round < 2; round++) {
      const waiting = fifty(() => send("api/v1/ask_claim_next", JSON.stringify({ repo: REPO, wait_seconds: 300 })));
      await eventually(waits).toBe("50");
      for (const each of waiting) each.destroy();
      await eventually(waits).toBe("0");
      const statuses = fifty(async () => {
        const clone = send(`${REPO}.git/git-upload-pack`, `${pktLine(`want ${head}\n`)}0000${pktLine("done\n")}`);
        const [response] = await once(clone, "response");
        response.on("error", () => {}).destroy();
        return response.statusCode;
      });
      expect(await Promise.all(statuses)).toEqual(fifty(() => 200));
    }
    await eventually(children).toBe("");
    await eventually(descriptors).toBeLessThanOrEqual(before);
  },
);
