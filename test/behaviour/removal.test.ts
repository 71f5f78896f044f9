import { describe, expect, test } from "vitest";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

const CHECK = { name: "test", run: "true" };
const roleOf = async (someone) => (await someone.call("repo_get")).role;
const grantsIn = async ({ ada }) => (await ada.call("role_list")).items.map((one) => `${one.principal} ${one.role}`);
const holdersIn = async ({ ada }) => (await ada.call("repo_status")).claims.map(({ holder }) => holder);

async function expectSound({ ada }) {
  await ada.call("repo_export");
  expect((await ada.call("repo_check", { full: true })).findings).toEqual([]);
}

/** Bob and his agent are both maintainers, and each holds a claim with no lease. */
async function withBob(options) {
  const world = await createWorld(options);
  const bob = await world.account("bob", "maintainer");
  const bot = await world.agent(bob, "bot", "maintainer");
  for (const holder of [bob, bot]) await holder.claim(await world.ada.post("Work"));
  return { ...world, bob, bot };
}

async function pushRoles({ ada, sandbox }, grants) {
  await ada.call("repo_export");
  const cwd = await ada.clone(REPO, ["--branch", "zz-meta"]);
  const listed = Object.entries(grants).map(([principal, role]) => ({ principal, role }));
  await sandbox.commit(cwd, { "roles.json": JSON.stringify({ grants: listed }) });
  return ada.push(cwd, "zz-meta");
}

async function pass({ ada }, motion) {
  const { id: vote } = await ada.call("vote_open", { motion });
  return { vote, ...(await ada.call("vote_cast", { vote, value: "+1" })) };
}

const WAYS = {
  "an owner": ({ ada, bob }, role) =>
    role
      ? ada.call("role_grant", { principal: bob.username, role })
      : ada.call("role_revoke", { principal: bob.username }),
  async "a vote"(world, role) {
    await world.ada.call("policy_set", { policy: { committee: [world.ada.username] } });
    await pass(world, { kind: "role", principal: world.bob.username, role });
  },
  "a push to zz-meta": (world, role) =>
    pushRoles(world, {
      [world.ada.username]: "owner",
      [world.bot.username]: "maintainer",
      ...(role && { [world.bob.username]: role }),
    }),
};

describe.each(Object.entries(WAYS))("by %s", (_, setRole) => {
  test("revoking a person ends their agents' grants and all their claims", async () => {
    const world = await withBob();
    const { ada, bob, bot, sandbox, seed } = world;
    await setRole(world, null);
    await sandbox.commit(seed, { "late.txt": "late\n" });
    for (const gone of [bob, bot]) {
      expect((await gone.push(seed, "HEAD:main")).code).not.toBe(0);
      await refused(gone.call("repo_get"), 404, "repo_not_found");
    }
    expect([await grantsIn(world), await holdersIn(world)]).toEqual([[`${ada.username} owner`], []]);
    await expectSound(world);
    const gitDir = `${sandbox.home}/repos/${REPO}`;
    expect(await sandbox.git(["--git-dir", gitDir, "show", "zz-meta:roles.json"])).not.toContain("bob");
  });

  test("lowering a person lowers their agents, and they keep the claims that they could still take", async () => {
    const world = await withBob({ files: null });
    await setRole(world, "contributor");
    expect([await roleOf(world.bob), await roleOf(world.bot)]).toEqual(["contributor", "contributor"]);
    expect(await holdersIn(world)).toHaveLength(2);
  });
});

test("someone who has a Role only through an agent is removed by their own name", async () => {
  const { ada, account, agent } = await createWorld({ files: null });
  const bob = await account("bob");
  const bot = await agent(bob, "bot", "maintainer");
  expect(await ada.call("role_revoke", { principal: bob.username })).toMatchObject({ agents: [bot.username] });
  await refused(bot.call("repo_get"), 404, "repo_not_found");
  await refused(ada.call("role_revoke", { principal: bob.username }), 404, "grant_not_found");
});

test("a person's own agent is not the owner that lets them step down, by any route", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const bot = await world.agent(ada, "bot", "owner");
  await refused(ada.call("role_revoke", { principal: ada.username }), 409, "last_owner");
  await refused(ada.call("role_grant", { principal: ada.username, role: "viewer" }), 409, "last_owner");
  await refused(pass(world, { kind: "role", principal: ada.username, role: null }), 409, "last_owner");
  expect((await pushRoles(world, { [bot.username]: "owner" })).stderr).toContain("no owner");
});

