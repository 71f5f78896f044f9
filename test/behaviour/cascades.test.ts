import { expect, test } from "vitest";
import { inBucket } from "../support/database.ts";
import { objectsIn } from "../support/lfs.ts";
import { restoreAccepting } from "../support/restore.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

const PATCH = "--- a/lib.version\n+++ b/lib.version\n@@ -1 +1 @@\n-1.0.0\n+1.0.1\n";
const FIX = { description: "Take lib 1.0.1" };
const npm = (name, ...needs) => ({
  "package.json": JSON.stringify({ name, dependencies: Object.fromEntries(needs.map((need) => [need, "1"])) }),
  "lib.version": "1.0.0\n",
});
const library = (options) => createWorld({ files: npm("lib"), repo: { visibility: "public" }, ...options });

/** Proposes these files in a repo, and has its owner approve them. */
async function land(owner, repo, files, more) {
  const { head: base } = await owner.call("repo_get", { repo });
  const edits = Object.entries(files).map(([path, content]) => ({ path, content }));
  const { review_ask } = await owner.call("changeset_submit", { repo, base, message: "Change", files: edits, ...more });
  await owner.call("ask_answer", { repo, ask: review_ask, action: "grant" });
  await owner.call("queue_drain", { repo });
}

async function host(owner, name, files = npm(name, "lib"), visibility = "public") {
  const { slug } = await owner.call("repo_create", { name, visibility });
  await land(owner, slug, files);
  return slug;
}

const tasksIn = async (who, repo, lane) => (await who.call("ask_list", { repo, lane, kind: "work" })).items;
const finish = async (owner, repo, lane) =>
  land(owner, repo, { "lib.version": "1.0.1\n" }, { ask: (await tasksIn(owner, repo, lane))[0].id });
const statesOf = async (who, cascade) => (await who.call("cascade_get", { cascade })).targets.map(({ state }) => state);
const versionIn = async (who, repo) => (await who.call("file_read", { repo, path: "lib.version" })).content;
const expectSound = async (who, repo = REPO) => expect((await who.call("repo_check", { repo })).findings).toEqual([]);

test("A fix in a library reaches 20 dependents, two at a time, through their own reviews; one ends as needs_human; then ROLL takes it back out", async () => {
  const { ada, account } = await library({ policy: { cascade: { max_concurrent_asks: 2 } } });
  const bob = await account("bob");
  const repos = [];
  for (let number = 10; number < 29; number++) repos.push(await host(ada, `app-${number}`));
  const [stuck, bobs] = [repos[3], await host(bob, "app")];
  repos.push(bobs);
  await bob.call("role_grant", { repo: bobs, principal: ada.username, role: "contributor" });
  await ada.call("lane_create", { id: "fix", name: "Fix", objective: "" });
  await land(ada, REPO, { "lib.version": "1.0.1\n" }, { lane: "fix" });

  const { id } = await ada.call("cascade_start", { ...FIX, patch: PATCH, origin: "fix", tags: ["security_critical"] });
  const [first] = await tasksIn(ada, repos[0], id);
  expect(first.priority).toBeGreaterThan(0);
  const brief = await ada.call("ask_brief", { repo: repos[0], ask: first.id });
  expect(brief.start_from_draft).toBe(true);
  expect(JSON.stringify(brief)).toContain("+1.0.1");

  for (const [done, repo] of repos.entries()) {
    const expected = repos.map((other, index) => {
      if (index < done) return other === stuck ? "needs_human" : "merged";
      return index < done + 2 ? "active" : "queued";
    });
    await eventually(() => statesOf(ada, id)).toEqual(expected);
    await eventually(() => tasksIn(ada, repo, id).catch(() => [])).toHaveLength(1);
    if (repo !== stuck) {
      await finish(repo === bobs ? bob : ada, repo, id);
      continue;
    }
    const [[{ id: ask }], { head: base }] = [await tasksIn(ada, repo, id), await ada.call("repo_get", { repo })];
    const change = { repo, ask, base, message: "Try", files: [{ path: "x", content: "x" }] };
    const { review_ask } = await ada.call("changeset_submit", change);
    await ada.call("ask_answer", { repo, ask: review_ask, action: "deny", payload: { reason: "We can't yet" } });
  }
  await eventually(async () => (await statesOf(ada, id)).at(-1)).toBe("merged");
  const lane = await ada.call("lane_get", { lane: id });
  expect(lane.status).toBe("needs_human");
  expect(lane.related_lanes.map(({ repo }) => repo)).toEqual(repos);
  expect((await bob.call("lane_get", { repo: bobs, lane: id })).origin).toEqual({ repo: REPO, lane: id });

  const order = { lane: "fix", reason: "It breaks Unicode" };
  expect((await ada.call("roll", { ...order, dry_run: true })).downstream).toHaveLength(19);
  expect(await versionIn(ada, repos[0])).toBe("1.0.1\n");
  const { downstream } = await ada.call("roll", order);
  expect(downstream.map(({ state }) => state)).toEqual([...Array(18).fill("merged"), "in_review"]);
  for (const repo of [REPO, ...repos]) expect(await versionIn(ada, repo)).toBe(repo === bobs ? "1.0.1\n" : "1.0.0\n");
  expect((await ada.call("roll", order)).downstream).toEqual([downstream.at(-1)]);

  const { review_ask } = await bob.call("changeset_get", { repo: bobs, changeset: downstream.at(-1).revert });
  await bob.call("ask_answer", { repo: bobs, ask: review_ask, action: "grant" });
  await eventually(() => statesOf(ada, id)).toEqual(repos.map((repo) => (repo === stuck ? "needs_human" : "rolled")));
  expect(await versionIn(bob, bobs)).toBe("1.0.0\n");
  expect((await ada.call("roll", order)).downstream).toEqual([]);
  for (const [who, repo] of [
    [ada, REPO],
    [ada, repos[0]],
    [bob, bobs],
  ])
    await expectSound(who, repo);
}, 120_000);

