import { chmodSync, readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { openForge } from "../../src/hosts/forge.ts";
import { createSandbox } from "../support/cli.ts";
import { inBucket } from "../support/database.ts";
import { createWorld, eventually, lines, REPO, refused } from "../support/world.ts";

const BRANCH = "from-zz";

/** A world mirrored to a bare repo, and a checkout in which people upstream work. It syncs only when told to. */
async function mirrored({ branch, background = false }: { branch?: string; background?: boolean } = {}) {
  const world = await createWorld({ files: { a: lines(30), b: lines(30) } });
  const { sandbox, ada, seed } = world;
  const url = sandbox.path("upstream.git");
  await sandbox.git(["clone", "--quiet", "--bare", seed, url]);
  await sandbox.git(["clone", "--quiet", url, "theirs"]);
  const bare = (...args) => sandbox.git(["--git-dir", url, ...args]);
  const git = (...args) => sandbox.git(args, { cwd: "theirs" });
  const own = (...args) => sandbox.git(["--git-dir", `${sandbox.home}/repos/${REPO}`, ...args]);
  if (!background) await world.stop();
  const forge = background ? world.forge : await localForge(sandbox);
  world.follow?.({ forge });
  const actor = await forge.localActor(ada.username);
  const call = (name, input = {}) => forge.invoke(name, { repo: REPO, ...input }, { actor });
  await call("mirror_set", { url, branch });
  const sync = () => call("mirror_sync");
  async function upstream(work, from = "main") {
    await git("fetch", "--quiet", "--prune");
    await git("checkout", "--quiet", "-B", "work", `origin/${from}`);
    await work();
    await git("push", "--quiet", "origin", `HEAD:${from}`);
    return git("rev-parse", "HEAD");
  }
  return {
    ...{ sandbox, url, bare, git, own, call, sync, upstream },
    read: async (path) => `${await own("show", `main:${path}`)}\n`,
    commit: (files, branch?) => upstream(() => sandbox.commit("theirs", files), branch),
    squash: (of = `origin/${BRANCH}`) =>
      upstream(async () => {
        await git("merge", "--squash", of);
        await git("commit", "--quiet", "-m", "Squashed");
      }),
    async land(changes) {
      const files = Object.entries(changes).map(([path, content]) =>
        content ? { path, content } : { path, delete: true },
      );
      const { review_ask } = await call("changeset_submit", {
        base: await own("rev-parse", "main"),
        message: "Ours",
        files,
      });
      await call("ask_answer", { ask: review_ask, action: "grant" });
      return (await call("queue_drain")).head;
    },
    /** Both sides have the same files, and a further sync moves nothing. */
    async expectLevel() {
      expect((await sync()).waiting).toBeNull();
      expect(await own("rev-parse", "main^{tree}")).toBe(await bare("rev-parse", "main^{tree}"));
      const refs = async () => [await own("rev-parse", "main"), await bare("for-each-ref")];
      const before = await refs();
      expect(await sync()).toMatchObject({ came_in: 0, went_out: 0, waiting: null });
      expect(await refs()).toEqual(before);
    },
    work: (script) => sandbox.ok(["work", "--local", "-R", REPO, "--once", "--agent", script]),
    async review(action = "grant") {
      const { items } = await call("changeset_list", { state: "in_review" });
      await call("ask_answer", {
        ask: items[0].review_ask,
        action,
        payload: { reason: "So", ...(action === "deny" && { follow_up: true }) },
      });
    },
  };
}

async function localForge({ home }) {
  const forge = await openForge({ home, daemon: false });
  onTestFinished(() => forge.close());
  return forge;
}

describe("straight to the default branch", () => {
  test("it fast-forwards either side, and merges when both have moved", async () => {
    const { commit, land, sync, call, bare, own, read, expectLevel } = await mirrored();
    const theirs = await commit({ c: "c\n" });
    expect(await sync()).toMatchObject({ head: theirs, came_in: 1, went_out: 0 });
    const ours = await land({ d: "d\n" });
    expect(await sync()).toMatchObject({ head: ours, came_in: 0, went_out: 1 });
    const parents = [await land({ a: lines(30, { 2: "ours" }) }), await commit({ a: lines(30, { 20: "theirs" }) })];
    const { head } = await sync();
    expect(await bare("rev-parse", "main")).toBe(head);
    expect(await own("log", "-1", "--format=%P", "main")).toBe(parents.join(" "));
    expect(await read("a")).toBe(lines(30, { 2: "ours", 20: "theirs" }));
    for (const commit of [theirs, head]) expect((await call("decision_get", { commit })).merged_via).toBe("mirror");
    await expectLevel();
  });

  test("a protected branch gets a hint, and --branch then publishes", async () => {
    const { sandbox, url, land, sync, call, bare } = await mirrored();
    sandbox.write({ "hooks/update": '#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo protected; exit 1; }\n' }, url);
    chmodSync(`${url}/hooks/update`, 0o755);
    const head = await land({ c: "c\n" });
    const { message, hint } = await refused(sync(), 409, "mirror_push_refused");
    expect([message, hint]).toEqual([expect.stringContaining("protected"), expect.stringContaining("--branch")]);
    expect((await call("mirror_get")).failure.code).toBe("mirror_push_refused");
    await call("mirror_set", { branch: BRANCH });
    expect(await sync()).toMatchObject({ waiting: { for: "pull_request" }, mirror: { failure: null } });
    expect(await bare("rev-parse", BRANCH)).toBe(head);
  });

  test("an upstream that was rewritten, is unrelated or lacks the branch is refused, and nothing moves", async () => {
    const { sandbox, commit, sync, call, bare, own } = await mirrored();
    const head = await commit({ c: "c\n" });
    await sync();
    await bare("update-ref", "refs/heads/main", "main~");
    await refused(sync(), 409, "upstream_rewritten");
    expect(await bare("rev-parse", "main")).not.toBe(head);
    const other = await sandbox.checkout("other", { z: "z\n" });
    await call("mirror_set", { url: other });
    await refused(sync(), 409, "upstream_unrelated");
    await sandbox.git(["branch", "--move", "trunk"], { cwd: other });
    await refused(sync(), 409, "upstream_branch_missing");
    expect(await own("rev-parse", "main")).toBe(head);
  });

  test("a server syncs after a landing and on its timer, and clones see none of the mirror's refs", async () => {
    const { sandbox, land, commit, call, bare, own } = await mirrored({ background: true });
    const ours = await land({ c: "c\n" });
    await eventually(() => bare("rev-parse", "main")).toBe(ours);
    const theirs = await commit({ d: "d\n" });
    await call("mirror_set", { every_seconds: 1 });
    await eventually(() => own("rev-parse", "main")).toBe(theirs);
    expect(await own("for-each-ref")).toContain("refs/zz/mirror/");
    expect(await sandbox.git(["ls-remote", `${sandbox.home}/repos/${REPO}`])).not.toContain("mirror");
  });
});

describe("through pull requests", () => {
  test("over rounds of squashes amid other commits, what zz has since changed or reverted stays so", async () => {
    const { land, sync, commit, squash, bare, read, own, expectLevel } = await mirrored({ branch: BRANCH });
    for (const round of [1, 2, 3]) {
      await land({ a: lines(30, { 2: `first ${round}` }) });
      await land({ regret: "regret\n" });
      await sync();
      await commit({ b: lines(30, { 2: `before ${round}` }) });
      await squash();
      await commit({ b: lines(30, { 2: `after ${round}` }) });
      if (round === 2) await bare("branch", "-D", BRANCH);
      await land({ a: lines(30, { 2: `second ${round}` }), regret: null });
      expect(await sync()).toMatchObject({ came_in: 3, waiting: { for: "pull_request" } });
      expect([await read("a"), await read("b")]).toEqual([
        lines(30, { 2: `second ${round}` }),
        lines(30, { 2: `after ${round}` }),
      ]);
      expect(await own("ls-tree", "--name-only", "main")).toBe("a\nb");
    }
    await squash();
    await bare("branch", "-D", BRANCH);
    await expectLevel();
    await commit({ c: "c\n" });
    await expectLevel();
    expect(await bare("branch", "--list", BRANCH)).toBe("");
  });

  test("a squash of an older tip is recognised, after zz has merged upstream and published a full revert", async () => {
    const { land, sync, commit, squash, read } = await mirrored({ branch: BRANCH });
    const older = await land({ a: lines(30, { 2: "ours" }) });
    await sync();
    await commit({ a: lines(30, { 20: "theirs" }) });
    await sync();
    await land({ a: lines(30, { 20: "theirs" }) });
    expect((await sync()).went_out).toBe(1);
    await squash(older);
    expect((await sync()).waiting).toEqual({ for: "pull_request" });
    expect(await read("a")).toBe(lines(30, { 20: "theirs" }));
  });

  test("a rebase is recognised, and what upstream then changes or reverts comes in", async () => {
    const { land, sync, commit, upstream, git, read } = await mirrored({ branch: BRANCH });
    const ours = [await land({ a: lines(30, { 2: "one" }) }), await land({ a: lines(30, { 2: "two" }), b: "ours\n" })];
    await sync();
    await commit({ c: "c\n" });
    await upstream(() => git("cherry-pick", ...ours));
    await commit({ b: lines(30) });
    await land({ a: lines(30, { 2: "three" }) });
    expect((await sync()).waiting).toEqual({ for: "pull_request" });
    expect([await read("a"), await read("b")]).toEqual([lines(30, { 2: "three" }), lines(30)]);
  });

  test.each(["seen", "unseen"])("a reviewer's push, %s by zz, comes in only with the squash", async (when) => {
    const { land, sync, commit, squash, bare, read, own, expectLevel } = await mirrored({ branch: BRANCH });
    await land({ a: lines(30, { 2: "one" }) });
    await sync();
    const fix = await commit({ fix: "fix\n" }, BRANCH);
    const head = await land({ a: lines(30, { 2: "two" }) });
    if (when === "seen") {
      await refused(sync(), 409, "mirror_branch_diverged");
      expect([await own("rev-parse", "main"), await bare("rev-parse", BRANCH)]).toEqual([head, fix]);
    }
    await squash();
    if (when === "unseen") await bare("branch", "-D", BRANCH);
    await sync();
    expect([await read("a"), await read("fix")]).toEqual([lines(30, { 2: "two" }), "fix\n"]);
    await squash();
    await expectLevel();
  });

  test("publishing goes on after upstream is merged into the branch, and the branch into upstream", async () => {
    const { land, sync, commit, upstream, git, bare, expectLevel } = await mirrored({ branch: BRANCH });
    await land({ c: "one\n" });
    await sync();
    await commit({ d: "d\n" });
    await upstream(() => git("merge", "--no-edit", "origin/main"), BRANCH);
    await land({ c: "two\n" });
    expect((await sync()).head).toBe(await bare("rev-parse", BRANCH));
    await upstream(() => git("merge", "--no-ff", "--no-edit", `origin/${BRANCH}`));
    await expectLevel();
  });
});

describe("a conflict", () => {
  async function conflicted(more = { c: "c\n" }) {
    const scene = await mirrored();
    await scene.land({ a: "ours\n" });
    await scene.commit({ a: "theirs\n", ...more });
    const { waiting } = await scene.sync();
    expect(waiting).toMatchObject({ for: "conflict", paths: ["a"] });
    return { ...scene, task: waiting.task };
  }

  test.skipIf(inBucket)(
    "is one task, which starts from upstream's changes even after a denial, and whose landing frees the mirror",
    async () => {
      const { task, sync, commit, call, work, review, read, expectLevel } = await conflicted();
      await commit({ d: "d\n" });
      expect(await sync()).toMatchObject({ went_out: 0, waiting: { task } });
      expect((await call("ask_get", { ask: task })).kind).toBe("resolve_conflict");
      await work("echo wrong > a");
      await review("deny");
      await work("grep -q '^<<<<<<<' a && grep -q theirs a && echo both > a");
      await review();
      await expectLevel();
      expect([await read("a"), await read("c"), await read("d")]).toEqual(["both\n", "c\n", "d\n"]);
      expect((await call("task_list")).items).toMatchObject([{ id: task, state: "landed" }]);
    },
  );

  test.skipIf(inBucket)("may be resolved by keeping zz's side", async () => {
    const { work, review, read, expectLevel } = await conflicted({});
    await work("echo ours > a");
    await review();
    await expectLevel();
    expect(await read("a")).toBe("ours\n");
  });

  test.skipIf(inBucket)("is not posted again once cancelled, and is dropped once merged by hand", async () => {
    const { task, sync, call, git, own, sandbox, expectLevel } = await conflicted();
    await call("ask_cancel", { ask: task });
    expect((await sync()).waiting).toMatchObject({ task, state: "closed" });
    await call("ask_retry", { ask: task });
    await git("pull", "--quiet", "--no-rebase", "--no-edit", "-Xours", `${sandbox.home}/repos/${REPO}`, "main");
    await own("fetch", "--quiet", sandbox.path("theirs"), "work:main");
    await expectLevel();
    expect((await call("task_list")).items).toMatchObject([{ id: task, state: "closed" }]);
  });
});

test("a bad address is refused without being repeated", async () => {
  const { ada } = await createWorld({ files: null });
  const addresses = ["ext::hunter2", "-hunter2:x", "hunter2", "ftp://localhost/hunter2", "http://a:hunter2@"];
  for (const url of [...addresses, "ssh://a:hunter2@localhost/x", "http://localhost/x?token=hunter2", "/hunter2\n"])
    expect((await refused(ada.call("mirror_set", { url }), 400, "bad_mirror_url")).message).not.toContain("hunter2");
  await refused(ada.call("mirror_sync"), 404, "mirror_not_found");
});

test("a password in the URL reaches the remote, and no output, log, history or repo", async () => {
  const remote = await createWorld();
  const sandbox = createSandbox();
  const server = await sandbox.serve();
  const outputs = [];
  async function zz(...args) {
    outputs.push(await sandbox.zz([...args], { env: server.env }));
    return outputs.at(-1);
  }
  await zz("repo", "create", "hello");
  const mirror = (...args) => zz("repo", "mirror", "-R", "hello", ...args);
  const password = remote.ada.token;
  expect((await mirror(`${remote.url}/${REPO}.git`)).stderr).toContain("Git could not read");
  expect((await mirror(remote.ada.gitUrl().replace(password, `${password}x`))).stderr).toContain("Git could not read");
  expect((await mirror(remote.ada.gitUrl())).stdout).toContain("Merged in 1 commit");
  const call = (name, input) => server.client.call(name, { repo: REPO, ...input });
  const change = { base: await remote.head(), message: "Add", files: [{ path: "c", content: "c\n" }] };
  await call("ask_answer", { ask: (await call("changeset_submit", change)).review_ask, action: "grant" });
  await call("queue_drain");
  await mirror("--json");
  expect(await remote.read("c")).toBe("c\n");

  const dir = `${sandbox.home}/repos/${REPO}`;
  const seen = JSON.stringify([
    ...[outputs, await call("mirror_get"), await call("history_list", { limit: 1000 })],
    await sandbox.git(["--git-dir", dir, "log", "--all", "--patch"]),
    await sandbox.run("grep", ["-r", password, dir]),
    readFileSync(`${dir}/config`, "utf8"),
    await server.stop(),
  ]);
  expect(seen).toContain(remote.url);
  for (const secret of [password, btoa(`git:${password}`)]) expect(seen).not.toContain(secret);
});

test("in local mode, the command takes a checkout's remote, watches, and stops", async () => {
  const sandbox = createSandbox();
  const cwd = await sandbox.checkout();
  await sandbox.git(["init", "--quiet", "--bare", "upstream.git"]);
  await sandbox.git(["remote", "add", "origin", "../upstream.git"], { cwd });
  await sandbox.ok(["init"], { cwd });
  expect(await sandbox.ok(["repo", "mirror", "origin"], { cwd })).toContain("Published 1 commit to main");
  const watcher = sandbox.start(["repo", "mirror", "--watch"], { cwd });
  await watcher.waitFor(/is in step/);
  const head = await sandbox.commit(cwd, { c: "c\n" });
  await sandbox.git(["push", "--quiet", "zz", "main"], { cwd });
  await watcher.waitFor(/Published 1 commit/);
  expect((await watcher.stop("SIGINT")).code).toBe(0);
  expect(await sandbox.git(["--git-dir", "upstream.git", "rev-parse", "main"])).toBe(head);
  await sandbox.ok(["repo", "mirror", "--stop"], { cwd });
  expect((await sandbox.zz(["repo", "mirror"], { cwd })).stderr).toContain("has no mirror");
});