test("under a Committee, a member's seat can't be ended by way of their person's lesser grant", async () => {
  const world = await createWorld({ files: null });
  const bob = await world.account("bob", "viewer");
  await world.agent(bob, "bot", "maintainer");
  for (const name of ["mia", "max"]) await world.account(name, "maintainer");
  await world.ada.call("policy_set", { policy: { governance: "committee" } });
  await refused(world.ada.call("role_revoke", { principal: bob.username }), 403, "vote_required");
});

test("on a public repo, whoever is removed keeps no seat, Lane, merge grant, approval or ballot", async () => {
  const world = await withBob({ repo: { visibility: "public" }, policy: { review: { reviewers_required: 2 } } });
  const { ada, bob, bot } = world;
  const lists = { coordinators: [bot.username], maintainers: [bob.username] };
  const { id: lane } = await ada.call("lane_create", { name: "side", objective: "", ...lists });
  const writer = await world.agent(ada, "writer");
  const [approved, granted] = [await writer.submit({ a: "a\n" }, { lane }), await writer.submit({ b: "b\n" })];
  await bob.approve(approved);
  await ada.call("merge_grant_issue", { changeset: granted.id, agent: bot.username });
  const { letter: seat } = await bot.call("seat_take", { concern: "tests" });
  const { id: vote } = await ada.call("vote_open", { subject: "Tabs?" });

  await ada.call("role_revoke", { principal: bob.username });
  expect(await holdersIn(world)).toEqual([]);
  expect(await ada.call("lane_get", { lane })).toMatchObject({ coordinators: [ada.username], maintainers: [] });
  expect((await ada.call("seat_get", { seat })).ended).toMatchObject({ cause: "ended" });
  expect((await ada.changeset(granted)).merge_grant).toBeNull();
  await refused(bob.call("vote_cast", { vote, value: "-1" }), 403, "not_in_electorate");
  await world.land(approved);
  expect((await ada.changeset(approved)).state).toBe("in_review");
  await expectSound(world);
});

test("a maintainer who is lowered loses the review, check run and Lane that only a maintainer could have had", async () => {
  const world = await withBob({ policy: { checks: [CHECK] } });
  const { ada, bob, bot } = world;
  const { id: lane } = await bob.call("lane_create", { name: "his", objective: "", maintainers: [bot.username] });
  await ada.approve(await ada.submit({ a: "a\n" }));
  await bot.call("check_claim");
  const [claimed, inLane] = [await ada.submit({ b: "b\n" }), await ada.submit({ c: "c\n" }, { lane })];
  await bob.claim(claimed.review_ask);

  await ada.call("role_grant", { principal: bob.username, role: "contributor" });
  expect((await ada.ask(claimed.review_ask)).claim).toBeNull();
  expect((await ada.call("check_claim")).run).not.toBeNull();
  await refused(bob.approve(inLane), 403, "out_of_scope");
  await ada.call("role_grant", { principal: bob.username, role: "viewer" });
  expect(await holdersIn(world)).toEqual([]);
});

