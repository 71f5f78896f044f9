import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { createWorld, eventually, refused } from "../support/world.ts";

const CHANGE = { "a.txt": "a\n" };
const CHECKS = [{ name: "test", run: "true" }];
const inAnHour = () => new Date(Date.now() + 3_600_000).toISOString();

/** `bob` has submitted a change for a task, and has committed the same in the checkout `seed`. */
async function scene(policy) {
  const world = await createWorld({ policy });
  const { ada, account, sandbox, seed, head } = world;
  const [bob, mia] = [await account("bob", "contributor"), await account("mia", "maintainer")];
  const task = await ada.post("Add a");
  const change = await bob.submit(CHANGE, { ask: task });
  const commit = await sandbox.commit(seed, CHANGE);
  async function expectRejected(reason, refspec = "HEAD:main", who = bob) {
    const before = await head();
    const { code, stderr } = await who.push(seed, refspec);
    expect(stderr).toMatch(reason);
    expect([code === 0, await head()]).toEqual([false, before]);
  }
  const issue = (more, who = mia) => who.call("merge_grant_issue", { changeset: change.id, ...more });
  return { ...world, bob, mia, task, change, commit, issue, expectRejected };
}

test("the holder pushes exactly that change, once, and the Changeset and its task land", async () => {
  const { ada, bob, mia, account, task, change, commit, issue, expectRejected, sandbox, seed } = await scene();
  const git = (...args) => sandbox.git(args, { cwd: seed });
  const grant = { issued_to: bob.username, issued_by: mia.username, single_use: true };
  expect((await issue()).merge_grant).toEqual({ ...grant, consumed_at: null });
  await refused(issue(), 409, "grant_open");

  await expectRejected(/maintainer/, "HEAD:main", await account("eve", "contributor"));
  await expectRejected(/main alone/, "HEAD:refs/heads/topic");
  await expectRejected(/one commit/, ":main");
  await git("commit", "--amend", "--message", "Add\n\nZz-Changeset: cs-0123456789");
  await expectRejected(/trailer/);
  await sandbox.commit(seed, { extra: "extra\n" });
  await expectRejected(/one commit/);
  await git("reset", "--soft", "HEAD~2");
  await git("commit", "--message", "Both");
  await expectRejected(/exactly the change/);

  await git("reset", "--hard", commit);
  expect(await bob.push(seed, "HEAD:main")).toMatchObject({ code: 0 });
  expect(await ada.changeset(change)).toMatchObject({
    state: "merged",
    commit,
    merge_grant: { ...grant, consumed_at: expect.any(String) },
  });
  expect(await ada.call("decision_get", { commit })).toMatchObject({
    merged_via: "merge_grant",
    changeset: change.id,
    by: bob.username,
    verified_against_diff: true,
  });
  expect((await ada.task(task)).state).toBe("landed");
  await sandbox.commit(seed, { more: "more\n" });
  await expectRejected(/maintainer/);
  expect((await ada.call("repo_check")).findings).toEqual([]);
});

test("after the head has moved, the commit must keep what landed", async () => {
  const { ada, bob, change, issue, land, inspect, sandbox, read } = await scene();
  await issue();
  await land(await ada.submit({ "b.txt": "b\n" }));
  const git = await inspect();
  await git("fetch", "origin", `refs/zz/changesets/${change.id}`);
  const undoing = await git("commit-tree", "FETCH_HEAD^{tree}", "-p", "HEAD", "-m", "Add a");
  expect((await bob.push(git.cwd, `${undoing}:main`)).stderr).toContain("exactly the change");
  await git("merge", "--squash", "FETCH_HEAD");
  await sandbox.commit(git.cwd, {});
  expect(await bob.push(git.cwd, "HEAD:main")).toMatchObject({ code: 0 });
  expect([await read("a.txt"), await read("b.txt")]).toEqual(["a\n", "b\n"]);
});

test.each([
  ["is revoked", ({ mia, change }) => mia.call("merge_grant_revoke", { changeset: change.id })],
  ["expires", ({ advance, ada }) => advance(3_601) ?? ada.post("Any write settles what is due")],
])("the queue leaves an approved change to the holder until the grant %s", async (_, end) => {
  const world = await scene();
  const { ada, change, issue, land } = world;
  await issue({ expires_at: inAnHour() });
  await land(change);
  expect((await ada.ask(change.submit_ask)).waiting_for[0].reason).toContain("merge grant");
  await end(world);
  await eventually(() => ada.changeset(change)).toMatchObject({ state: "merged", merge_grant: null });
});

