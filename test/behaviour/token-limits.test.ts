import { expect, test } from "vitest";
import { operations } from "../../src/protocol/operations/registry.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

const limited = async ({ member, ada }, limits, who = ada) => member(await who.call("token_create", limits));
const slugsIn = ({ items }) => [...new Set(items.map(({ slug, repo }) => slug ?? repo))];

test("to a token for some repos, the others were never made: in lists, search and git, and as any agent", async () => {
  const world = await createWorld({ files: { "README.md": "# Walrus\n" } });
  const { ada, sandbox, seed, url } = world;
  const { slug: repo } = await ada.call("repo_create", { name: "other" });
  await ada.push(seed, "HEAD:refs/heads/main", repo);
  await eventually(async () => slugsIn(await ada.client.call("ladder_search", { query: "walrus" }))).toHaveLength(2);
  const ci = await limited(world, { repos: [REPO] });

  expect(await ci.call("whoami")).toMatchObject({ admin: false, repos: [REPO], max_role: null });
  for (const client of [ci.client, ci.client.as("bot")]) {
    expect(slugsIn(await client.call("repo_list", {}))).toEqual([REPO]);
    expect(slugsIn(await client.call("ladder_search", { query: "walrus" }))).toEqual([REPO]);
    await refused(client.call("history_list", { repo }), 404, "repo_not_found");
  }
  expect(slugsIn(await ci.call("watch_list"))).toEqual([REPO]);
  expect((await sandbox.run("git", ["ls-remote", ci.gitUrl(repo)])).code).not.toBe(0);
  const lfs = await fetch(`${url}/${repo}.git/info/lfs/objects/batch`, {
    method: "POST",
    headers: { authorization: `Bearer ${ci.token}` },
    body: JSON.stringify({ operation: "download", objects: [] }),
  });
  expect(lfs.status).toBe(404);
  await refused(ci.call("cascade_start", { description: "Fix", dry_run: true }), 403, "token_limited");

  await ada.call("repo_delete");
  await ada.call("repo_create", { name: "hello" });
  await refused(ci.call("repo_get"), 404, "repo_not_found");
  await refused(limited(world, { repos: [repo] }, await world.account("eve")), 404, "repo_not_found");
});

test("a limited token, even the admin's, makes no token, agent, session or repo, and revokes only itself", async () => {
  const world = await createWorld({ files: null });
  const wide = await world.ada.call("token_create");
  for (const limits of [{ repos: [REPO] }, { max_role: "owner" }]) {
    const ci = await limited(world, limits);
    const open = [];
    for (const [name, { access, input }] of Object.entries(operations)) {
      if ("repo" in input.shape || access === "anyone") continue;
      const given = name === "token_revoke" ? { id: wide.id } : {};
      if ((await ci.client.call(name, given).catch((error) => error)).code !== "token_limited") open.push(name);
    }
    expect(open.sort()).toEqual(["agent_list", "token_revoke", "watch_list", "whoami"]);
    await refused(ci.call("mirror_set", { url: world.sandbox.path("upstream.git") }), 403, "token_limited");
    await ci.call("token_revoke");
  }
  expect((await world.member(wide).call("whoami")).admin).toBe(true);
});

test("a highest Role holds for pushes, for agents, and for what a Lane or the Committee would allow", async () => {
  const world = await createWorld();
  const { ada, sandbox, seed } = world;
  const bot = await world.agent(ada, "bot", "maintainer");
  const { id: lane } = await ada.call("lane_create", { name: "side", objective: "", maintainers: [bot.username] });
  const change = await ada.submit({ a: "a\n" }, { lane });
  const { id: vote } = await ada.call("vote_open", { subject: "Tabs?" });
  const ci = await limited(world, { max_role: "contributor" });

  await sandbox.commit(seed, { b: "b\n" });
  expect((await ci.push(seed, "HEAD:main")).stderr).toContain("this token is limited to contributor");
  expect((await ci.call("repo_list")).items).toMatchObject([{ role: "contributor" }]);
  const approval = { repo: REPO, ask: change.review_ask, action: "grant" };
  await refused(ci.client.as("bot").call("ask_answer", approval), 403, "token_limited");
  await refused(ci.call("vote_cast", { vote, value: "+1" }), 403, "token_limited");
  await refused(ci.call("role_revoke", { principal: "bot" }), 403, "token_limited");
  expect((await ada.changeset(change)).reviews).toEqual([]);
  expect(await ci.post("Allowed")).toMatch(/^ask-/);
});

test("an owner's token that is limited to viewer has a viewer's bounds", async () => {
  const world = await createWorld({ policy: { require_changeset_review: false } });
  const { ada } = world;
  const ci = await limited(world, { max_role: "viewer" });
  const change = await ci.submit({ a: "a\n" });
  await world.drain();
  const waiting = await ada.changeset(change);
  expect(waiting.state).toBe("in_review");
  await world.land(waiting);
  expect(await world.read("a")).toBe("a\n");
  for (let held = 0; held < 3; held++) await ci.claim(await ada.post("Work"));
  await refused(ci.claim(await ada.post("One too many")), 409, "too_many_claims");
});
