import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { inBucket, onPostgres } from "../support/database.ts";
import { restoreAccepting } from "../support/restore.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

const metaOf =
  ({ sandbox }) =>
  (path) =>
    sandbox.git(["--git-dir", `${sandbox.home}/repos/${REPO}`, "show", `zz-meta:${path}`]);

/** Restores a mirror on a server that has nothing but its admin. */
async function restoreElsewhere(source) {
  const world = await createWorld({ files: null });
  await world.ada.call("repo_delete");
  return { ...world, restored: await restoreAccepting(world.ada, { source }) };
}

test("the checkpoint follows by itself, and seals a Lane's older entries for good", async () => {
  const world = await createWorld();
  const { ada } = world;
  const show = metaOf(world);
  const change = await (await world.agent(ada, "bot")).submit({ "src/a": "a\n" });
  const { head } = await world.land(change);
  await eventually(() => show(`.zz/decisions/${head}.json`).then(JSON.parse, () => undefined)).toMatchObject({
    changeset: change.id,
    merged_via: "review",
  });
  expect(JSON.parse(await show(`.zz/changesets/${change.id}.json`))).toMatchObject({
    state: "merged",
    commit: head,
    write_set: ["src/a"],
  });
  expect(JSON.parse(await show(`.zz/trust/${ada.username}[bot].json`)).by_topic).toEqual({ src: 0.4 });

  await Promise.all(Array.from({ length: 1_000 }, () => ada.post("Work")));
  await ada.call("repo_export");
  const sealed = await show(".zz/lanes/_repo/000000.jsonl");
  await ada.post("One more");
  await ada.call("repo_export");
  expect(await show(".zz/lanes/_repo/000000.jsonl")).toBe(sealed);
  const { history } = JSON.parse(await show(".zz/lanes/_repo.json"));
  expect([...sealed.split("\n").map((line) => JSON.parse(line)), ...history]).toEqual(await ada.history());
});

/** The entries in the root Lane's files, read as the docs describe them. */
async function filedHistory(show) {
  const { sealed_files, history } = JSON.parse(await show(".zz/lanes/_repo.json"));
  const lines = [];
  for (let number = 0; number < sealed_files; number++)
    lines.push(...(await show(`.zz/lanes/_repo/${String(number).padStart(6, "0")}.jsonl`)).split("\n"));
  return [...lines.map((line) => JSON.parse(line)), ...history];
}

test("a long text is sealed at once, and so are many shorter ones, so no later checkpoint writes them again", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const show = metaOf(world);
  await ada.post("long ".repeat(8_000));
  await ada.call("repo_export");
  expect(await show(".zz/lanes/_repo.json")).not.toContain("long long");

  await Promise.all(Array.from({ length: 20 }, () => ada.post("é".repeat(15_000))));
  await ada.call("repo_export");
  expect(Buffer.byteLength(await show(".zz/lanes/_repo.json"))).toBeLessThan(100_000);
  expect(await filedHistory(show)).toEqual(await ada.history());
});

test.skipIf(inBucket).each([
  ["one entry to a line", (history) => history.map((entry) => `\n    ${JSON.stringify(entry)}`).join(",")],
  ["entries over many lines", (history) => history.map((entry) => `\n    ${JSON.stringify(entry, null, 2)}`).join(",")],
])("a Lane's file that holds long texts, with %s, is restored and then sealed", async (_layout, write) => {
  const world = await createWorld({ files: null });
  for (const description of ["long ".repeat(8_000), 'Short, with "history": [ and },\n in it'])
    await world.ada.post(description);
  await world.ada.call("repo_export");
  const history = await world.ada.history();
  const { history: _newest, ...lane } = JSON.parse(await metaOf(world)(".zz/lanes/_repo.json"));
  const cwd = await world.ada.clone(REPO, ["--branch", "zz-meta"]);
  const fields = JSON.stringify({ ...lane, sealed_files: 0, unknown: "kept" }, null, 2).slice(0, -2);
  writeFileSync(`${cwd}/.zz/lanes/_repo.json`, `${fields},\n  "history": [${write(history)}\n  ]\n}\n`);
  rmSync(`${cwd}/.zz/lanes/_repo`, { recursive: true });
  await world.sandbox.git(["commit", "--quiet", "-am", "Keep the history in one file"], { cwd });

  const copy = await restoreElsewhere(cwd);
  const restored = await copy.ada.history();
  expect(restored.slice(0, history.length)).toEqual(history);
  expect(await filedHistory(metaOf(copy))).toEqual(restored);
  expect(JSON.parse(await metaOf(copy)(".zz/lanes/_repo.json"))).toMatchObject({ sealed_files: 1, unknown: "kept" });
});

