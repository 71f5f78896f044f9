import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/client.ts";
import { createSandbox } from "../support/cli.ts";
import { processesIn } from "../support/processes.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

/** A real server with one repo, to be killed at a chosen moment and started again. */
/** What git says when the server dies during a push. */
const CUT_OFF = /the remote end hung up unexpectedly/;

async function createScene() {
  const sandbox = createSandbox();
  let server = await sandbox.serve();
  const { token } = server;
  const dir = join(sandbox.home, "repos", REPO);
  const git = (...args) => sandbox.git(args, { cwd: dir });
  const call = (name, input = {}, { url = server.url, ...options } = {}) =>
    createClient({ url, token, retries: 0 }).call(name, { repo: REPO, ...input }, options);
  await server.client.call("repo_create", { name: "hello" });
  const checkout = await sandbox.checkout();
  const remote = () => `${server.url.replace("//", `//git:${token}@`)}/${REPO}.git`;
  const push = () => sandbox.git(["push", "--quiet", remote(), "main"], { cwd: checkout });
  await push();
  const base = await git("rev-parse", "main");

  return {
    call,
    git,
    dir,
    base,
    push,
    commit: (files) => sandbox.commit(checkout, files),
    url: () => server.url,
    kill: () => server.stop("SIGKILL"),
    died: () => server.exited,
    async restart() {
      server = await sandbox.serve();
    },
    submit: (path) => call("changeset_submit", { base, message: path, files: [{ path, content: path }] }),
    history: async () => (await call("history_list", { limit: 1_000 })).items,
    /** Git kills the server, once, when its next update of the branch reaches `phase`. */
    killInRefUpdate(phase, then = "") {
      const script = `#!/bin/sh
[ "$1" = ${phase} ] && grep -q refs/heads/main || exit 0
rm "$0"
kill -9 ${server.child.pid}
${then}
`;
      writeFileSync(join(dir, "hooks/reference-transaction"), script, { mode: 0o700 });
    },
  };
}

async function expectLandedOnce({ call, git, history, submit }, change) {
  await eventually(async () => (await call("changeset_get", { changeset: change.id })).state).toBe("merged");
  const next = await submit("next.txt");
  await call("ask_answer", { ask: next.review_ask, action: "grant" });
  await call("queue_drain", { as_coordinator: true });
  const trailers = await git("log", "--reverse", "--format=%(trailers:key=Zz-Changeset,valueonly)", "main");
  expect(trailers.split("\n").filter(Boolean)).toEqual([change.id, next.id]);
  const decided = (await history()).filter(({ decision }) => decision?.changeset === change.id);
  expect(decided.map(({ decision }) => decision.commit)).toEqual([await git("rev-parse", "main~")]);
  await git("fsck", "--strict");
}

test.each([
  { moment: "before the ref update", phase: "prepared", next: "exit 1", moved: false },
  { moment: "with git, while it holds the lock", phase: "prepared", next: "kill -9 $PPID", moved: false },
  { moment: "between the ref update and its record", phase: "committed", moved: true },
  { moment: "after the record", moved: true },
])("kill -9 $moment leaves the change landed once, with no repair by hand", async ({ phase, next, moved }) => {
  const scene = await createScene();
  const change = await scene.submit("a.txt");
  if (phase) scene.killInRefUpdate(phase, next);
  await scene.call("ask_answer", { ask: change.review_ask, action: "grant" });
  if (!phase) await scene.call("queue_drain").then(scene.kill);
  await scene.died();
  expect((await scene.git("rev-parse", "main")) !== scene.base).toBe(moved);
  await scene.restart();
  await expectLandedOnce(scene, change);
});

test("kill -9 with git, while it holds the lock for a push, lets the push be made again", async () => {
  const scene = await createScene();
  const commit = await scene.commit({ "a.txt": "a" });
  scene.killInRefUpdate("prepared", "kill -9 $PPID");
  await expect(scene.push()).rejects.toThrow(CUT_OFF);
  await scene.died();
  await scene.restart();
  await scene.push();
  expect(await scene.git("rev-parse", "main")).toBe(commit);
  expect((await scene.history()).filter(({ decision }) => decision?.commit === commit)).toHaveLength(1);
});