test.each([
  ["its expiry", ({ advance }) => advance(3_601), /expired|maintainer/],
  ["revoking it", ({ ada, change }) => ada.call("merge_grant_revoke", { changeset: change.id }), /maintainer/],
  ["a HOLD", ({ ada }) => ada.call("hold"), /is held/],
  ["a VETO", ({ ada, change }) => ada.call("veto", { ask: change.id, reason: "No" }), /maintainer/],
  ["a STOP of the holder", ({ ada, bob }) => ada.call("stop", { agent: bob.username, reason: "No" }), /is stopped/],
  ["a STOP of the issuer", ({ ada, mia }) => ada.call("stop", { agent: mia.username, reason: "No" }), /no longer/],
  [
    "a report",
    ({ ada, change }) => ada.call("report_file", { kind: "tainted", changeset: change.id, reason: "Odd" }),
    /tainted/,
  ],
  ["new checks", ({ ada }) => ada.call("policy_set", { policy: { checks: CHECKS } }), /has checks/],
  [
    "a block_merges that fires later",
    ({ ada }) =>
      ada.call("tripwire_set", { tripwire: { id: "a", when: { path_touched: "a.txt" }, action: "block_merges" } }),
    /tripwire a/,
  ],
])("%s keeps the holder from pushing", async (_, act, reason) => {
  const world = await scene();
  await world.issue({ expires_at: inAnHour() });
  await act(world);
  await world.expectRejected(reason);
  expect((await world.ada.changeset(world.change)).reviews).toEqual([]);
});

test("a grant is one approval, and none from a coordinator who could not approve", async () => {
  const { ada, bob, mia, account, change, issue, expectRejected, seed } = await scene({
    review: { reviewers_required: 2 },
  });
  const cal = await account("cal", "contributor");
  await refused(issue({}, cal), 403, "grant_needs_maintainer");
  await ada.call("lane_update", { coordinators: [cal.username] });
  await issue({}, cal);
  await expectRejected(/needs 2 approvals/);
  await cal.call("merge_grant_revoke", { changeset: change.id });
  await issue({}, mia);
  await expectRejected(/needs 1 more approval/);
  await ada.approve(change);
  expect(await bob.push(seed, "HEAD:main")).toMatchObject({ code: 0 });
});

test("a grant that could never be used is refused", async () => {
  const { ada, change, issue } = await scene();
  await refused(issue({ agent: "nobody@example.com" }), 409, "holder_has_no_role");
  await refused(issue({ expires_at: "2001-01-01T00:00:00Z" }), 400, "invalid_input");
  await refused(ada.call("merge_grant_revoke", { changeset: change.id }), 404, "grant_not_found");
  await ada.call("policy_set", { policy: { checks: CHECKS } });
  await refused(issue(), 409, "checks_required");
  await ada.deny(change);
  await refused(issue(), 409, "changeset_closed");
});

test("a maintainer who holds a grant lands the Changeset by it", async () => {
  const { ada, mia, commit, issue, seed } = await scene();
  await issue({ agent: mia.username }, ada);
  await mia.push(seed, "HEAD:main");
  expect((await ada.call("decision_get", { commit })).merged_via).toBe("merge_grant");
});

test("in local mode, it is enforced on a push to a path", async () => {
  const { checkout, ok, json, git, run, commit, path } = createSandbox();
  const cwd = await checkout();
  const api = (name, input) =>
    json(["api", name, JSON.stringify({ repo: "ada@example.com/hello", ...input })], { cwd });
  await ok(["init"], { cwd });
  await ok(["repo", "grant", "bob@example.com", "contributor"], { cwd });
  const { clone_url, head: base } = await api("repo_get");
  const { id } = await api("changeset_submit", { base, message: "Add", files: [{ path: "a.txt", content: "a\n" }] });
  await git(["clone", "--quiet", clone_url, "bob"]);
  const push = () => run("git", ["push"], { cwd: path("bob"), env: { ZZ_PUSHER: "bob@example.com" } });
  const pushed = await commit("bob", CHANGE);
  expect((await push()).stderr).toContain("maintainer");

  const issued = await ok(["repo", "merge-grant", id, "--to", "bob@example.com", "--expires", "2h"], { cwd });
  expect(issued).toContain("to bob@example.com");
  expect(issued).toContain(`git fetch zz refs/zz/changesets/${id}`);
  await commit("bob", { extra: "extra\n" });
  expect((await push()).stderr).toContain("one commit");
  await git(["reset", "--hard", pushed], { cwd: "bob" });
  expect(await push()).toMatchObject({ code: 0 });
  expect(await api("decision_get", { commit: pushed })).toMatchObject({ merged_via: "merge_grant", changeset: id });
});