test("a checkpoint too large for one pack is whole", async () => {
  const world = await createWorld({ files: null });
  const posts = ["a", "b", "c", "d", "e"].map((letter) => world.ada.post(letter.repeat(900_000)));
  const ids = await Promise.all(posts);
  await world.ada.call("repo_export");
  const { ada } = await restoreElsewhere(await world.ada.clone(REPO, ["--mirror"]));
  for (const id of ids) expect((await ada.ask(id)).payload.description).toHaveLength(900_000);
});

test("a restore releases claims, and counts what landed after the checkpoint as done", async () => {
  const world = await createWorld();
  const { ada, sandbox } = world;
  const tasks = [await ada.post("Claimed"), await ada.post("In review"), await ada.post("Not begun")];
  const after = await ada.post("After", { depends_on: tasks.slice(1) });
  await ada.claim(tasks[0]);
  const known = await ada.submit({ a: "a\n" }, { ask: tasks[1] });
  const { commit: checkpoint } = await ada.call("repo_export");
  const { head } = await world.land(known, await ada.submit({ b: "b\n" }, { ask: tasks[2] }));
  const mirror = await ada.clone(REPO, ["--mirror"]);
  await sandbox.git(["update-ref", "refs/heads/zz-meta", checkpoint], { cwd: mirror });

  const there = await restoreElsewhere(mirror);
  expect(there.restored).toMatchObject({ slug: REPO, released: [tasks[0]], reconciled: [expect.any(String), head] });
  expect(await Promise.all([...tasks, after].map(async (task) => (await there.ada.task(task)).state))).toEqual([
    "open",
    "landed",
    "closed",
    "open",
  ]);
  expect([(await there.ada.ask(after)).state, (await there.drain()).head]).toEqual(["ready", head]);
  expect((await there.ada.call("repo_check")).findings).toEqual([]);
});

test.skipIf(inBucket)("another writer's files are read: older spellings, and entries with no seq or id", async () => {
  const { sandbox } = await createWorld({ files: null });
  const cwd = await sandbox.checkout("old");
  await sandbox.git(["checkout", "--quiet", "--orphan", "zz-meta"], { cwd });
  const at = "2026-12-01T09:10:00Z";
  const history = [
    { id: "ask-1", type: "ASK", kind: "work", from: "bo@example.com", payload: { description: "Done" }, at },
    { type: "ANSWER", ask: "ask-1", from: "bo@example.com", action: "complete", at },
    { type: "ASK", kind: "work", from: "bo@example.com", payload: { description: "To do" }, depends_on: ["ask-1"], at },
  ];
  await sandbox.commit(cwd, {
    "meta.json": `\ufeff${JSON.stringify({ owner: { type: "account", id: "Bo@example.com" }, motto: "kept" })}`,
    "roles.json": JSON.stringify({
      grants: [
        { principal: "account:bo@example.com", role: "owner" },
        { principal: "agent:bo@example.com[bot]", role: "viewer" },
      ],
    }),
    "policy.yaml": "# Ours\r\nreview:\r\n  max_attempts: 7\r\n",
    ".zz/lanes/_repo.json": JSON.stringify({ id: "_repo", repo: "bo@example.com/hello", history }),
  });
  await sandbox.git(["checkout", "--quiet", "main"], { cwd });

  const there = await restoreElsewhere(cwd);
  expect(there.restored).toMatchObject({
    slug: REPO,
    role: "owner",
    unmatched: ["bo@example.com", "bo@example.com[bot]"],
  });
  expect((await there.ada.call("ask_list")).items.map(({ state }) => state)).toEqual(["completed", "ready"]);
  expect((await there.ada.call("policy_get")).review.max_attempts).toBe(7);
  expect([JSON.parse(await metaOf(there)("meta.json")).motto, await metaOf(there)("policy.yaml")]).toEqual([
    "kept",
    expect.stringContaining("# Ours"),
  ]);
});

