import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { pktLine } from "../../src/adapters/git/pkt-line.ts";
import { createLog } from "../../src/hosts/node/log.ts";
import { ADA } from "../support/cli.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";
import { dirOf, gitIn } from "./support.ts";

/** A request that the server has begun, and whose body is still to come. */
async function halfSent({ url, ada }) {
  const headers = { authorization: `Bearer ${ada.token}`, expect: "100-continue" };
  const sent = request(`${url}/api/v1/ask_post`, { method: "POST", headers });
  await once(sent, "continue");
  return sent;
}

test("a stop finishes a request and a landing in flight, and answers new requests with 503", async () => {
  const world = await createWorld();
  const { ada, sandbox } = world;
  const change = await ada.submit({ a: "a\n" });
  const [held, go] = [sandbox.path("held"), sandbox.path("go")];
  const hook = `#!/bin/sh\ntouch ${held}\nfor i in $(seq 300); do [ -e ${go} ] || sleep 0.1; done\n`;
  writeFileSync(join(dirOf(world), "hooks/reference-transaction"), hook, { mode: 0o755 });
  await ada.approve(change);
  await eventually(async () => (await sandbox.run("test", ["-e", held])).code).toBe(0);
  const sent = await halfSent(world);

  const stopped = world.stop();
  await refused(ada.call("whoami"), 503, "shutting_down");
  expect((await fetch(`${world.url}/healthz`)).status).toBe(503);
  sent.end(JSON.stringify({ repo: REPO, kind: "work", payload: { description: "Just in time" } }));
  expect((await once(sent, "response"))[0].resume().statusCode).toBe(200);
  writeFileSync(go, "");
  await stopped;
  expect(await gitIn(world, "show", "main:a")).toBe("a");
  expect((await sandbox.json(["doctor"])).findings).toEqual([]);
});

test("a stop cuts off a request that never ends", async () => {
  const world = await createWorld({ files: null, server: { graceMs: 50 } });
  const cut = once(await halfSent(world), "error");
  await world.stop();
  expect((await cut)[0].code).toBe("ECONNRESET");
});

test("a push to a path or a shard meets the limit, and so does a push's list of refs", async () => {
  const world = await createWorld({ limits: { push_bytes: 100_000, body_bytes: 10_000 } });
  const { ada, sandbox, seed } = world;
  const { slug } = await ada.shard();
  await sandbox.commit(seed, { large: randomBytes(2_000_000) });
  for (const to of [dirOf(world), dirOf(world, slug.replace("[", "__").replace("]", "")), ada.gitUrl(slug)])
    expect((await sandbox.run("git", ["push", to, "main"], { cwd: seed })).stderr).toMatch(/exceeds maximum allowed/);
  const response = await fetch(`${world.url}/${REPO}.git/git-receive-pack`, {
    method: "POST",
    headers: { authorization: `Bearer ${ada.token}` },
    body: `${pktLine(`${"0".repeat(40)} ${await world.head()} refs/heads/many`)}`.repeat(200),
  });
  expect([response.status, await response.text()]).toEqual([413, expect.stringContaining("body_bytes")]);
});

test("the log has writes, refusals, landings and a mirror's failures, and no secret; the metrics name no repo", async () => {
  const to = new PassThrough();
  let text = "";
  to.on("data", (piece) => (text += piece));
  const log = createLog({ to });
  const world = await createWorld({ server: { log } });
  const { ada, url, sandbox } = world;
  const bob = await world.account("bob");
  const change = await ada.submit({ a: "a\n" });
  await world.land(change);
  await refused(bob.call("repo_get"), 404, "repo_not_found");
  await ada.call("repo_get", { repo: bob.token }).catch(() => {});
  await fetch(`${url}/api/v1/${ada.token}?token=${ada.token}`, { method: "POST" });
  await fetch(`${url}/x/${ada.token}/info/refs?service=git-upload-pack`, {
    headers: { authorization: "Bearer hunter2" },
  });
  log.error({ err: Object.assign(new Error(`postgres://zz:hunter2@db ${ada.token}`), { detail: "hunter2" }) }, "fault");
  await ada.call("mirror_set", { url: sandbox.path("nowhere.git") });
  await eventually(() => text).toContain("mirror failed");

  const lines = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  for (const line of [
    { operation: "changeset_submit", agent: ADA, repo: REPO, status: 200, ms: expect.any(Number) },
    { operation: "git_push", agent: ADA, repo: REPO, status: 200 },
    { operation: "repo_get", agent: bob.username, status: 404, code: "repo_not_found" },
    { msg: "landed", repo: REPO, changesets: [change.id] },
  ])
    expect(lines).toContainEqual(expect.objectContaining(line));
  expect(lines).not.toContainEqual(expect.objectContaining({ operation: "repo_get", status: 200 }));
  for (const secret of [ada.token, bob.token, "hunter2"]) expect(text).not.toContain(secret);

  const metrics = await (await fetch(`${url}/metrics`)).text();
  for (const part of ['{operation="changeset_submit",status="200"} 1', "zz_landings_total 1", "zz_queue_depth 0"])
    expect(metrics).toContain(part);
  expect(metrics).not.toMatch(/hello|example\.com|zz_[0-9a-f]{16}/);
});