describe("a disabled account", () => {
  test("loses every token, link, wait and claim on every server, and comes back with its Roles alone", async () => {
    const world = await withBob();
    const { ada, bob, bot, member, sandbox } = world;
    const { url } = await world.start();
    const link = await bob.call("sign_in_link_create");
    const { seq: after } = await ada.call("repo_status");
    const waiting = member(bot, url).call("history_list", { after, wait_seconds: 60 });
    waiting.catch(() => {});
    await eventually(async () => (await fetch(`${url}/metrics`)).text()).toContain("zz_waits 1");

    expect(await ada.call("account_disable", { username: bob.username })).toMatchObject({ tokens_ended: 2 });
    await refused(waiting, 401, "account_disabled");
    for (const gone of [bob, bot, member(bob, url)]) await refused(gone.call("whoami"), 401, "account_disabled");
    expect((await sandbox.run("git", ["ls-remote", bot.gitUrl()])).code).not.toBe(0);
    await refused(ada.call("token_create", { agent: bot.username }), 403, "account_disabled");
    await refused(ada.call("invitation_create", { username: bob.username }), 403, "account_disabled");
    await refused(world.forge.localActor(bob.username), 403, "account_disabled");
    expect(await holdersIn(world)).toEqual([]);

    await ada.call("account_enable", { username: bob.username });
    await refused(bot.call("whoami"), 401, "token_revoked");
    await refused(ada.call("sign_in_link_get", { secret: new URL(link.url).hash.slice(1) }), 404, "link_not_found");
    expect(await roleOf(member(await ada.call("token_create", { agent: bot.username })))).toBe("maintainer");
    await expectSound(world);
  });

  test("has approved nothing, and is not the owner that a repo keeps", async () => {
    const world = await createWorld({ policy: { review: { reviewers_required: 2 } } });
    const { ada } = world;
    const bob = await world.account("bob", "owner");
    const change = await (await world.agent(ada, "writer")).submit({ a: "a\n" });
    await bob.approve(change);
    await ada.call("account_disable", { username: bob.username });
    await world.land(change);
    expect((await ada.changeset(change)).state).toBe("in_review");
    await refused(ada.call("role_revoke", { principal: ada.username }), 409, "last_owner");
  });

  test("leaves its repos to a successor, and is never the last admin", async () => {
    const { ada, account, forge } = await createWorld({ files: null });
    const [bob, cy] = [await account("bob"), await account("cy")];
    const { slug: repo } = await bob.call("repo_create", { name: "his" });
    const disable = (more) => ada.call("account_disable", { username: bob.username, ...more });
    await refused(disable({ successor: "nobody@example.com" }), 404, "account_not_found");
    expect(await disable()).toMatchObject({ ownerless: [repo], handed_over: [] });
    expect(await disable({ successor: cy.username })).toMatchObject({ ownerless: [], handed_over: [repo] });
    expect((await cy.call("repo_get", { repo })).role).toBe("owner");

    await refused(disable({ username: ada.username }), 409, "last_admin");
    await refused(forge.ensureAdmin({ username: bob.username }), 403, "account_disabled");
    await forge.ensureAdmin({ username: cy.username });
    await Promise.allSettled([
      disable({ username: cy.username }),
      cy.call("account_disable", { username: ada.username }),
    ]);
    const { username } = await forge.ensureAdmin({});
    const { items } = await forge.invoke("account_list", {}, { actor: { username, admin: true } });
    expect(items.filter(({ admin, disabled_at }) => admin && !disabled_at)).toHaveLength(1);
  });

  test("has its mirror stopped, until an admin sets it again", async () => {
    const { ada, account, forge, sandbox } = await createWorld();
    const bob = await account("bob", "owner");
    await forge.ensureAdmin({ username: bob.username });
    await sandbox.git(["init", "--quiet", "--bare", "upstream.git"]);
    await bob.call("mirror_set", { url: sandbox.path("upstream.git") });
    await ada.call("account_disable", { username: bob.username });
    await refused(ada.call("mirror_sync"), 409, "mirror_setter_removed");
    await ada.call("mirror_set");
    expect((await ada.call("mirror_sync")).mirror.failure).toBeNull();
  });
});

test("a deleted agent loses its tokens, grants and claims, and a new one of its name inherits none", async () => {
  const world = await withBob({ files: null });
  const { ada, bob, bot } = world;
  const { slug } = await bot.call("repo_create", { name: "notes" });
  await refused((await world.account("eve")).call("agent_delete", { agent: bot.username }), 403, "not_your_agent");
  await refused(ada.call("agent_delete", { agent: bob.username }), 400, "not_managed");
  expect(await bob.call("agent_delete", { agent: "bot" })).toMatchObject({ tokens_ended: 1, grants_kept: [slug] });
  expect([(await bob.call("agent_list")).items, await holdersIn(world)]).toEqual([[], [bob.username]]);
  expect(await roleOf(await world.agent(bob, "bot"))).toBe("contributor");
  await refused(bot.call("whoami"), 401, "token_revoked");
  await expectSound(world);
});

test("a server runs the checks of the admin's repos and of those that are named, and of no other", async () => {
  const world = await createWorld({ files: null, checks: "always" });
  const { ada, sandbox } = world;
  const eve = await world.account("eve");
  const { slug: repo } = await eve.call("repo_create", { name: "hers" });
  await eve.push(await sandbox.checkout("hers", { a: "a\n" }), "HEAD:refs/heads/main", repo);
  await eve.call("role_grant", { repo, principal: ada.username, role: "owner" });
  await eve.call("policy_set", { repo, policy: { checks: [CHECK], require_changeset_review: false } });
  const { head: base } = await eve.call("repo_get", { repo });
  await eve.call("changeset_submit", { repo, base, message: "Run", files: [{ path: "b", content: "b" }] });
  expect(await ada.call("queue_drain", { repo })).toMatchObject({ head: base, waits_for: "runner" });
  await world.start({ checksFor: [repo] });
  await eventually(async () => (await eve.call("repo_get", { repo })).head).not.toBe(base);
});
