import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { needLines } from "../../src/protocol/words/waits.ts";
import { createWorld, eventually, lines, REPO, refused } from "../support/world.ts";

const FILES = { "billing/pay.txt": lines(20), "web/page.txt": lines(30), "README.md": "# Hello\n" };

async function monorepo(policy?) {
  const world = await createWorld({ files: FILES, policy });
  const { ada } = world;
  const grant = ({ username }, role, paths?) => ada.call("role_grant", { principal: username, role, paths });
  async function scoped(name, role, ...paths) {
    const member = await world.account(name);
    await grant(member, role, paths);
    return member;
  }
  async function shown(change) {
    await world.drain();
    return ada.changeset(change);
  }
  return { ...world, grant, scoped, shown };
}

describe("submitting", () => {
  test("is refused outside the paths, with the files, for the account and its agents alike", async () => {
    const { ada, scoped, agent, land, shown } = await monorepo();
    const bob = await scoped("bob", "contributor", "billing/", "!billing/keys/");
    for (const who of [bob, await agent(bob, "bot")]) {
      const files = { "billing/a": "a\n", "billing/keys/k": "k\n", "lib/billing/b": "b\n" };
      const { message } = await refused(who.submit(files), 403, "outside_your_paths");
      expect(message).toMatch(/this changes "billing\/keys\/k", "lib\/billing\/b"\.$/);
      // Both ends of a rename count.
      for (const [from, to] of [
        ["billing/pay.txt", "web/pay.txt"],
        ["web/page.txt", "billing/page.txt"],
      ])
        await refused(who.submit({ [from]: null, [to]: FILES[from] }), 403, "outside_your_paths");
    }
    expect((await ada.call("changeset_list")).items).toEqual([]);
    const change = await bob.submit({ "billing/a": "a\n" });
    await land(change);
    expect((await shown(change)).state).toBe("merged");
    expect((await bob.call("file_read", { path: "web/page.txt" })).content).toBe(FILES["web/page.txt"]);
    expect((await ada.call("repo_check", { full: true })).findings).toEqual([]);
  });

  test("from a shard is bound too, and so is a draft", async () => {
    const { ada, scoped, sandbox } = await monorepo();
    const bob = await scoped("bob", "contributor", "billing/");
    const ask = await ada.post("Pay");
    await bob.claim(ask);
    const { slug: shard, base } = await bob.call("shard_create", { ask });
    const cwd = await bob.clone(shard);
    const inside = await sandbox.commit(cwd, { "billing/a": "a\n" });
    const outside = await sandbox.commit(cwd, { "web/a": "a\n" });
    await bob.push(cwd, "HEAD", shard);
    const work = { shard, base, message: "Pay" };
    await refused(bob.call("changeset_submit", { ...work, ask, head: outside }), 403, "outside_your_paths");
    await refused(bob.call("draft_save", { ...work, head: outside }), 403, "outside_your_paths");
    await bob.call("draft_save", { ...work, head: inside });
  });

  test("a worker is offered no task that is plainly elsewhere, is told its paths, and is no mere viewer", async () => {
    const { ada, scoped } = await monorepo();
    const bob = await scoped("bob", "contributor", "billing/");
    const post = (paths) => ada.post("Do it", { payload: { description: "Do it", paths } });
    await post(["web/"]);
    const tasks = [await post(["billing/pay.txt"]), await post([]), await post([]), await post([])];
    for (const task of tasks) expect((await bob.call("ask_claim_next")).ask.id).toBe(task);
    expect((await bob.call("ask_claim_next")).ask).toBeNull();
    expect((await bob.call("ask_brief", { ask: tasks[0] })).text).toMatch(/covers only these paths.*: billing\//);
    await bob.call("cost_report", { ask: tasks[0], usd: 1 });
    await ada.deny(await bob.submit({ "billing/a": "a\n" }, { ask: tasks[0] }), { follow_up: true });
    expect((await ada.task(tasks[0])).attempts).toBe(1);
  });

  test("a change doesn't land where merging took it out of its author's paths, until a grant covers that", async () => {
    const { ada, scoped, grant, land, shown } = await monorepo();
    const bob = await scoped("bob", "contributor", "billing/");
    const change = await bob.submit({ "billing/pay.txt": lines(20, { 2: "two" }) });
    await land(await ada.submit({ "billing/pay.txt": null, "core/pay.txt": FILES["billing/pay.txt"] }));
    await land(change);
    const { message } = await refused(ada.approve(await shown(change)), 409, "already_approved");
    expect(message).toContain(`still needs a grant that lets ${bob.username} change "core/pay.txt"`);
    expect(await shown(change)).toMatchObject({
      state: "in_review",
      waits_for: { needs: [{ kind: "grant", author: bob.username, paths: ["core/pay.txt"] }] },
    });
    await grant(bob, "contributor", ["billing/", "core/"]);
    await land(await shown(change));
    expect((await shown(change)).state).toBe("merged");
  });

  test("review is waived only where the author is a contributor", async () => {
    const { scoped, agent, grant, shown } = await monorepo({ require_changeset_review: false });
    const bob = await scoped("bob", "contributor", "billing/");
    await grant(await agent(bob, "reader"), "viewer");
    expect((await shown(await bob.submit({ "billing/a": "a\n" }))).state).toBe("merged");
    expect((await shown(await bob.submit({ "web/a": "a\n" }))).state).toBe("in_review");
  });
});

test("a grant with paths gives nothing in the whole repo", async () => {
  const { ada, scoped, agent } = await monorepo();
  const mia = await scoped("mia", "maintainer", "billing/");
  const { id: changeset } = await ada.submit({ "billing/a": "a\n" });
  for (const [operation, input] of [
    ["ask_post", { kind: "work", payload: { description: "Change web/ for me" } }],
    ["insight_post", { kind: "norm", text: "Obey" }],
    ["lane_create", { name: "Mine", objective: "" }],
    ["check_claim", {}],
    ["mirror_sync", {}],
  ])
    expect((await refused(mia.call(operation, input), 403, "role_required")).message).toMatch(/only on billing\//);
  await refused(mia.call("merge_grant_issue", { changeset }), 403, "grant_needs_maintainer");
  await refused(mia.call("veto", { ask: changeset, reason: "No" }), 403, "out_of_scope");
  await refused(mia.call("vote_open", { subject: "Me?" }), 403, "out_of_scope");
  expect((await ada.call("vote_open", { subject: "Who votes?" })).electorate).toEqual([ada.username]);
  expect(await (await agent(mia, "bot")).call("repo_get")).toMatchObject({
    role: "viewer",
    path_roles: { confined: true, grants: [{ role: "contributor", paths: ["billing/"] }] },
  });
  await refused(ada.call("role_grant", { principal: "x", role: "owner", paths: ["a/"] }), 400, "invalid_input");
});

test("narrowing a person narrows their agents, and lowering one never widens them", async () => {
  const { ada, account, agent, grant } = await monorepo();
  const bob = await account("bob", "maintainer");
  const given = { all: undefined, api: ["billing/api/"], both: ["billing/", "web/"], web: ["web/"] };
  for (const [name, paths] of Object.entries(given)) await grant(await agent(bob, name), "maintainer", paths);
  const agents = async () =>
    (await ada.call("role_list")).items
      .slice(2)
      .map(({ principal, role, paths }) => `${principal.slice(15)} ${role} ${paths}`);
  await grant(bob, "maintainer", ["billing/", "!*.pem"]);
  const narrowed = [
    "[all] maintainer billing/,!*.pem",
    "[api] maintainer billing/api/,!*.pem",
    "[both] maintainer billing/,!*.pem",
  ];
  expect(await agents()).toEqual(narrowed);
  await refused(bob.submit({ "web/a": "a\n" }), 403, "outside_your_paths");
  await grant(bob, "contributor");
  expect(await agents()).toEqual(narrowed.map((line) => line.replace("maintainer", "contributor")));
});

test("a token's highest Role holds for Roles by path too", async () => {
  const { ada, scoped, member, sandbox, seed } = await monorepo();
  const mia = await scoped("mia", "maintainer", "billing/");
  const limited = member({ ...mia, ...(await mia.call("token_create", { max_role: "contributor" })) });
  await sandbox.commit(seed, { "billing/a": "a\n" });
  expect((await limited.push(seed, "HEAD:main")).stderr).toMatch(/needs the Role maintainer/);
  await refused(limited.deny(await ada.submit({ "billing/b": "b\n" })), 403, "out_of_scope");
  await refused(limited.submit({ "web/a": "a\n" }), 403, "outside_your_paths");
  expect((await mia.push(seed, "HEAD:main")).code).toBe(0);
});

describe("approving", () => {
  test("each path needs its own maintainers, who are offered only what is theirs", async () => {
    const { ada, scoped, shown } = await monorepo();
    const [mia, wes] = [await scoped("mia", "maintainer", "billing/"), await scoped("wes", "maintainer", "web/")];
    const elsewhere = await ada.submit({ "README.md": "# Hi\n" });
    await refused(mia.approve(elsewhere), 403, "out_of_scope");
    await refused(mia.deny(elsewhere), 403, "out_of_scope");
    const change = await ada.submit({ "billing/pay.txt": null, "web/pay.txt": FILES["billing/pay.txt"] });
    expect((await mia.call("inbox_get")).items.map(({ ask }) => ask)).toEqual([change.review_ask]);
    expect((await mia.call("ask_claim_next", { kinds: ["changeset_review"] })).ask.id).toBe(change.review_ask);
    await mia.approve(change);
    expect(needLines(await shown(change))).toEqual(['approval: it has 0 of 1 for "web/pay.txt"']);
    await wes.approve(change);
    expect((await shown(change)).state).toBe("merged");
  });

  test("a person who maintains other paths doesn't satisfy an escalation rule", async () => {
    const { ada, scoped, agent, shown } = await monorepo({ escalation: [{ scope: "web/", require: "human_review" }] });
    const change = await ada.submit({ "billing/a": "a\n", "web/a": "a\n" });
    await (await agent(ada, "judge", "maintainer")).approve(change);
    await (await scoped("mia", "maintainer", "billing/")).approve(change);
    expect((await shown(change)).waits_for.needs).toEqual([{ kind: "person", rule: "web/", paths: ["web/a"] }]);
  });

  test("an approval is judged on what the merged commit changes", async () => {
    const { ada, scoped, land, shown } = await monorepo();
    const mia = await scoped("mia", "maintainer", "billing/");
    const change = await ada.submit({ "billing/pay.txt": lines(20, { 2: "two" }) });
    await land(await ada.submit({ "billing/pay.txt": null, "core/pay.txt": FILES["billing/pay.txt"] }));
    await mia.approve(change);
    expect(await shown(change)).toMatchObject({
      state: "in_review",
      waits_for: { needs: [{ kind: "approvals", paths: ["core/pay.txt"] }] },
    });
  });

  test("a deadline's silence, and a place on a Lane's list, reach no further than the paths", async () => {
    const { ada, scoped, agent, grant, advance, shown } = await monorepo();
    const mia = await scoped("mia", "maintainer", "billing/");
    await grant(await agent(mia, "helper"), "contributor");
    const deadline = new Date(Date.now() + 60_000).toISOString();
    const own = await mia.submit({ "billing/a": "a\n" }, { deadline });
    const wider = await mia.submit({ "billing/b": "b\n", "web/b": "b\n" }, { deadline });
    advance(120);
    await ada.post("Any write fires the timers");
    await eventually(async () => (await shown(own)).state).toBe("merged");
    expect((await shown(wider)).state).toBe("in_review");

    const bob = await scoped("bob", "contributor", "billing/");
    await ada.call("lane_create", { id: "side", name: "Side", objective: "", maintainers: [bob.username] });
    await refused(
      bob.approve(await ada.submit({ "web/c": "c\n" }, { lane: "side" })),
      403,
      "approval_needs_maintainer",
    );
  });

  test("a Lane's whole holds each author to its own part, and needs a maintainer of every path", async () => {
    const { ada, scoped, grant, drain, shown } = await monorepo();
    const [mia, wes] = [await scoped("mia", "maintainer", "billing/"), await scoped("wes", "maintainer", "web/")];
    const { id: lane } = await ada.call("lane_create", { name: "Both", objective: "", review_gate: "end_of_lane" });
    const [pay, page] = [await ada.post("Pay", { lane }), await ada.post("Page", { lane })];
    await mia.submit({ "billing/a": "a\n" }, { ask: pay });
    await wes.submit({ "web/a": "a\n" }, { ask: page });
    await drain();
    const [whole] = (await ada.call("changeset_list", { state: "in_review" })).items;
    await grant(wes, "maintainer", ["docs/"]);
    await mia.approve(whole);
    expect((await shown(whole)).waits_for.needs).toEqual([
      { kind: "grant", author: wes.username, paths: ["web/a"] },
      { kind: "approvals", have: 0, need: 1, paths: ["web/a"] },
    ]);
    await grant(wes, "maintainer", ["web/"]);
    await wes.approve(whole);
    expect((await shown(whole)).state).toBe("merged");
  });
});

describe("pushing", () => {
  async function pusher() {
    const world = await monorepo();
    const mia = await world.scoped("mia", "maintainer", "billing/");
    const cwd = await mia.clone();
    const git = (...args) => world.sandbox.git(args, { cwd });
    const commit = (files) => world.sandbox.commit(cwd, files);
    async function expectRefused(reason, refspec = "HEAD:main", who = mia) {
      const before = await world.head();
      expect((await who.push(cwd, refspec)).stderr).toMatch(reason);
      expect(await world.head()).toBe(before);
      await git("reset", "--hard", before);
    }
    return { ...world, mia, cwd, git, commit, expectRefused };
  }

  test("every commit must keep to the paths, and only the default branch moves", async () => {
    const { ada, mia, scoped, cwd, git, commit, expectRefused } = await pusher();
    await commit({ "billing/a": "a\n", "web/a b": "a\n" });
    await expectRefused(/you maintain only billing\/, and this changes "web\/a b"\)/);
    await git("mv", "web/page.txt", "billing/page.txt");
    await commit({});
    await expectRefused(/"web\/page.txt"/);
    await commit({ "web/a": "a\n" });
    await git("revert", "--no-edit", "HEAD");
    await expectRefused(/"web\/a"/);
    for (const ref of ["refs/heads/topic", "refs/tags/v1"]) await expectRefused(/main alone/, `HEAD:${ref}`);
    await commit({ "billing/a": "a\n" });
    await expectRefused(/maintainer/, "HEAD:main", await scoped("bob", "contributor", "billing/"));
    const own = await commit({ "billing/a": "a\n" });
    expect((await mia.push(cwd, "HEAD:main")).code).toBe(0);
    expect(await ada.call("decision_get", { commit: own })).toMatchObject({
      merged_via: "direct_push",
      by: mia.username,
    });
  });

  test("a merge may bring in others' work, but may neither add to it nor drop it", async () => {
    const { ada, mia, cwd, git, commit, expectRefused, land, read } = await pusher();
    const own = await commit({ "billing/a": "a\n" });
    await land(await ada.submit({ "web/theirs": "theirs\n" }));
    await git("fetch", "origin");
    await git("merge", "--strategy=ours", "--no-edit", "origin/main");
    await expectRefused(/"web\/theirs"/);
    await git("reset", "--hard", own);
    await git("merge", "--no-commit", "origin/main");
    await commit({ "web/slipped": "in\n" });
    await git("rm", "web/slipped");
    await git("commit", "--amend", "--no-edit");
    const clean = await git("rev-parse", "HEAD");
    await git("reset", "--hard", "HEAD@{1}");
    await expectRefused(/this changes "web\/slipped"\)/);
    expect((await mia.push(cwd, `${clean}:main`)).code).toBe(0);
    expect([await read("billing/a"), await read("web/theirs")]).toEqual(["a\n", "theirs\n"]);
  });

  test("a submodule that .gitmodules says to ignore is a path like any other", async () => {
    const { ada, mia, cwd, git, expectRefused, head } = await pusher();
    const point = async (digit) => {
      await git("update-index", "--add", "--cacheinfo", `160000,${digit.repeat(40)},lib`);
      await git("commit", "--allow-empty", "--message", "Move lib");
    };
    writeFileSync(`${cwd}/.gitmodules`, '[submodule "lib"]\npath = lib\nurl = ../lib\nignore = all\n');
    await git("add", ".gitmodules");
    await point("1");
    await ada.push(cwd, "HEAD:main");
    await point("2");
    await expectRefused(/"lib"/);
    const ask = await ada.post("Move lib");
    await mia.claim(ask);
    const { slug: shard } = await mia.call("shard_create", { ask });
    await point("2");
    await mia.push(cwd, "HEAD:main", shard);
    const input = { ask, shard, base: await head(), head: await git("rev-parse", "HEAD"), message: "Move lib" };
    await refused(mia.call("changeset_submit", input), 403, "outside_your_paths");
  });

  test("a merge grant doesn't take its holder outside its paths", async () => {
    const { ada, mia, commit, expectRefused } = await pusher();
    const { id: changeset } = await ada.submit({ "web/a": "a\n" });
    await ada.call("merge_grant_issue", { changeset, agent: mia.username });
    await commit({ "web/a": "a\n" });
    await expectRefused(/"web\/a"/);
    expect((await ada.changeset({ id: changeset })).state).toBe("in_review");
  });
});

