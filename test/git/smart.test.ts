import { execFile, execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { PassThrough, pipeline, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { createGunzip } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { pktLine } from "../../src/adapters/git/pkt-line.ts";
import { answerProcReceive } from "../../src/adapters/git/proc-receive.ts";
import { RELAY_HOOK_LINE, serveGit } from "../../src/adapters/git/smart.ts";
import { forbidden } from "../../src/protocol/refusal.ts";
import { processesIn } from "../support/processes.ts";
import { git, newRepository, STOCK_ENV, storeCommit } from "./fixtures.ts";

const MAIN = "refs/heads/main";
const ZERO = "0".repeat(40);
const MIB = 1024 * 1024;

function client(cwd, args) {
  return new Promise((resolve) => {
    execFile("git", args, { cwd, env: STOCK_ENV }, (error, _, stderr) => resolve({ ok: !error, stderr }));
  });
}

async function servedRepository() {
  const made = await newRepository({ hook: `#!/bin/sh\n${RELAY_HOOK_LINE}\nexit 1\n` });
  const first = await storeCommit(made.repo, null, { a: "1" });
  const base = await storeCommit(made.repo, first, { a: "2" }, MAIN);
  const served = { ...made, base, calls: [], work: join(made.home, "work"), refuse: () => new Map() };
  const decide = async (updates, options) => {
    served.calls.push({ updates, ...options });
    const refused = await served.refuse();
    await made.repo.moveRefs(updates.filter(({ ref }) => !refused.has(ref)));
    return refused;
  };
  const server = createServer((request, response) => {
    const service = /git-(\w+-pack)$/.exec(request.url)[1];
    const advertise = request.method === "GET";
    const body = request.headers["content-encoding"] ? request.pipe(createGunzip()) : request;
    const protocol = request.headers["git-protocol"];
    response.setHeader("content-type", `application/x-git-${service}-${advertise ? "advertisement" : "result"}`);
    const output = serveGit({ dir: made.dir, service, advertise, protocol, body, maxPushBytes: 4 * MIB, decide });
    pipeline(output, response, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  served.url = `http://127.0.0.1:${server.address().port}/`;
  expect(await client(made.home, ["clone", served.url, served.work])).toMatchObject({ ok: true });
  return served;
}

function commitFile(work, content) {
  writeFileSync(join(work, "file"), content);
  git(work, ["add", "."]);
  git(work, ["commit", "--quiet", "-m", "Change"]);
  return git(work, ["rev-parse", "HEAD"]);
}

test("full, shallow and partial clones work in both protocol versions", async () => {
  const { home, url } = await servedRepository();
  for (const version of [0, 2]) {
    for (const option of ["--no-tags", "--depth=1", "--filter=blob:none"]) {
      const into = join(home, `clone${version}${option}`);
      const { ok, stderr } = await client(home, [
        "-c",
        `protocol.version=${version}`,
        "clone",
        "--quiet",
        option,
        url,
        into,
      ]);
      expect({ ok, stderr }).toEqual({ ok: true, stderr: "" });
      expect(readFileSync(join(into, "a"), "utf8")).toBe("2");
    }
  }
});

test("a large push is decided in this process, ref by ref", async () => {
  const served = await servedRepository();
  const { repo, work, base, calls } = served;
  const head = commitFile(work, randomBytes(2 * MIB));
  served.refuse = () => new Map([["refs/heads/größe", "Not this\none."]]);

  const { stderr } = await client(work, ["push", "origin", "main", "main:größe", "main:refs/zz/changesets/x"]);
  expect(stderr).toMatch(/größe \(Not this one\.\)/);
  expect(stderr).toMatch(/refs\/zz\/changesets\/x \(deny updating a hidden ref\)/);
  const updates = [
    { ref: MAIN, from: base, to: head },
    { ref: "refs/heads/größe", from: null, to: head },
  ];
  expect(calls).toEqual([{ updates, atomic: false }]);
  expect(await repo.listRefs("refs/")).toEqual(new Map([[MAIN, head]]));
});

test("a thrown Refusal refuses every ref, and other errors keep their words to themselves", async () => {
  const served = await servedRepository();
  served.refuse = () => Promise.reject(forbidden("stopped", "You are stopped.", "Ask an owner."));
  const { stderr } = await client(served.work, ["push", "--atomic", "origin", ":main", "main:side"]);
  expect(stderr.match(/\(You are stopped\. Ask an owner\.\)/g)).toHaveLength(2);
  expect(served.calls).toMatchObject([{ atomic: true, updates: [{ ref: MAIN, to: null }, { from: null }] }]);

  served.refuse = () => Promise.reject(new Error("secret"));
  expect((await client(served.work, ["push", "origin", "main:side"])).stderr).toMatch(/\(zz failed to take this push/);
});

test("a push over the limit is told so, and is never decided", async () => {
  const { work, calls } = await servedRepository();
  commitFile(work, randomBytes(12 * MIB));
  expect(await client(work, ["push"])).toEqual({
    ok: false,
    stderr: expect.stringContaining("exceeds maximum allowed size"),
  });
  expect(calls).toEqual([]);
});

test("a request that is not git's protocol gets an error packet", async () => {
  const { dir } = await newRepository();
  const body = Readable.from(["nonsense"]);
  const response = serveGit({ dir, service: "upload-pack", advertise: false, body, maxPushBytes: MIB });
  expect(await text(response)).toMatch(/^[0-9a-f]{4}ERR .*protocol error/);
});

test.runIf(process.platform === "linux")("finished and aborted requests leave no process or descriptor", async () => {
  const { dir, repo } = await newRepository({ hook: `#!/bin/sh\n${RELAY_HOOK_LINE}\n` });
  const head = await storeCommit(repo, null, { a: "1" });
  await repo.close();
  const pack = execFileSync("git", ["pack-objects", "--stdout", "--quiet"], { cwd: dir, input: "", env: STOCK_ENV });
  const push = Buffer.concat([pktLine(`${ZERO} ${head} ${MAIN}\0report-status`), Buffer.from("0000"), pack]);
  const request = { dir, service: "receive-pack", advertise: false, maxPushBytes: MIB };
  const descriptors = () => readdirSync("/proc/self/fd").length;
  const before = descriptors();

  const finished = serveGit({ ...request, body: Readable.from([push]), decide: async () => new Map() });
  expect(await text(finished)).toContain(`ok ${MAIN}`);
  expect(processesIn(dir)).toEqual([]);

  const controller = new AbortController();
  const { signal } = controller;
  serveGit({ ...request, service: "upload-pack", body: new PassThrough(), signal });
  await new Promise((reached) => {
    serveGit({ ...request, body: Readable.from([push]), signal, decide: () => new Promise(() => reached()) });
  });
  expect(processesIn(dir)).toContain("cat");
  controller.abort();
  await expect.poll(() => processesIn(dir), { timeout: 10_000 }).toEqual([]);
  await expect.poll(descriptors, { timeout: 10_000 }).toBeLessThanOrEqual(before);
});

test("the hook's protocol is read in any pieces, and a cut-off list decides nothing", async () => {
  const whole = `${pktLine("version=1\0atomic\n")}0000${pktLine(`${ZERO} ${"a".repeat(40)} ${MAIN}`)}0000`;
  const answer = async (sent) => {
    const output = new PassThrough();
    const input = Readable.from([...sent].map((character) => Buffer.from(character)));
    await answerProcReceive(input, output, async ([{ ref }]) => new Map([[ref, "No."]]));
    return text(output.end());
  };
  expect(await answer(whole)).toBe(`000eversion=1\n0000001ang ${MAIN} No.0000`);
  expect(await answer(whole.slice(0, -4))).toBe("000eversion=1\n0000");
});