const onLinux = test.runIf(process.platform === "linux");

onLinux("a push's git does not outlive a server that is killed before it answers", async () => {
  const scene = await createScene();
  await scene.commit({ "a.txt": "a" });
  scene.killInRefUpdate("committed");
  await expect(scene.push()).rejects.toThrow(CUT_OFF);
  await eventually(() => processesIn(scene.dir)).toEqual([]);
});

onLinux("a mirror's git does not outlive a server that is killed while the remote is silent", async () => {
  const scene = await createScene();
  const silent = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void silent.close().closeAllConnections());
  await once(silent, "listening");
  const asked = once(silent, "request");
  const syncing = scene
    .call("mirror_set", { url: `http://127.0.0.1:${silent.address().port}/upstream.git` })
    .then(() => scene.call("mirror_sync"));
  await asked;
  expect(processesIn(scene.dir)).toContain("git");
  await Promise.all([refused(syncing, 503, "unreachable"), scene.kill()]);
  await eventually(() => processesIn(scene.dir)).toEqual([]);
});

test("a commit that two pushes bring has one Decision", async () => {
  const { forge, ada, seed, sandbox, head } = await createWorld();
  const from = await head();
  const to = await sandbox.commit(seed, { "a.txt": "a" });
  await ada.push(seed, "HEAD:refs/heads/main");
  // What a second push asks for, if it began while the first one's intent was open.
  const { decide } = await forge.openGit({ slug: REPO, actor: await forge.authenticate(ada.token), push: true });
  expect(await decide([{ ref: "refs/heads/main", from, to }], { atomic: false })).toEqual(new Map());
  expect((await ada.history()).filter(({ decision }) => decision?.commit === to)).toHaveLength(1);
});

test("when complete races deny and the server dies before a reply arrives, the repeats give one Answer", async () => {
  const { call, url, kill, restart, history } = await createScene();
  const { id: ask } = await call("ask_post", { kind: "work", payload: { description: "Raced" } });
  const withheld = [];
  const proxy = createServer((incoming) => {
    const forwarded = request(url() + incoming.url, { method: "POST", headers: incoming.headers }, async (reply) => {
      withheld.push(JSON.parse(Buffer.concat(await reply.toArray()).toString()));
      if (withheld.length === 2) await kill().then(() => proxy.closeAllConnections());
    });
    incoming.pipe(forwarded);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void proxy.close());
  await once(proxy, "listening");

  const answer = (action, url?) =>
    call("ask_answer", { ask, action, payload: { reason: "Why" } }, { idempotencyKey: action, url });
  const lossy = `http://127.0.0.1:${proxy.address().port}`;
  await Promise.all(["complete", "deny"].map((action) => refused(answer(action, lossy), 503, "unreachable")));
  await restart();

  const first = withheld.find((reply) => reply.answer);
  await refused(answer(first.answer.action === "deny" ? "complete" : "deny"), 409, "already_answered");
  expect(await answer(first.answer.action)).toEqual(first);
  expect((await history()).filter((entry) => entry.type === "ANSWER" && entry.ask === ask)).toHaveLength(1);
});

test("a complete that lands a change, cut off by kill -9, succeeds when repeated, and a deny is too late", async () => {
  const scene = await createScene();
  const { call } = scene;
  await call("policy_set", { policy: { auto_merge: { on_approval: false } } });
  const change = await scene.submit("a.txt");
  await call("ask_answer", { ask: change.review_ask, action: "grant" });
  const answer = (action) => call("ask_answer", { ask: change.submit_ask, action }, { idempotencyKey: action });
  scene.killInRefUpdate("committed");
  await refused(answer("complete"), 503, "unreachable");
  await scene.restart();
  await expectLandedOnce(scene, change);
  await refused(answer("deny"), 409, "already_answered");
  expect(await answer("complete")).toMatchObject({ id: change.submit_ask });
});
