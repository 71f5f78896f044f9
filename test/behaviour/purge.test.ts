import { writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { describe, expect, test } from "vitest";
import { Repository } from "../../src/adapters/git/repository.ts";
import { openHome } from "../../src/adapters/home/home.ts";
import { repoFolderOf } from "../../src/folders/location.ts";
import { freeSlots } from "../../src/folders/slot.ts";
import { restoreBackup } from "../../src/maintenance/backup/restore.ts";
import { takeBackup } from "../../src/maintenance/backup/take.ts";
import { ADA } from "../support/cli.ts";
import { inBucket, onPostgres, query } from "../support/database.ts";
import { largeFile, objectsIn, TRACK_BIN } from "../support/lfs.ts";
import { restoreAccepting } from "../support/restore.ts";
import { sit } from "../support/seats.ts";
import { checkGitFolders, tracesIn } from "../support/traces.ts";
import { createWorld, eventually, lines, REPO, refused } from "../support/world.ts";

const KEY = "zqxjvk7wplm4-Hushing_bzzrtq9vvnk";
/** As search would keep them, and as the two pieces of a run log have them. */
const PARTS = ["zqxjvk7wplm4", "bzzrtq9vvnk"];
const reason = "A key leaked";

const purge = ({ ada }, what: object = { text: KEY }, options = {}) => ada.call("purge", { reason, ...what }, options);
const dirOf = ({ sandbox }) => join(sandbox.home, "repos", REPO);
const gitIn = (world, ...args) => world.sandbox.git(["--git-dir", dirOf(world), ...args]);
const kindsOf = ({ found }) => found.map(({ kind }) => kind).sort();

async function expectSound(world) {
  expect((await world.ada.call("repo_check", { full: true })).findings).toEqual([]);
  await checkGitFolders(world.sandbox.home);
}

async function expectLanding(world, name = "after.txt") {
  await world.land(await world.ada.submit({ [name]: "after\n" }));
  expect(await world.read(name)).toBe("after\n");
}

/** Commits each set of files in a new shard, pushes them, and submits the last. */
async function submitFromShard({ sandbox }, who, commits: [files: object, message?: string][]) {
  const shard = await who.shard();
  const cwd = await who.clone(shard.slug);
  let head: string;
  for (const [files, message] of commits) head = await sandbox.commit(cwd, files, message);
  await sandbox.git(["push", "--quiet"], { cwd });
  const submit = () =>
    who.call("changeset_submit", {
      ask: shard.ask,
      shard: shard.slug,
      base: shard.base,
      head,
      message: "From a shard",
    });
  return { shard, cwd, head, submit };
}

async function workRootOf({ ada, sandbox }) {
  return repoFolderOf(join(sandbox.home, "work"), await ada.call("repo_get"));
}

/** Puts the key everywhere that it can go, short of the default branch. */
async function plant(world) {
  const { ada, sandbox, account, land, drain } = world;
  const bo = await account("bo", "contributor");
  await ada.call("repo_update", { description: `Uses ${KEY}` });
  const tidy = await ada.post(`${"Tidy the notes. ".repeat(5)}${KEY}, which a title cuts short`);
  await land(await bo.submit({ "notes.txt": lines(5) }, { ask: tidy }));
  const input = { kind: "work", payload: { description: `Log in with "${KEY}"`, env: { [KEY]: [KEY] } } };
  const post = () => ada.call("ask_post", input, { idempotencyKey: "posted-once" });
  const { id: task } = await post();
  const { claim } = await bo.claim(task);
  for (const text of [`$ echo ${KEY.slice(0, 14)}`, KEY.slice(14, 18), `${KEY.slice(18)}\nok\n`])
    await bo.call("ask_log_append", { ask: task, claim: claim.id, text });
  const files = { ".env": `KEY=${KEY}\n`, [`keys/${KEY}.txt`]: "named\n", "fine.txt": "fine\n" };
  const leaky = await bo.submit(files, { ask: task, message: `Add ${KEY}` });
  await ada.deny(await bo.submit({ "denied.txt": `${KEY}\n` }), { reason: `Never write ${KEY}` });

  const worked = await submitFromShard(world, bo, [[{ "a.txt": `${KEY}\n` }, `Try ${KEY}`], [{ "a.txt": "clean\n" }]]);
  const cleaned = await worked.submit();
  await bo.call("shard_create", { repo: worked.shard.slug, ask: (await bo.shard()).ask });
  await submitFromShard(world, bo, [[{ "unsubmitted.txt": `${KEY} and other work\n` }]]);

  const cwd = await ada.clone();
  await sandbox.git(["checkout", "--quiet", "-b", "side"], { cwd });
  await sandbox.commit(cwd, { "side.txt": `side ${KEY}\n` });
  await sandbox.git(["tag", "--annotate", "v1", "--message", `Signed with ${KEY}`], { cwd });
  await sandbox.git(["push", "--quiet", "origin", "side", "v1"], { cwd });
  await sandbox.git(["--git-dir", dirOf(world), "hash-object", "-w", "--stdin"], { input: `loose ${KEY}\n` });

  await ada.call("lane_create", { id: "side", name: "Side", objective: `Rotate ${KEY}`, review_gate: "end_of_lane" });
  await ada.post("Keep the Lane open", { lane: "side" });
  const part = await bo.submit({ "part.txt": `${KEY}\n` }, { ask: await ada.post("A part", { lane: "side" }) });
  await drain();
  const later = await bo.submit({ "later.txt": "later\n" }, { ask: await ada.post("A later part", { lane: "side" }) });
  await drain();

  await ada.call("insight_post", { kind: "trap", text: `The sandbox wants ${KEY}` });
  await ada.call("ladder_build");
  await ada.call("ladder_edit", { path: "README.md", summary: `Explains greetings, and ${KEY}.` });
  await (await sit(bo, "keys")).call("blocker_raise", { text: `${KEY} has expired` });
  await ada.call("vote_open", { subject: `Replace ${KEY}` });
  await ada.call("policy_set", { policy: { setup: `${KEY} --login` } });
  await ada.call("policy_set", { policy: { setup: null } });
  await ada.call("repo_export");
  sandbox.write({ "task-1/run/code/hello/.env": KEY }, await workRootOf(world));
  return { bo, task, post, leaky, cleaned, part, later, worked };
}

test("a text that is everywhere is then nowhere, and everything goes on working", async () => {
  const world = await createWorld();
  const { ada, sandbox, database, drain } = world;
  const { task, post, leaky, cleaned, part, later, worked } = await plant(world);
  const [mirror, clone] = [await ada.clone(REPO, ["--mirror"]), await ada.clone()];
  const settings = await ada.clone(REPO, ["--branch", "zz-meta"]);
  const other = world.member(ada, (await world.start()).url);
  const { head: leakyHead } = await other.changeset(leaky);
  const readLeak = () => other.call("file_read", { path: ".env", commit: leakyHead });
  expect((await readLeak()).content).toContain(KEY);
  const search = async (query) => (await other.call("ladder_search", { query })).items.map(({ kind }) => kind).sort();
  expect(await search(PARTS[0])).toEqual(expect.arrayContaining(["file", "insight"]));
  const [before, main] = [await ada.history(), await world.head()];
  expect(await tracesIn(world, ...PARTS)).toEqual(
    expect.arrayContaining([
      expect.stringMatching(`^objects of .*repos/${REPO}$`),
      database ? "file of entries" : "file state/zz.db-wal",
    ]),
  );

  const dry = await purge(world, { text: KEY, dry_run: true });
  expect(kindsOf(dry)).toEqual(["entry", "git_object", "ref", "run_log", "shard", "working_state"]);
  expect(dry.found.find(({ kind }) => kind === "ref").names).toEqual(
    expect.arrayContaining([
      ...["refs/heads/zz-meta", "refs/heads/side", "refs/tags/v1", "refs/notes/zz/ladder/code"],
      ...["refs/notes/zz/ladder/changeset", "refs/zz/lanes/side", `refs/zz/changesets/${leaky.id}`],
    ]),
  );
  expect(await ada.history()).toEqual(before);

  const done = await purge(world, { text: KEY, reason: `${KEY} leaked` }, { idempotencyKey: "purged-once" });
  expect(done).toEqual({ ...dry, dry_run: false, ended: [leaky.id, part.id], remains: [], after_cut_off: false });
  await drain();
  expect(await tracesIn(world, ...PARTS)).toEqual([]);

  const after = await other.history();
  const outline = ({ seq, id, type, from, at }) => ({ seq, id, type, from, at });
  expect(after.slice(0, before.length).map(outline)).toEqual(before.map(outline));
  expect(after.filter(({ type }) => type.startsWith("PURGE"))).toMatchObject(
    ["PURGE", "PURGE_END"].map((type) => ({ type, from: ADA, reason: "(purged) leaked" })),
  );
  expect(await other.task(task)).toMatchObject({ description: 'Log in with "(purged)"', state: "open" });
  expect(await post()).toMatchObject({ id: task, payload: { env: { "(purged)": ["(purged)"] } } });
  expect((await other.call("ask_log", { ask: task })).items.map(({ text }) => text).join("")).toBe(
    "$ echo (purged)\nok\n",
  );
  await expect(readLeak()).rejects.toMatchObject({ status: 404 });
  expect([await search(PARTS[0]), await search("greetings")]).toEqual([[], ["file"]]);
  const { head, state } = await other.changeset(leaky);
  expect([state, await gitIn(world, "show", `${head}:.env`, `${head}:fine.txt`)]).toEqual([
    "dropped",
    "KEY=(purged)\nfine",
  ]);
  expect(await gitIn(world, "show", "v1:side.txt")).toBe("side (purged)");
  expect(await world.head()).toBe(main);
  expect((await purge(world, { text: KEY, dry_run: true })).found).toEqual([]);
  await expectSound(world);

  // Only an earlier commit of this one had the key, so it lands as it was approved.
  await world.land(cleaned);
  expect(await world.read("a.txt")).toBe("clean\n");
  expect(await gitIn(world, "ls-tree", "--name-only", "refs/zz/lanes/side")).toBe("README.md\nlater.txt\nnotes.txt");
  expect((await ada.changeset(later)).state).toBe("gathered");

  await sandbox.git(["fetch", "--quiet", "--prune"], { cwd: mirror });
  await sandbox.git(["pull", "--quiet"], { cwd: clone });
  await sandbox.commit(clone, { "pushed.txt": "pushed\n" });
  await sandbox.git(["push", "--quiet"], { cwd: clone });
  await sandbox.git(["pull", "--quiet", "--rebase"], { cwd: worked.cwd });
  await ada.call("repo_export");
  await sandbox.git(["pull", "--quiet", "--rebase"], { cwd: settings });
  await sandbox.commit(settings, { "policy.yaml": "review:\n  max_attempts: 7\n" });
  await sandbox.git(["push", "--quiet"], { cwd: settings });
  expect((await ada.call("policy_get")).review.max_attempts).toBe(7);

  await ada.call("repo_export");
  const there = await createWorld({ files: null });
  await there.ada.call("repo_delete");
  await restoreAccepting(there.ada, { source: await ada.clone(REPO, ["--mirror"]) });
  expect((await there.ada.history()).slice(0, after.length)).toEqual(after);
  await expectSound(there);
  await expectLanding(there);

  await takeBackup({ home: openHome(sandbox.home), to: sandbox.path("backup") });
  await restoreBackup({ from: sandbox.path("backup"), home: openHome(sandbox.path("restored")) });
  await checkGitFolders(sandbox.path("restored"));
  for (const home of [sandbox.path("restored"), there.sandbox.home, sandbox.home])
    expect(await tracesIn({ sandbox: { home }, database: undefined }, ...PARTS)).toEqual([]);
});

test("a text that has landed is erased elsewhere, and the commits that have it are named", async () => {
  const world = await createWorld();
  const { ada, land, head } = world;
  await land(await ada.submit({ "config/app.env": `KEY=${KEY}\n` }));
  const inFile = await head();
  await land(await ada.submit({ "b.txt": "b\n" }, { message: `Use ${KEY}` }));
  const inMessage = await head();
  const edit = await ada.submit({ "config/app.env": `KEY=${KEY}\nPORT=1\n` });
  const copy = await ada.submit({ "copy.txt": `Copied ${KEY}\n` });

  const { remains, ended } = await purge(world);
  expect(remains).toEqual([
    { kind: "landed", name: inFile, paths: ["config/app.env"] },
    { kind: "landed", name: inMessage, paths: [] },
  ]);
  expect([ended, await head()]).toEqual([[copy.id], inMessage]);
  expect(JSON.stringify(await ada.history())).not.toContain(KEY);
  expect(await gitIn(world, "log", "-p", "--glob=refs/notes", "zz-meta")).not.toContain(KEY);
  await land(edit);
  expect(await world.read("config/app.env")).toBe(`KEY=${KEY}\nPORT=1\n`);
  await expectSound(world);
});

test("what came from a mirrored remote is left and named, and the mirror goes on both ways", async () => {
  const world = await createWorld();
  const { ada, sandbox, seed } = world;
  const url = sandbox.path("upstream.git");
  await sandbox.git(["clone", "--quiet", "--bare", seed, url]);
  await world.land(await ada.submit({ "README.md": "# Ours\n" }));
  const theirs = await sandbox.commit(seed, { "README.md": `# Theirs ${KEY}\n` });
  await sandbox.git(["push", "--quiet", url, "main"], { cwd: seed });
  await ada.call("mirror_set", { url, branch: "main" });
  await ada.call("mirror_sync");
  expect(JSON.stringify(await ada.history())).toContain(KEY);

  expect((await purge(world)).remains).toEqual([{ kind: "upstream", name: theirs, paths: ["README.md"] }]);
  expect(JSON.stringify(await ada.history())).not.toContain(KEY);
  await sandbox.commit(seed, { "README.md": "# Ours\n", "theirs.txt": "theirs\n" });
  await sandbox.git(["push", "--quiet", url, "main"], { cwd: seed });
  await ada.call("ask_cancel", { ask: (await ada.call("task_list", { state: "open" })).items[0].id });
  await expectLanding(world);
  await ada.call("mirror_sync");
  expect(await sandbox.git(["--git-dir", url, "show", "main:after.txt", "main:theirs.txt"])).toBe("after\ntheirs");
  await expectSound(world);
});

test.runIf(onPostgres)("on PostgreSQL it waits for a reader that could still see the old rows", async () => {
  const world = await createWorld();
  await world.ada.post(`Use ${KEY}`);
  const reader = new pg.Client(world.database);
  await reader.connect();
  await reader.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  let isDone = false;
  const purging = purge(world).finally(() => {
    isDone = true;
  });
  const waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE '%backend\\_xmin%'";
  await eventually(async () => isDone || (await query(world.database, waiting)).length > 0).toBe(true);
  await reader.end();
  await purging;
  expect(await tracesIn(world, ...PARTS)).toEqual([]);
});

test("a text that would damage ids, names or structure is refused with the cause, and nothing changes", async () => {
  const world = await createWorld({ files: { "documentation/index.md": "Hello\n" } });
  const { ada, sandbox } = world;
  await ada.call("lane_create", { id: "payment-service", name: "Payments", objective: "Pay" });
  const change = await ada.submit({ "a.txt": "a\n" });
  await ada.call("policy_set", { policy: { committee: [ADA, "treasurer@example.org"] } });
  await sandbox.git(["push", "--quiet", ada.gitUrl(), "HEAD:refs/heads/feature-branch"], { cwd: world.seed });
  const before = [await ada.history(), await gitIn(world, "for-each-ref", "refs/zz", "refs/heads")];
  const cases: [text: string, status: number, code: string, cause: string][] = [
    ["hunter2", 400, "text_too_short", "8 characters"],
    ["x".repeat(8_001), 400, "text_too_long", "8000"],
    ["binary\0content", 400, "not_text", "control characters"],
    ...[
      ["a (purged) b", "mark"],
      [change.id.slice(2), "id"],
      [ADA, "name"],
      ["payment-service", "lanes"],
      ["changeset_review", "own words"],
      ["Zz-Changeset", "own words"],
      [(await world.head()).slice(5, 20), "id"],
      [before[0][0].at.slice(-13), "time"],
      ["documentation", "file that has landed"],
      ["feature-branch", "name of a ref"],
      ["treasurer@", "settings"],
    ].map(([text, cause]) => [text, 409, "text_is_structure", cause]),
  ];
  for (const [text, status, code, cause] of cases) {
    const { message, hint } = await refused(purge(world, { text }), status, code);
    expect.soft(message).toContain(cause);
    expect.soft(message + hint).not.toContain(text);
  }
  await refused(purge(world, {}), 400, "invalid_input");
  await refused(purge(world, { text: KEY, changeset: change.id }), 400, "invalid_input");
  expect([await ada.history(), await gitIn(world, "for-each-ref", "refs/zz", "refs/heads")]).toEqual(before);
  await expectSound(world);
});

describe("a Changeset", () => {
  const PRIVATE = ["qvtomer-lisz", "jzkwn-figures", "xxplsh-message", "wwrkz-review", "ppfnq-output"];

  test("goes with its files, message, reviews, conflicts, shard, logs and LFS objects, and its task starts afresh", async () => {
    const world = await createWorld({ files: { ...TRACK_BIN, "notes.txt": lines(5) } });
    const { ada, land } = world;
    const [own, shared] = [largeFile("own"), largeFile("shared")];
    const bystander = await ada.submit({ "shared.bin": shared.bytes });
    const worked = await submitFromShard(world, ada, [
      [{ "early.txt": `${PRIVATE[1]} early\n` }, PRIVATE[2]],
      [{ [`${PRIVATE[0]}.csv`]: PRIVATE[1], "notes.txt": lines(5, { 2: PRIVATE[1] }), "own.bin": own.bytes }],
      [{ "again.bin": shared.bytes }],
    ]);
    const { ask: task, slug, base } = worked.shard;
    const { claim } = await ada.ask(task);
    await ada.call("ask_log_append", { ask: task, claim: claim.id, text: PRIVATE[4] });
    await land(await ada.submit({ "notes.txt": lines(5, { 2: "theirs" }) }));
    const input = { ask: task, shard: slug, base, head: worked.head, message: PRIVATE[2] };
    const change = await ada.call("changeset_submit", input);
    await ada.call(
      "ask_answer",
      { ask: change.review_ask, action: "grant", payload: { reason: PRIVATE[3] } },
      { idempotencyKey: "k" },
    );
    await world.drain();
    await ada.call("repo_export");
    expect((await ada.ask((await ada.task(task)).ask)).kind).toBe("resolve_conflict");
    const lfs = join(dirOf(world), "lfs/objects");
    expect(objectsIn(lfs)).toEqual([own.oid, shared.oid].sort());

    const dry = await purge(world, { changeset: change.id, dry_run: true });
    expect(kindsOf(dry)).toEqual(["entry", "large_file", "ref", "run_log", "shard"]);
    await purge(world, { changeset: change.id });
    expect(await tracesIn(world, ...PRIVATE)).toEqual([]);
    expect(objectsIn(lfs)).toEqual([shared.oid]);
    expect(await ada.changeset(change)).toMatchObject({
      message: "(purged)",
      files: [],
      state: "conflicted",
      author: ADA,
    });
    const now = await ada.task(task);
    expect(now).toMatchObject({ description: "Work in a shard", state: "open" });
    expect((await ada.ask(now.ask)).payload).toEqual({ description: "Work in a shard" });
    expect((await purge(world, { changeset: change.id })).found).toEqual([]);
    await expectSound(world);
    await land(bystander, await ada.submit({ "redone.txt": "redone\n" }, { ask: now.ask }));
    expect([(await ada.task(task)).state, (await ada.changeset(bystander)).state]).toEqual(["landed", "merged"]);
  });

  test.skipIf(inBucket)(
    "that is being checked leaves the queue, and one that shares a file with it is named",
    async () => {
      const world = await createWorld({ policy: { checks: [{ name: "test", run: "true" }] } });
      const { ada } = world;
      const [first, twin] = [await ada.submit({ a: PRIVATE[0], b: PRIVATE[1] }), await ada.submit({ a: PRIVATE[0] })];
      // This is what a submission of the same files leaves when it is cut off before it is recorded.
      const again = await gitIn(world, "commit-tree", "-m", "Again", `refs/zz/changesets/${first.id}^{tree}`);
      await gitIn(world, "update-ref", "refs/zz/changesets/cs-0123456789", again);
      await ada.approve(first);
      const { run } = await ada.call("check_claim", { wait_seconds: 30 });
      expect(await purge(world, { changeset: first.id })).toMatchObject({
        ended: [first.id],
        remains: [{ kind: "shared", name: twin.id }],
      });
      await refused(ada.call("check_report", { run: run.id, failure: null }), 409, "run_lost");
      expect(await tracesIn(world, PRIVATE[1])).toEqual([]);
      expect((await purge(world, { changeset: twin.id })).remains).toEqual([]);
      expect(await tracesIn(world, ...PRIVATE)).toEqual([]);
      await expectSound(world);
    },
  );

  test("that has landed, or been on a Lane's branch, is refused", async () => {
    const world = await createWorld();
    const { ada } = world;
    const landed = await ada.submit({ "a.txt": "a\n" });
    await ada.call("lane_create", { id: "side", name: "Side", objective: "Side", review_gate: "end_of_lane" });
    const part = await ada.submit({ "b.txt": "b\n" }, { lane: "side" });
    await world.land(landed);
    await refused(purge(world, { changeset: landed.id }), 409, "already_landed");
    await refused(purge(world, { changeset: part.id }), 409, "on_lane_branch");
  });
});

test("an LFS object that has the text goes, and the Changeset that needed it ends", async () => {
  const world = await createWorld({ files: TRACK_BIN });
  const { ada } = world;
  const clean = largeFile("clean");
  const change = await ada.submit({ "dump.bin": Buffer.from(`\0${lines(300)}${KEY}`), "clean.bin": clean.bytes });
  const done = await purge(world);
  expect([kindsOf(done), done.ended]).toEqual([["git_object", "large_file", "ref"], [change.id]]);
  expect(objectsIn(join(dirOf(world), "lfs/objects"))).toEqual([clean.oid]);
  await expectSound(world);
});

test("objects that have no ref yet are kept, even in a pack with the text or as a difference from it", async () => {
  const world = await createWorld();
  const git = new Repository(dirOf(world));
  const batch = git.batch();
  const ada = { name: "Ada", email: ADA };
  const commitOf = async (files: Record<string, string>) => {
    const edits = Object.entries(files).map(([path, text]) => ({ path, mode: "100644", oid: batch.blob(text) }));
    const tree = await batch.editTree(null, edits);
    return batch.commit({ tree, parents: [], message: "In flight", author: ada, committer: ada, time: new Date() });
  };
  await commitOf({ "a.txt": lines(500, { 7: KEY }), "same.txt": "same\n" });
  const inFlight = await commitOf({ "a.txt": lines(499), "same.txt": "same\n" });
  const early = batch.blob("stored ahead of its commit\n");
  await git.store(batch);
  await git.close();
  await gitIn(world, "repack", "-adf", "--keep-unreachable", "--quiet");
  await gitIn(world, "commit-graph", "write", "--no-progress");

  await purge(world);
  expect(await tracesIn(world, ...PARTS)).toEqual([]);
  await gitIn(world, "update-ref", "refs/heads/late", inFlight);
  expect(await gitIn(world, "show", "late:a.txt", "late:same.txt", early)).toBe(
    `${lines(499)}same\nstored ahead of its commit`,
  );
  await expectSound(world);
});

test("work that goes on through another server meanwhile all lands", async () => {
  const world = await createWorld();
  const other = world.member(world.ada, (await world.start()).url);
  await other.submit({ ".env": KEY }, { ask: await other.post(`Use ${KEY}`) });
  await other.call("repo_export");
  let isPurging = true;
  const purging = purge(world).finally(() => {
    isPurging = false;
  });
  const changes = [];
  while (isPurging) {
    changes.push(await other.submit({ [`${changes.length}.txt`]: "busy\n" }));
    await other.approve(changes.at(-1));
    await other.call("repo_export");
  }
  await purging;
  await world.drain();
  for (const change of changes) expect((await other.changeset(change)).state).toBe("merged");
  await other.call("repo_export");
  await Promise.all([world.ada, other].map((server) => server.call("ladder_build")));
  expect(await tracesIn(world, ...PARTS)).toEqual([]);
  await expectSound(world);
});

test("the comments in the settings files outlast a rewrite of zz-meta, unless one has the text", async () => {
  const world = await createWorld();
  const { ada, sandbox } = world;
  await ada.post(`Use ${KEY}`);
  await ada.call("repo_export");
  const cwd = await ada.clone(REPO, ["--branch", "zz-meta"]);
  await sandbox.commit(cwd, { "policy.yaml": "# Ask the-night-porter first\nreview:\n  max_attempts: 7\n" });
  await sandbox.git(["push", "--quiet"], { cwd });
  await purge(world);
  expect(await gitIn(world, "show", "zz-meta:policy.yaml")).toContain("# Ask the-night-porter first");
  await purge(world, { text: "the-night-porter" });
  expect(await gitIn(world, "show", "zz-meta:policy.yaml")).toContain("max_attempts: 7");
  expect(await tracesIn(world, ...PARTS, "night-porter")).toEqual([]);
});

test.skipIf(inBucket)("while a purge runs, another is refused, and so is a backup", async () => {
  const world = await createWorld();
  const { sandbox, ada } = world;
  await ada.post(`Use ${KEY}`);
  const meanwhile = async () => {
    await refused(purge(world, { text: "something else" }), 409, "purge_running");
    await refused(takeBackup({ home: openHome(sandbox.home), to: sandbox.path("backup") }), 409, "purged_meanwhile");
    expect((await ada.call("repo_check")).findings).toEqual([]);
    return false;
  };
  // Its last step is held up by a reader, as on SQLite it can be.
  const { url } = await world.start({ intercept: { database: (real) => ({ ...real, scrub: meanwhile }) } });
  await refused(purge({ ada: world.member(ada, url) }), 409, "purge_unfinished");
  expect((await ada.history()).map(({ type }) => type)).not.toContain("PURGE_END");
  expect((await ada.call("repo_check")).findings).toMatchObject([{ code: "purge_unfinished" }]);
  expect((await purge(world)).after_cut_off).toBe(true);
  expect(await tracesIn(world, ...PARTS)).toEqual([]);
});

test.skipIf(inBucket)("a request that a purge overtakes is told to try again, and then succeeds", async () => {
  const world = await createWorld();
  const { id: changeset } = await world.ada.submit({ a: "hunter2-hunter2\n" });
  let purging: Promise<unknown>;
  function purgeFirst(real) {
    const diff = real.diff.bind(real);
    real.diff = async (...args) => {
      purging ??= world.ada.call("purge", { text: "hunter2-hunter2", reason: "Leaked" });
      await purging;
      return diff(...args);
    };
    return real;
  }
  const { url } = await world.start({ daemon: false, intercept: { repository: purgeFirst } });
  const diff = () => world.member(world.ada, url).call("changeset_diff", { changeset });
  await refused(diff(), 503, "purge_under_way");
  expect((await diff()).diff).toContain("+(purged)");
});

test("working folders that a run is using are left, and the purge says so", async () => {
  const world = await createWorld();
  const root = await workRootOf(world);
  const slot = freeSlots(root, "task").next().value;
  writeFileSync(join(slot.path, "brief.md"), KEY);
  expect((await purge(world)).remains).toEqual([{ kind: "working_folder", name: root, paths: [] }]);
  slot.release();
  expect((await purge(world)).remains).toEqual([]);
  expect(await tracesIn(world, KEY)).toEqual([]);
});