test("dependents are found in each kind of manifest, and an indirect one waits for the one that it goes through", async () => {
  const { ada } = await library({
    files: {
      ...npm("lib"),
      "rs/Cargo.toml": '[package]\nname = "lib-rs"\n',
      "go/go.mod": "module example.com/lib\n",
      "py/pyproject.toml": '[project]\nname = "Lib_Py"\n',
    },
  });
  const direct = [
    await host(ada, "go", { "go.mod": "module example.com/app\nrequire example.com/lib v1.0.0\n" }),
    await host(ada, "js", npm("js", "lib", "top")),
    await host(ada, "py", { "pyproject.toml": '[project]\nname = "app"\ndependencies = ["lib-py>=1"]\n' }),
    await host(ada, "rs", { "Cargo.toml": '[dependencies]\nlib-rs = "1"\n' }),
  ];
  const top = await host(ada, "top", npm("top", "js"));
  await host(ada, "namesake", { "Cargo.toml": '[dependencies]\nlib = "1"\n' });

  const { targets } = await ada.call("cascade_start", { ...FIX, patch: PATCH, dry_run: true });
  expect(targets.map(({ repo, through }) => [repo, through])).toEqual([
    ...direct.map((repo) => [repo, []]),
    [top, [direct[1]]],
  ]);
  expect(targets.map(({ patch_applies }) => patch_applies)).toEqual([false, true, false, false, true]);
  await refused(ada.call("cascade_start", { ...FIX, package: "nothing" }), 404, "package_not_found");
  await refused(ada.call("cascade_start", { ...FIX, patch: "Just words" }), 400, "bad_patch");
  expect((await ada.call("cascade_list")).items).toEqual([]);

  const rust = await ada.call("cascade_start", { ...FIX, package: "lib-rs", patch: PATCH });
  expect((await tasksIn(ada, direct[3], rust.id))[0].payload.description).toContain(PATCH);
  const { id } = await ada.call("cascade_start", { ...FIX, package: "lib" });
  expect(await statesOf(ada, id)).toEqual(["active", "queued"]);
  await finish(ada, direct[1], id);
  await eventually(() => tasksIn(ada, top, id).catch(() => [])).toHaveLength(1);
  await finish(ada, top, id);
  await eventually(async () => (await ada.call("cascade_get", { cascade: id })).status).toBe("merged");
});