test.skipIf(inBucket)("a repo's commands and Roles take effect only as the admin saw and accepted them", async () => {
  const world = await createWorld({ policy: { setup: "make", checks: [{ name: "test", run: "make test" }] } });
  const { ada, sandbox } = world;
  const [bob, cy] = [await world.account("bob", "maintainer"), await world.account("cy", "owner")];
  await ada.call("account_disable", { username: cy.username });
  await ada.call("lane_create", { name: "side", objective: "", maintainers: ["dee@example.com"] });
  await ada.call("vote_open", { motion: { kind: "policy", policy: { setup: "make later" } } });
  const input = { source: `${sandbox.home}/repos/${REPO}`, name: "copy" };
  await ada.call("repo_export");

  await refused(ada.call("repo_restore", input), 409, "acceptance_required");
  const seen = await ada.call("repo_restore_preview", input);
  expect(seen).toMatchObject({
    setup: "make",
    checks: [{ run: "make test" }],
    grants: [{ principal: ada.username }, { principal: bob.username, role: "maintainer" }],
    appointed: [{ lane: "side", agent: "dee@example.com" }],
    motions: [expect.stringContaining("make later")],
  });
  await ada.call("policy_set", { policy: { setup: "make other" } });
  await refused(ada.call("repo_restore", { ...input, accept: seen.digest }), 409, "terms_changed");
  expect([(await bob.call("repo_list")).items.length, (await ada.call("home_check")).findings]).toEqual([1, []]);

  const { slug: repo } = await restoreAccepting(ada, input);
  expect((await bob.call("repo_get", { repo })).role).toBe("maintainer");
});

test("a repo that is no mirror, or a damaged one, is refused, and leaves nothing behind", async () => {
  const { ada, sandbox, seed } = await createWorld();
  await refused(ada.call("repo_restore", { source: seed, name: "copy" }), 400, "not_a_zz_repo");
  const cwd = await ada.clone(REPO, ["--branch", "zz-meta"]);
  await sandbox.commit(cwd, { ".zz/lanes/_repo.json": "{" });
  expect(
    (await refused(ada.call("repo_restore", { source: cwd, name: "copy" }), 400, "bad_meta_file")).message,
  ).toContain(".zz/lanes/_repo.json");
  expect((await ada.call("home_check")).findings).toEqual([]);
});

describe("a push to zz-meta", () => {
  async function editing(world, who, files) {
    await world.ada.call("repo_export");
    const cwd = await who.clone(REPO, ["--branch", "zz-meta"]);
    await world.sandbox.commit(cwd, files);
    return who.push(cwd, "zz-meta");
  }

  test("by an owner changes the settings, and keeps their comments", async () => {
    const world = await createWorld();
    const { ada } = world;
    const roles = {
      grants: [
        { principal: ada.username, role: "owner" },
        { principal: "bob@example.com", role: "contributor" },
      ],
    };
    const policy = "# Be patient\nreview: { max_attempts: 9 }";
    const tripwires = 'tripwires:\n  - { id: auth, when: { path_touched: "auth/**" }, action: review }\n';
    expect(
      (
        await editing(world, ada, {
          "policy.yaml": policy,
          "roles.json": JSON.stringify(roles),
          ".zz/tripwires.yaml": tripwires,
        })
      ).code,
    ).toBe(0);
    expect((await ada.call("policy_get")).review.max_attempts).toBe(9);
    expect((await ada.call("role_list")).items).toMatchObject(roles.grants);
    expect((await ada.call("tripwire_list")).tripwires).toHaveLength(1);
    await ada.call("repo_update", { description: "New" });
    expect(await metaOf(world)("policy.yaml")).toBe(policy);
  });

  test("is subject to the Committee", async () => {
    const world = await createWorld();
    for (const name of ["mia", "max"]) await world.account(name, "maintainer");
    await world.ada.call("policy_set", { policy: { governance: "committee" } });
    expect((await editing(world, world.ada, { "policy.yaml": "" })).stderr).toContain("takes a vote");
  });

  test("is refused, with the cause, for a fault, another file, no owner, or from a maintainer", async () => {
    const world = await createWorld();
    const { ada } = world;
    const mia = await world.account("mia", "maintainer");
    const { seq } = await ada.call("repo_status");
    for (const [who, files, cause] of [
      [ada, { "policy.yaml": "review:\n  max_atempts: 9\n" }, /policy.yaml, line 2: .*"max_attempts"/],
      [ada, { ".zz/lanes/_repo.json": "{}" }, /written by zz alone/],
      [ada, { "roles.json": '{"grants": []}' }, /with no owner/],
      [mia, { "policy.yaml": "setup: evil\n" }, /needs the Role owner/],
    ]) {
      expect((await editing(world, who, files)).stderr).toMatch(cause);
    }
    expect((await ada.call("repo_status")).seq).toBe(seq);
  });
});

