import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { sweep, sweepDue } from "../../src/adapters/bucket/sweeping.ts";
import { createRepository, Repository } from "../../src/adapters/git/repository.ts";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { createProxy } from "../postgres/proxy.ts";
import { contentsOf } from "../support/bucket.ts";
import { tracesIn } from "../support/traces.ts";
import { eventually, REPO, refused } from "../support/world.ts";
import { createBucketWorld, storageOf } from "./support.ts";

const TRACK_BIN = { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n" };
const SECRET = "purple-gerbil-4711";
const LATER = () => performance.now() + 60_000;

const submission = (base, path, content = `${path}\n`) => ({
  base,
  message: `Add ${path}`,
  files: [{ path, content }],
});

test("a server with an empty disk has every ref, shard, note and LFS object, and takes more work", async () => {
  const world = await createBucketWorld({ files: TRACK_BIN });
  const { ada, sandbox, seed } = world;
  // The second is large enough to be uploaded in parts.
  const [photo, film] = [randomBytes(1_000), randomBytes(20 * 1024 * 1024)];
  await world.land(await ada.submit({ "photo.bin": photo, "film.bin": film }));
  const shard = await ada.shard();
  const cwd = await ada.clone(shard.slug, ["--no-checkout"]);
  const work = await sandbox.git(["commit-tree", "-p", "HEAD", "-m", "Work", "HEAD^{tree}"], { cwd });
  expect((await ada.push(cwd, `${work}:refs/heads/work`, shard.slug)).code).toBe(0);
  await sandbox.git(["tag", "-a", "-m", "One", "größe/1"], { cwd: seed });
  await ada.push(seed, "größe/1");
  await ada.call("ladder_read", { path: "_repo" });
  await world.stop();
  const before = await sandbox.git([
    "--git-dir",
    `${sandbox.home}/repos/${REPO}`,
    "for-each-ref",
    "refs/tags",
    "refs/notes",
    "refs/zz",
  ]);
  rmSync(sandbox.home, { recursive: true });

  const fresh = await world.another();
  const mirror = await fresh.ada.clone(REPO, ["--mirror"]);
  expect(await sandbox.git(["for-each-ref", "refs/tags", "refs/notes", "refs/zz"], { cwd: mirror })).toBe(before);
  expect(before).toMatch(/refs\/notes.*refs\/tags\/größe.*refs\/zz\/changesets/s);
  await sandbox.git(["fsck", "--strict"], { cwd: mirror });
  await sandbox.git(["lfs", "install", "--skip-repo"]);
  const checkout = await fresh.ada.clone();
  expect(readFileSync(join(checkout, "film.bin")).equals(film)).toBe(true);
  expect(await sandbox.git(["ls-remote", fresh.ada.gitUrl(shard.slug), "work"])).toContain(work);
  const { head } = await fresh.here("repo_get");
  await fresh.ada.approve(await fresh.here("changeset_submit", submission(head, "more")));
  expect((await fresh.ada.call("queue_drain")).head).not.toBe(head);
  expect((await fresh.ada.call("home_check", { full: true })).findings).toEqual([]);
});

test("every server gives the newest refs at once, and writes through any of them all land", async () => {
  const world = await createBucketWorld();
  const servers = [await world.another(), await world.another()];
  for (let round = 0; round < 6; round++) {
    const [writer, reader] = round % 2 ? servers : servers.toReversed();
    const change = await writer.here(
      "changeset_submit",
      submission((await writer.here("repo_get")).head, `file-${round}`),
    );
    expect((await reader.here("changeset_diff", { changeset: change.id })).diff).toContain(`+file-${round}`);
    await reader.here("ask_answer", { ask: change.review_ask, action: "grant" });
    const { head } = await writer.here("queue_drain");
    expect(await world.sandbox.git(["ls-remote", reader.ada.gitUrl(), "main"])).toContain(head);
    expect((await reader.here("file_read", { path: `file-${round}` })).commit).toBe(head);
  }
});

test("a branch moves in the transaction that records it, or not at all", async () => {
  const world = await createBucketWorld();
  const { ada, sandbox, seed, rows } = world;
  await rows(`CREATE FUNCTION refuse() RETURNS trigger AS 'BEGIN RAISE EXCEPTION USING ERRCODE = ''53100''; END' LANGUAGE plpgsql;
    CREATE TRIGGER no_intents BEFORE INSERT ON intents EXECUTE FUNCTION refuse();
    CREATE TRIGGER full_disk BEFORE INSERT ON decisions EXECUTE FUNCTION refuse()`);
  const [before, commit] = [await world.head(), await sandbox.commit(seed, { a: "a\n" })];
  expect((await ada.push(seed, "main")).code).toBe(1);
  expect(await world.head()).toBe(before);
  await rows("DROP TRIGGER full_disk ON decisions");
  expect((await ada.push(seed, "main")).code).toBe(0);
  expect([await world.head(), (await ada.call("decision_get", { commit })).commit]).toEqual([commit, commit]);
});

test("refs move exactly as git moves them on a disk", async () => {
  const world = await createBucketWorld();
  const { repositories } = world.forge;
  const dir = world.sandbox.path("stock");
  const folder = await repositories.reserve("ada@example.com/moves");
  await Promise.all([createRepository(dir, { defaultBranch: "main", hook: "" }), repositories.create(folder, "main")]);
  const [stock, kept] = [new Repository(dir), repositories.open(folder)];
  const ids = [null, "1".repeat(40)];
  for (const git of [stock, kept]) {
    const [batch, author] = [git.batch(), { name: "A", email: "a@x" }];
    const tree = await batch.editTree(null, [{ path: "a", oid: batch.blob("a"), mode: "100644" }]);
    const commit = (message) =>
      batch.commit({ tree, parents: [], message, author, committer: author, time: new Date(0) });
    ids.splice(2, 3, commit("one"), commit("two"), tree);
    await git.store(batch);
  }
  const ref = fc.constantFrom(
    ...["heads/a", "heads/a/b", "heads/a/b/c", "heads/a.b", "heads/A", "tags/é", "tags/é/x"].map(
      (name) => `refs/${name}`,
    ),
  );
  const steps = fc.sample(fc.record({ ref, to: fc.constantFrom(null, ...ids), isStale: fc.nat(4) }), {
    seed: 24,
    numRuns: 120,
  });
  const outcomes = new Set();
  for (const { ref, to, isStale } of steps) {
    const move = { ref, to, from: isStale === 0 ? ids[2] : await stock.readRef(ref) };
    if (!move.from && !to) continue;
    const [expected, got] = await Promise.all([stock, kept].map((git) => git.moveRefs([move]).catch(() => false)));
    outcomes.add(expected);
    const onDisk = repositories.onDisk(folder, () => new Repository(kept.dir).listRefs("refs/"));
    const refs = await stock.listRefs("refs/");
    expect([got, [...(await kept.listRefs("refs/"))], await onDisk], JSON.stringify(move)).toEqual([
      expected,
      [...refs],
      refs,
    ]);
  }
  expect(outcomes.size).toBe(2);
  await Promise.all([stock.close(), kept.close()]);
});

test("while the bucket is down, what needs it gets 503, and afterwards all is as it was", async () => {
  const world = await createBucketWorld();
  const { sandbox, seed } = world;
  const base = await world.head();
  await world.stop();
  const link = await createProxy(process.env.AWS_ENDPOINT_URL);
  vi.stubEnv("AWS_ENDPOINT_URL", link.url);
  const server = await world.another({ onError: () => {} });
  const { ada } = server;
  const status = async (path) => (await fetch(server.url + path)).status;

  link.set("down");
  await refused(ada.call("file_read", { path: "README.md" }), 503, "bucket_unavailable");
  expect([await status("/livez"), await status("/readyz")]).toEqual([200, 503]);
  link.set("up");
  expect([(await ada.call("repo_get")).head, await status("/readyz")]).toEqual([base, 200]);

  link.set("down");
  await refused(ada.call("changeset_submit", submission(base, "a")), 503, "bucket_unavailable");
  const pushed = await sandbox.commit(seed, { b: "b\n" });
  expect((await ada.push(seed, "main")).stderr).toContain("The bucket s3://");
  await ada.post("A task needs no bucket");
  expect([(await ada.call("repo_get")).head, (await ada.call("changeset_list")).items]).toEqual([base, []]);

  // The objects of the failed push are in this server's cache alone, and the next one must not count on that.
  link.set("up");
  expect((await ada.push(seed, "main")).code).toBe(0);
  await server.stop();
  const clone = await (await world.another()).ada.clone();
  expect(await sandbox.git(["rev-parse", "HEAD"], { cwd: clone })).toBe(pushed);
});

test("an upload that a sweep deletes while its server sleeps is never acknowledged, but sent again", async () => {
  const world = await createBucketWorld();
  await world.stop();
  const sleeper = await world.another();
  let swept: string | undefined;
  await sleeper.ada.call("repo_export");
  sleeper.hooks.after = async (method, key) => {
    if (method !== "put" || swept) return;
    swept = key;
    await sweep(storageOf(sleeper.forge), await world.folderId());
  };
  const change = await sleeper.here("changeset_submit", submission((await sleeper.here("repo_get")).head, "a"));
  expect(swept).toMatch(/\.pack$/);
  expect(await world.bucket.keys()).not.toContain(swept);
  expect((await (await world.another()).here("changeset_diff", { changeset: change.id })).diff).toContain("+a");
});

test("a pack that is deleted from the cache before it is uploaded is written again, and never taken for stored", async () => {
  const world = await createBucketWorld();
  await world.stop();
  const server = await world.another();
  await server.ada.call("repo_export");
  const { head } = await server.here("repo_get");
  const [packs, { publish }] = [join(server.dir, "objects/pack"), server.cache];
  const known = readdirSync(packs);
  const spy = vi.spyOn(server.cache, "publish").mockImplementationOnce((...args) => {
    for (const name of readdirSync(packs)) if (!known.includes(name)) rmSync(join(packs, name));
    return publish.apply(server.cache, args);
  });
  const change = await server.here("changeset_submit", submission(head, "a"));
  expect(spy.mock.calls.length).toBeGreaterThan(1);
  expect((await (await world.another()).here("changeset_diff", { changeset: change.id })).diff).toContain("+a");
});

test("packs are merged and swept beside readers and writers, and only what nothing needs goes", async () => {
  const world = await createBucketWorld();
  const { ada, bucket, rows } = world;
  const [base, id, late] = [await world.head(), await world.folderId(), await world.another()];
  const origin = storageOf(world.forge);
  const changes = [await ada.submit({ first: "first\n" })];
  const early = await world.livePacks();

  // This reader has listed the packs, and fetches none until they have all been merged and deleted.
  let open: () => void;
  const gate = new Promise<void>((resolve) => (open = resolve));
  late.hooks.before = () => gate;
  const reading = late.here("changeset_diff", { changeset: changes[0].id });
  await eventually(() => late.requests.some((request) => request.endsWith(".pack"))).toBe(true);
  for (let count = 0; count < 55; count++)
    changes.push(await ada.call("changeset_submit", submission(base, `file-${count}`)));
  await eventually(async () => (await world.livePacks()).length).toBeLessThan(20);

  await rows("UPDATE git_folders SET sweep_ms = 0");
  await sweepDue(origin, new AbortController().signal);
  expect(await bucket.keys()).toEqual(expect.arrayContaining(early));
  await sweep(origin, id, 0);
  const kept = await bucket.keys();
  expect(early.filter((key) => !kept.includes(key))).not.toEqual([]);
  open();
  expect((await reading).diff).toContain("+first");
  const mirror = await late.ada.clone(REPO, ["--mirror"]);
  await world.sandbox.git(["fsck", "--strict"], { cwd: mirror });
  expect((await world.sandbox.git(["for-each-ref", "refs/zz/changesets"], { cwd: mirror })).split("\n")).toHaveLength(
    56,
  );

  await ada.call("repo_delete");
  await sweep(origin, id);
  expect((await bucket.keys()).filter((key) => key.startsWith("git/"))).not.toEqual([]);
  await eventually(() => sweep(origin, id, 0).then(bucket.keys)).toEqual([expect.stringMatching(/^keys\//)]);
  await late.cache.tidy();
  expect(existsSync(late.dir)).toBe(false);
});

test("the cache keeps to its limit, least lately used first, and fetches again what it let go", async () => {
  const world = await createBucketWorld({ files: { big: randomBytes(400_000).toString("hex") } });
  const { slug: repo } = await world.ada.call("repo_create", { name: "other" });
  await world.ada.push(world.seed, "main", repo);
  // It runs no jobs, since one would count as a use of its repo.
  const small = await world.another({ daemon: false, limits: { ...DEFAULT_LIMITS, cache_bytes: 900_000 } });
  const [first, second] = [await small.ada.clone(), await small.ada.clone(repo)];
  await eventually(() => small.cache.tidy(LATER()).then(() => small.cache.bytes)).toBeLessThan(900_000);
  expect([existsSync(small.dir), existsSync(join(small.dir, "../other"))]).toEqual([false, true]);
  expect(readFileSync(join(await small.ada.clone(), "big"))).toEqual(readFileSync(join(first, "big")));

  rmSync(join(small.home, "cache"), { recursive: true });
  expect(readFileSync(join(await small.ada.clone(repo), "big"))).toEqual(readFileSync(join(second, "big")));
  await world.stop();
  await world.sandbox.commit(world.seed, { more: "more\n" });
  expect((await small.ada.push(world.seed, "main")).code).toBe(0);
  expect((await small.ada.call("home_check", { full: true })).findings).toEqual([]);
});

test("the doctor names a file that the bucket has lost or changed, and a cache that has it puts it back", async () => {
  const world = await createBucketWorld();
  const { ada, bucket } = world;
  await ada.call("repo_export");
  const [lost, changed] = await world.livePacks();
  await bucket.remove(lost);
  await bucket.write(changed, (await bucket.read(changed)).fill(0, 20, 24));
  const codes = async (full) => (await ada.call("repo_check", { full })).findings.map(({ code }) => code).sort();
  expect([await codes(false), await codes(true)]).toEqual([
    ["bucket_file_missing"],
    ["bucket_file_damaged", "bucket_file_missing"],
  ]);
  const cold = await world.another();
  await expect(cold.here("repo_get")).rejects.toMatchObject({ status: 503, message: /is (missing|damaged)/ });
  expect((await ada.call("repo_repair", { full: true })).findings).toEqual([]);
  expect((await cold.here("repo_get")).head).toBe(await world.head());
});

test("a purge reaches the bucket and every cache, and a server that slept through it can't bring the text back", async () => {
  const world = await createBucketWorld({ files: TRACK_BIN });
  const { ada, sandbox, storage } = world;
  const leaky = await ada.submit({ "notes.txt": `${SECRET}\n`, "data.bin": Buffer.from(`${SECRET} again`) });
  const sleeper = await world.another();
  const git = sleeper.forge.repositories.open(REPO);
  const batch = git.batch();
  const author = { name: "A", email: "a@x" };
  const { tree } = await git.readCommit((await ada.changeset(leaky)).head);
  const commit = batch.commit({
    tree,
    parents: [],
    message: "On purged files",
    author,
    committer: author,
    time: new Date(0),
  });
  const holding = async () =>
    [...(await contentsOf(storage))]
      .filter(([, content]) => content.includes(SECRET))
      .map(([key]) => key.split(".").at(-1));
  expect(await holding()).toEqual(expect.arrayContaining(["pack", "lfs"]));

  sleeper.hooks.after = async (method) => {
    if (method !== "put") return;
    sleeper.hooks.after = async () => {};
    await ada.call("purge", { text: SECRET, reason: "It leaked" });
  };
  await expect(git.store(batch, [{ ref: "refs/heads/late", to: commit }])).rejects.toThrow(
    /did not receive expected object|broken link|unable to read/,
  );
  await git.close();
  await sleeper.cache.tidy();
  expect(await tracesIn(world, SECRET)).toEqual([]);
  expect(await tracesIn({ sandbox: { home: sleeper.home } }, SECRET)).toEqual([]);
  await sandbox.git(["fsck", "--strict"], { cwd: await sleeper.ada.clone(REPO, ["--mirror"]) });
  expect((await ada.call("home_check", { full: true })).findings).toEqual([]);
});

test("a purge that is cut off is named on every server, and another finishes it", async () => {
  const world = await createBucketWorld();
  await world.ada.submit({ "notes.txt": `${SECRET}\n` });
  const [first, second] = [await world.another(), await world.another()];
  const purge = (server) => server.here("purge", { text: SECRET, reason: "It leaked" });
  first.hooks.before = async (method) => {
    if (method !== "delete") return;
    await refused(purge(second), 409, "purge_running");
    throw new Error("cut off");
  };
  await expect(purge(first)).rejects.toThrow("cut off");
  expect((await second.here("repo_check")).findings).toMatchObject([{ code: "purge_unfinished" }]);
  expect(await purge(second)).toMatchObject({ after_cut_off: true });
  await world.forge.bucket.cache.tidy();
  expect(await tracesIn(world, SECRET)).toEqual([]);
});
