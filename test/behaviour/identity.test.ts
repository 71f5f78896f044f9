import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { dataFolderOf, tracesIn } from "../support/traces.ts";
import { createWorld, REPO, refused } from "../support/world.ts";

test("no token is stored in the clear, even for a repeat, and the home is its user's alone", async () => {
  const { ada, sandbox, database } = await createWorld();
  const make = () => ada.call("account_create", { username: "bob@example.com" }, { idempotencyKey: "once" });
  const bob = await make();
  expect(await make()).toEqual(bob);
  expect(await tracesIn({ sandbox, database }, bob.username)).not.toEqual([]);
  expect(await tracesIn({ sandbox, database }, bob.token, ada.token)).toEqual([]);
  expect(statSync(dataFolderOf(sandbox)).mode & 0o077).toBe(0);
});

test("a token stops working when it expires or is revoked, on every server at once", async () => {
  const { ada, member, start, advance, account } = await createWorld({ files: null });
  const { url } = await start();
  const short = member(await ada.call("token_create", { ttl_seconds: 600 }));
  const made = await ada.call("token_create", { name: "laptop" });
  const [here, there] = [member(made), member(made, url)];
  for (const holder of [short, here, there]) expect((await holder.call("whoami")).username).toBe(ada.username);

  await refused((await account("eve")).call("token_revoke", { id: made.id }), 404, "token_not_found");
  advance(601);
  await refused(short.call("whoami"), 401, "token_expired");
  await here.call("token_revoke");
  for (const holder of [here, there]) await refused(holder.call("whoami"), 401, "token_revoked");
  const { items } = await ada.call("token_list");
  expect(items).toContainEqual(
    expect.objectContaining({ id: made.id, name: "laptop", revoked_at: expect.any(String) }),
  );
  expect(JSON.stringify(items)).not.toContain(made.token);
});

test("usernames ignore letter case, and only the admin makes tokens for other people", async () => {
  const { ada, account } = await createWorld({ files: null });
  const bob = await account("Bob");
  expect(bob.username).toBe("bob@example.com");
  await refused(ada.call("account_create", { username: "BOB@example.com" }), 409, "already_exists");
  await ada.call("role_grant", { principal: "BOB@Example.com", role: "viewer" });
  expect((await bob.call("repo_get", { repo: "ADA@example.com/hello" })).slug).toBe(REPO);
  await refused(bob.call("token_create", { agent: ada.username }), 403, "not_your_agent");
  expect((await ada.call("token_create", { agent: bob.username })).agent).toBe(bob.username);
});

test("a managed agent has its account's Role capped at contributor, unless granted otherwise", async () => {
  const { ada, account, agent } = await createWorld({ files: null });
  const roleOf = async (someone) => (await someone.call("repo_get")).role;
  const vic = await account("vic", "viewer");
  const [adas, vics] = [await agent(ada, "bot"), await agent(vic, "bot")];
  expect([await roleOf(adas), await roleOf(vics)]).toEqual(["contributor", "viewer"]);
  await ada.call("role_grant", { principal: "bot", role: "viewer" });
  await ada.call("role_grant", { principal: vics.username, role: "maintainer" });
  expect([await roleOf(adas), await roleOf(vics), await roleOf(vic)]).toEqual(["viewer", "maintainer", "maintainer"]);
  await vic.call("role_revoke", { principal: "bot" });
  expect([await roleOf(vics), await roleOf(vic)]).toEqual(["viewer", "viewer"]);
});

test("an account owns what its managed agents own, and can act as them; they can't act as each other", async () => {
  const { ada, agent } = await createWorld({ files: null });
  const bot = await agent(ada, "bot");
  const { slug } = await bot.call("repo_create", { name: "notes" });
  expect(slug).toBe("ada@example.com[bot]/notes");
  expect((await ada.call("repo_get", { repo: slug })).role).toBe("owner");
  const posted = await ada.client
    .as("New")
    .call("ask_post", { repo: REPO, kind: "work", payload: { description: "Hi" } });
  expect(posted.from).toBe("ada@example.com[new]");
  expect((await ada.call("agent_list")).items.map(({ username }) => username)).toEqual([bot.username, posted.from]);
  await refused(bot.client.as("new").call("whoami", {}), 403, "account_required");
  await refused(ada.post("Forged", { from: bot.username }), 400, "invalid_input");
});

test("a repo always keeps an owner, even when two step down at once", async () => {
  const { ada, account } = await createWorld({ files: null });
  await refused(ada.call("role_revoke", { principal: ada.username }), 409, "last_owner");
  await refused(ada.call("role_grant", { principal: ada.username, role: "viewer" }), 409, "last_owner");
  const owners = [ada, await account("bob", "owner")];
  const outcomes = await Promise.allSettled(
    owners.map((owner) => owner.call("role_grant", { principal: owner.username, role: "viewer" })),
  );
  expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  expect((await ada.call("role_list")).items.map(({ role }) => role).sort()).toEqual(["owner", "viewer"]);
});
