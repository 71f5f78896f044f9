import { expect, test } from "vitest";
import { createWorld, REPO } from "../support/world.ts";

test("an admin limits a token, accepts a restore, and removes an agent, a Role and an account", async () => {
  const { ada, account, agent, sandbox, url } = await createWorld({ policy: { setup: "make\nall" } });
  const bob = await account("bob", "maintainer");
  await agent(bob, "bot", "maintainer");
  await agent(ada, "old");
  const at = { env: { ZZ_URL: url, ZZ_TOKEN: ada.token } };

  const made = await sandbox.json(["token", "create", "--repo", "hello", "--max-role", "viewer"], at);
  expect(made).toMatchObject({ repos: [REPO], max_role: "viewer" });
  expect(await sandbox.ok(["token", "list"], at)).toContain(`only in ${REPO}, at most viewer`);

  const restore = ["repo", "restore", `${sandbox.home}/repos/${REPO}`, "--name", "copy"];
  const { code, stderr } = await sandbox.zz(restore, at);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/setup: "make\\nall".*bob@example.com: maintainer/s)]);
  expect(await sandbox.ok([...restore, "--accept", /--accept (\w+)/.exec(stderr)[1]], at)).toContain("Restored");

  expect(await sandbox.ok(["agent", "delete", "old"], at)).toContain("with 1 token");
  expect(await sandbox.ok(["repo", "revoke", bob.username, "-R", REPO], at)).toContain("Nor has their agent");
  expect(await sandbox.ok(["account", "disable", bob.username], at)).toContain("That ended 2 tokens");
  expect(await sandbox.ok(["account", "list"], at)).toMatch(/bob@example.com +disabled/);
  expect(await sandbox.ok(["account", "enable", bob.username], at)).toContain("can sign in again");
});