test("a private source reaches only those confirmed, and is an opaque id to those who can't read it", async () => {
  const { ada, anonymous } = await library({ repo: { visibility: "private" } });
  const [told, untold] = [await host(ada, "told"), await host(ada, "untold")];
  await refused(ada.call("cascade_start", FIX), 409, "confirmation_required");
  const { id: lane } = await ada.call("cascade_start", { ...FIX, confirm: [told] });
  expect((await ada.call("lane_list", { repo: untold })).items).toHaveLength(1);
  expect((await ada.call("lane_get", { repo: told, lane })).origin.repo).toBe(REPO);
  const seen = await anonymous.call("lane_get", { repo: told, lane });
  expect(seen.origin.repo).toMatch(/^repo-\w+$/);
  expect(JSON.stringify(seen)).not.toContain(REPO);
});

test("a stranger's task waits to be accepted, and the starter learns nothing of a dependent that it can't read", async () => {
  const { ada, account, anonymous } = await library();
  const [bob, eve] = [await account("bob"), await account("eve")];
  const own = await host(ada, "own", undefined, "private");
  const [open, secret] = [await host(bob, "open"), await host(bob, "secret", undefined, "private")];
  await bob.call("role_grant", { repo: secret, principal: eve.username, role: "contributor" });
  const { id: cascade, targets } = await ada.call("cascade_start", FIX);
  expect(targets.map(({ repo, state }) => [repo, state])).toEqual([
    [own, "active"],
    [open, "awaiting_acceptance"],
  ]);
  await refused(ada.call("cascade_start", { ...FIX, confirm: [secret] }), 400, "not_a_dependent");
  const seen = JSON.stringify([
    await anonymous.history(),
    await anonymous.call("cascade_list"),
    await anonymous.call("lane_get", { lane: cascade }),
  ]);
  expect(seen).not.toMatch(/\/own|secret/);
  expect(new Set(seen.match(/repo-\w{10}/g)).size).toBe(3);

  const [task] = await tasksIn(bob, secret, cascade);
  expect(task.state).toBe("blocked");
  await refused(eve.call("cascade_accept", { repo: secret, cascade }), 403, "out_of_scope");
  await expect(eve.call("ask_retry", { repo: secret, ask: task.id })).rejects.toMatchObject({ status: 403 });
  await expect(eve.call("ask_claim", { repo: secret, ask: task.id })).rejects.toMatchObject({ status: 409 });
  for (const repo of [open, secret]) await bob.call("cascade_accept", { repo, cascade });
  await eventually(() => statesOf(ada, cascade)).toEqual(["active", "active"]);
  await finish(bob, secret, cascade);
  expect((await ada.call("roll", { lane: cascade, reason: "No" })).downstream).toEqual([]);
  const reviews = await bob.call("ask_list", { repo: secret, kind: "changeset_review", unanswered: true });
  expect(reviews.items).toHaveLength(1);
});

test("a cascade stops at its budget, and hold_cascades withholds the tasks in and below its Lanes", async () => {
  const { ada } = await library({ policy: { cascade: { max_concurrent_asks: 1, budget_cap_usd: 1 } } });
  const [repo] = [await host(ada, "a"), await host(ada, "b")];
  const { id } = await ada.call("cascade_start", FIX);
  const [{ id: ask }] = await tasksIn(ada, repo, id);
  await ada.call("ask_claim", { repo, ask });
  await ada.call("cost_report", { repo, ask, usd: 2 });
  await finish(ada, repo, id);
  const shown = () => ada.call("cascade_get", { cascade: id });
  await eventually(() => statesOf(ada, id)).toEqual(["merged", "queued"]);
  expect(await shown()).toMatchObject({ status: "needs_human", spent_usd: 2, paused: expect.stringContaining("$1") });
  await ada.call("policy_set", { policy: { cascade: { budget_cap_usd: 5 } } });
  await eventually(() => statesOf(ada, id)).toEqual(["merged", "active"]);

  await ada.call("policy_set", { repo, policy: { budget: { monthly_cap_usd: 1, on_exhausted: "hold_cascades" } } });
  await ada.call("lane_create", { repo, id: "below", name: "Below", objective: "", origin: id });
  for (const lane of [id, "below"])
    await refused(ada.claim(await ada.post("More", { repo, lane }), { repo }), 409, "budget_exhausted");
  await ada.claim(await ada.post("Routine", { repo }), { repo });
});