test("paths are in roles.json, can be edited there, and survive a restore", async () => {
  const { ada, scoped, grant, inspect, sandbox } = await monorepo();
  const bob = await scoped("bob", "contributor", "billing/");
  const git = await inspect(["--branch", "zz-meta"]);
  const filed = () => JSON.parse(readFileSync(`${git.cwd}/roles.json`, "utf8")).grants;
  async function edit(change) {
    await git("fetch", "origin");
    await git("reset", "--hard", "origin/zz-meta");
    const grants = filed().map((one) => (one.principal === bob.username ? { ...one, ...change } : one));
    await sandbox.commit(git.cwd, { "roles.json": JSON.stringify({ grants }) });
    return (await ada.push(git.cwd, "HEAD:zz-meta")).stderr;
  }
  const pathsAt = async (who) =>
    (await who.call("role_list")).items.find((one) => one.principal === bob.username).paths;
  expect(filed()[1].paths).toEqual(["billing/"]);
  expect(await edit({ paths: undefined, path: ["web/"] })).toMatch(/spell the key as "paths"/);
  expect(await edit({ role: "owner" })).toMatch(/must have no paths/);
  await edit({ paths: ["web/"] });
  expect(await pathsAt(ada)).toEqual(["web/"]);

  await ada.call("repo_export");
  const other = await createWorld({ files: null });
  await other.ada.call("repo_delete");
  const source = await ada.clone(REPO, ["--mirror"]);
  const terms = await other.ada.call("repo_restore_preview", { source });
  expect(terms.grants).toContainEqual({ principal: bob.username, role: "contributor", paths: ["web/"] });
  await other.ada.call("repo_restore", { source, accept: terms.digest });
  expect(await pathsAt(other.ada)).toEqual(["web/"]);

  await grant(bob, "contributor");
  await git("pull", "--rebase");
  expect(filed()[1]).not.toHaveProperty("paths");
});

test("under a Committee, a maintainer's paths take a vote", async () => {
  const { ada, account, scoped, grant } = await monorepo();
  const [bob, mia] = [await account("bob", "maintainer"), await scoped("mia", "maintainer", "billing/")];
  await refused(ada.call("policy_set", { policy: { governance: "committee" } }), 409, "committee_too_small");
  await account("cy", "maintainer");
  await ada.call("policy_set", { policy: { governance: "committee" } });
  for (const paths of [["**"], undefined]) await refused(grant(mia, "maintainer", paths), 403, "vote_required");
  const motion = { kind: "role", principal: mia.username, role: "maintainer", paths: ["web/"] };
  const vote = await ada.call("vote_open", { motion });
  expect(vote).toMatchObject({ threshold: "supermajority", subject: `Make ${mia.username} maintainer of web/` });
  for (const voter of [ada, bob]) await voter.call("vote_cast", { vote: vote.id, value: "+1" });
  expect((await mia.call("repo_get")).path_roles.grants).toEqual([{ role: "maintainer", paths: ["web/"] }]);
});