describe.skipIf(onPostgres)("an old copy of the database, beside a newer repo", () => {
  /** Plays `later` after a copy of the database was taken, then puts the copy back. */
  async function goBackAfter(later) {
    const world = await createWorld();
    const [state, copy] = [world.sandbox.path(world.sandbox.home, "state"), world.sandbox.path("copy")];
    const task = await world.ada.post("Early");
    await world.stop();
    cpSync(state, copy, { recursive: true });
    const second = await world.start();
    const result = await later(world.member(world.ada, second.url), task, world);
    await second.stop();
    rmSync(state, { recursive: true });
    cpSync(copy, state, { recursive: true });
    return {
      ...world,
      result,
      task,
      tip: () => readFileSync(`${world.sandbox.home}/repos/${REPO}/refs/heads/zz-meta`, "utf8"),
    };
  }

  test("catches up from the branch", async () => {
    const world = await goBackAfter(async (ada, ask) => {
      const { head: base } = await ada.call("repo_get");
      await ada.approve(
        await ada.call("changeset_submit", { ask, base, message: "Add", files: [{ path: "a", content: "a" }] }),
      );
      await ada.call("queue_drain");
      return ada.history();
    });
    const ada = world.member(world.ada, (await world.start()).url);
    expect([await ada.history(), (await ada.task(world.task)).state]).toEqual([world.result, "landed"]);
  });

  test("refuses to write once the two have diverged, and overwrites nothing", async () => {
    const world = await goBackAfter((ada) => ada.post("Theirs"));
    const gitDir = ["--git-dir", `${world.sandbox.home}/repos/${REPO}`];
    const newer = world.tip().trim();
    await world.sandbox.git([...gitDir, "update-ref", "refs/heads/zz-meta", `${newer}^`]);
    await world.sandbox.ok(["repo", "ask", "Ours", "-R", REPO]);
    await world.sandbox.git([...gitDir, "update-ref", "refs/heads/zz-meta", newer]);

    const server = await world.start();
    const ada = world.member(world.ada, server.url);
    await refused(ada.post("More"), 409, "history_diverged");
    expect((await ada.call("ask_list")).items).toHaveLength(2);
    await server.stop();
    expect([world.tip().trim(), world.faults.splice(0).map(({ code }) => code)]).toEqual([newer, ["history_diverged"]]);
  });
});

test.skipIf(inBucket)(
  "with no database at all, a repo of the same name leaves the old folder alone, and it can be restored",
  async () => {
    const old = await createWorld();
    const task = await old.ada.post("Kept");
    await old.stop();
    const fresh = await createWorld({ files: null, repo: { name: "other" } });
    const folder = `${fresh.sandbox.home}/repos/${REPO}`;
    cpSync(`${old.sandbox.home}/repos/${REPO}`, folder, { recursive: true });
    await fresh.ada.call("repo_create", { name: "hello" });
    const { slug } = await fresh.ada.call("repo_restore", { source: folder, name: "back" });
    expect((await fresh.ada.call("ask_get", { repo: slug, ask: task })).payload.description).toBe("Kept");
  },
);