test.skipIf(inBucket)(
  "a cascade that a crash cut short misses and doubles no repo, goes on in local mode, and is left alone in a restored copy",
  async () => {
    const world = await library({ policy: { cascade: { max_concurrent_asks: 2 } } });
    const repos = [await host(world.ada, "a"), await host(world.ada, "b"), await host(world.ada, "c")];
    await world.stop();
    // The second dependent's draft can't be stored: it has its place, and no Lane.
    const breaking = (real) =>
      real.dir.endsWith("/b") ? Object.assign(real, { store: () => Promise.reject(new Error("Cut short")) }) : real;
    const dying = await world.start({ daemon: false, onError() {}, intercept: { repository: breaking } });
    const before = world.member(world.ada, dying.url);
    const { id } = await before.call("cascade_start", { ...FIX, patch: PATCH });
    expect((await before.call("lane_list", { repo: repos[1] })).items).toHaveLength(1);
    await dying.stop();

    const server = await world.start();
    await eventually(() => tasksIn(world.member(world.ada, server.url), repos[1], id).catch(() => [])).toHaveLength(1);
    await server.stop();
    const ada = world.member(world.ada, (await world.start({ daemon: false })).url);
    await ada.call("policy_set", { policy: { review: { max_attempts: 4 } } });
    await restoreAccepting(ada, { source: `${world.sandbox.home}/repos/${REPO}`, name: "copy" });
    await finish(ada, repos[0], id);
    for (const repo of repos) expect(await tasksIn(ada, repo, id)).toHaveLength(1);
    const copy = await ada.call("cascade_get", { repo: REPO.replace("hello", "copy"), cascade: id });
    expect(copy.targets.map(({ state }) => state)).toEqual(["active", "active", "queued"]);
    expect(copy.paused).toContain("restored");
    await expectSound(ada);
  },
);

test("ROLL follows a cascade that a dependent started in turn, and a dependent's root Lane covers what arrives", async () => {
  const { ada } = await library();
  const [app, site] = [await host(ada, "app"), await host(ada, "site", npm("site"))];
  const { id } = await ada.call("cascade_start", FIX);
  await ada.call("hold", { repo: app, lane: "_repo" });
  expect((await ada.call("lane_get", { repo: app })).related_lanes).toEqual([
    { repo: app, lane: id, origin: { repo: REPO, lane: id }, status: "held" },
  ]);
  await ada.call("resume", { repo: app, lane: "_repo" });
  await finish(ada, app, id);
  await land(ada, site, npm("site", "app"));
  const next = await ada.call("cascade_start", { repo: app, ...FIX, origin: id });
  await finish(ada, site, next.id);

  const { downstream } = await ada.call("roll", { lane: id, reason: "It breaks Unicode" });
  expect(downstream).toMatchObject([app, site].map((repo) => ({ repo, state: "merged" })));
  expect(await versionIn(ada, site)).toBe("1.0.0\n");
  const { history } = await ada.call("lane_get", { repo: app, lane: next.id });
  expect(history).toContainEqual(expect.objectContaining({ type: "CASCADE_UPDATE", rolled: true }));
});

test("a patch's new file becomes a pointer under LFS, and the patch does not apply under any other filter", async () => {
  const { ada, sandbox } = await library();
  const under = (filter) => ({ ".gitattributes": `*.dat filter=${filter}\n` });
  const large = await host(ada, "large", { ...npm("large", "lib"), ...under("lfs") });
  const secret = await host(ada, "secret", { ...npm("secret", "lib"), ...under("crypt") });
  const { id } = await ada.call("cascade_start", {
    ...FIX,
    patch: "--- /dev/null\n+++ b/a.dat\n@@ -0,0 +1 @@\n+data\n",
  });
  async function draftIn(repo) {
    await eventually(() => tasksIn(ada, repo, id).catch(() => [])).toHaveLength(1);
    return (await ada.call("changeset_list", { repo, state: "draft" })).items[0]?.id;
  }
  const { lfs } = await ada.call("file_read", { repo: large, changeset: await draftIn(large), path: "a.dat" });
  expect(lfs.size).toBe(5);
  expect(objectsIn(sandbox.path(sandbox.home, "repos", large, "lfs/objects"))).toEqual([lfs.oid]);
  expect(await draftIn(secret)).toBeUndefined();
});
