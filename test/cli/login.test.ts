import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { serveHere } from "../support/server.ts";

/** Bob, on a machine of his own, logged in to Ada's server. */
async function loggedIn() {
  const server = await serveHere(createSandbox());
  const { token } = await server.client.call("account_create", { username: "bob@example.com" });
  const bob = createSandbox({ email: "bob@laptop.example.com" });
  expect(await bob.ok(["login", `${server.url}/`, "--token"], { input: `${token}\n` })).toContain("as bob@example.com");
  return { server, bob, token };
}

test("a clone pushes through the credential helper, and holds no token", async () => {
  const { server, bob, token } = await loggedIn();
  expect(statSync(join(bob.home, "logins.json")).mode & 0o777).toBe(0o600);
  await bob.git(["config", "--global", "credential.helper", "store"]);
  await bob.ok(["repo", "import", await bob.checkout("source"), "--name", "hello"]);
  await bob.ok(["repo", "clone", "hello"]);
  const head = await bob.commit("hello", { a: "1\n" });
  await bob.git(["push"], { cwd: "hello" });
  expect(await bob.json(["repo", "show"], { cwd: "hello" })).toMatchObject({ slug: "bob@example.com/hello", head });
  expect((await bob.run("grep", ["-rlF", token, "hello", "home"])).code).toBe(1);

  const { host } = new URL(server.url);
  const ask = (request: string, env = {}) => bob.ok(["git-credential", "get"], { input: request, env });
  expect(await ask(`protocol=http\nhost=${host}\n`)).toContain(`password=${token}`);
  expect(await ask(`protocol=https\nhost=${host}\n`)).toBe("");
  expect(await ask("protocol=http\nhost=example.com\n", server.env)).toBe("");
  expect(await ask(`protocol=http\nhost=${host}\n`, { ZZ_AGENT_OF: bob.home })).toBe("");
});

test("a command goes to --local, ZZ_URL, the checkout's own, then the login", async () => {
  const { server, bob } = await loggedIn();
  const who = async (args: string[], options = {}) => (await bob.json(["whoami", ...args], options)).username;
  const cwd = await bob.checkout();
  expect(await who([], { cwd })).toBe("bob@example.com");
  await bob.ok(["init", "--local"], { cwd });
  expect(await who([], { cwd })).toBe("bob@laptop.example.com");
  expect(await who([], { cwd, env: server.env })).toBe(server.admin.username);
  expect(await who(["--local"], { env: server.env })).toBe("bob@laptop.example.com");
  expect(await who(["--as", "bot"], { cwd, env: { ZZ_URL: server.url } })).toBe("bob@example.com[bot]");
  // The same server by another address is not the one that the token was saved for.
  const alias = server.url.replace("127.0.0.1", "localhost");
  expect(await bob.zz(["whoami"], { env: { ZZ_URL: alias } })).toMatchObject({ code: 1 });
});

test("a login warns only in a checkout that stays in local mode", async () => {
  const { server, bob, token } = await loggedIn();
  const cwd = await bob.checkout();
  const login = () => bob.zz(["login", server.url, "--token", token], { cwd });
  expect(await login()).toMatchObject({ code: 0, stderr: "" });
  await bob.ok(["init", "--local"], { cwd });
  expect(await login()).toMatchObject({ code: 0, stderr: expect.stringContaining("stays in local mode") });
});

test("an agent's environment can read through a saved login, and can't write", async () => {
  const { bob } = await loggedIn();
  await bob.ok(["repo", "create", "hello"]);
  const env = { ZZ_AGENT_OF: bob.home };
  for (const args of [["repo", "ask", "x"], ["repo", "ask", "x", "--as", "bot"], ["logout"]])
    expect((await bob.zz([...args, "-R", "hello"], { env })).code).toBe(1);
  expect((await bob.json(["ask", "list", "-R", "hello"], { env })).items).toEqual([]);
});

test("tokens are made and revoked, and logout revokes the saved one", async () => {
  const { server, bob, token } = await loggedIn();
  const works = async (ZZ_TOKEN: string) =>
    (await bob.zz(["whoami"], { env: { ZZ_URL: server.url, ZZ_TOKEN } })).code === 0;
  await bob.ok(["agent", "create", "ci"]);
  expect(await bob.ok(["agent", "list"])).toBe("bob@example.com[ci]\n");
  const made = await bob.json(["token", "create", "--agent", "ci", "--name", "nightly", "--ttl", "30d"]);
  expect(await bob.ok(["token", "list"])).toMatch(/expires in 29d +nightly/);
  expect(await works(made.token)).toBe(true);
  await bob.ok(["token", "revoke", made.id]);
  expect(await works(made.token)).toBe(false);
  expect((await bob.zz(["login", server.url, "--token", made.token])).code).toBe(1);
  expect(await bob.ok(["account", "list"], { env: server.env })).toContain("bob@example.com");

  await bob.ok(["logout"]);
  expect(await works(token)).toBe(false);
  expect(readFileSync(join(bob.home, "logins.json"), "utf8")).not.toContain(token);
  expect(await bob.ok(["whoami"])).toContain("in local mode");
});
