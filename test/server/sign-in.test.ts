import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { accountFor, providerFrom } from "../../src/hosts/http/provider.ts";
import { returnPath } from "../../src/protocol/return-path.ts";
import { ADA, createSandbox } from "../support/cli.ts";
import { onCloudflare } from "../support/database.ts";
import { createWorld, REPO, refused } from "../support/world.ts";
import { startProvider } from "../web/provider.ts";

const BOB = "bob@example.com";
const secretOf = ({ url }) => new URL(url).hash.slice(1);

/** As much of a browser as these tests need: one jar of cookies for every port. */
function createBrowser(cookies = {}) {
  async function send(url, options = {}) {
    const cookie = Object.entries(cookies).map((pair) => pair.join("="));
    const headers = { cookie: cookie.join("; "), ...options.headers };
    const response = await fetch(url, { redirect: "manual", ...options, headers });
    for (const [, name, value] of response.headers.getSetCookie().map((line) => /^([^=]+)=([^;]*)/.exec(line))) {
      if (value) cookies[name] = value;
      else delete cookies[name];
    }
    return response;
  }
  const post = (url, body = {}, origin = new URL(url).origin) =>
    send(url, { method: "POST", body: JSON.stringify(body), headers: origin ? { origin } : {} });
  return {
    cookies,
    send,
    post,
    open: (url, link) => post(`${url}/auth/link`, { secret: secretOf(link) }),
    who: async (url) => (await (await post(`${url}/api/v1/whoami`)).json()).username,
  };
}

test("a link survives being looked at, works once at any server, and expires", async () => {
  const { url, ada, anonymous, start, advance } = await createWorld({ files: null });
  const other = await start();
  const link = await ada.call("sign_in_link_create");
  const stranger = onCloudflare ? "http://127.0.0.1:1" : other.url;
  await fetch(link.url, { headers: { accept: "text/html" } });
  expect((await anonymous.call("sign_in_link_get", { secret: secretOf(link) })).username).toBe(ADA);
  expect((await createBrowser().post(`${url}/auth/link`, { secret: secretOf(link) }, stranger)).status).toBe(403);

  const replies = await Promise.all([url, other.url, url, other.url].map((at) => createBrowser().open(at, link)));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 404, 404, 404]);
  expect(replies.flatMap(({ headers }) => headers.getSetCookie())).toEqual([
    expect.stringMatching(/^zz_session=zz_\w+; Max-Age=2592000; Path=\/; HttpOnly; SameSite=Lax$/),
  ]);
  const late = await ada.call("sign_in_link_create");
  advance(3_601);
  expect((await createBrowser().open(url, late)).status).toBe(404);
});

test("behind a TLS proxy, the cookie is Secure and keeps to zz's path", async () => {
  const { url, ada } = await createWorld({ files: null, server: { publicUrl: "https://example.com/zz" } });
  const link = await ada.call("sign_in_link_create");
  expect(link.url).toMatch(/^https:\/\/example\.com\/zz\/sign-in\/link#/);
  const reply = await createBrowser().post(`${url}/auth/link`, { secret: secretOf(link) }, "https://example.com");
  expect(reply.headers.get("set-cookie")).toMatch(/; Path=\/zz; HttpOnly; Secure;/);
});

test("an invitation replaces the last one, can be withdrawn, and makes the account when it is used", async () => {
  const { url, ada } = await createWorld({ files: null });
  const invite = (username) => ada.call("invitation_create", { username });
  const [replaced, link, withdrawn] = [await invite(BOB), await invite(BOB), await invite("eve@example.com")];
  await ada.call("invitation_revoke", { username: "eve@example.com" });
  await ada.call("role_grant", { principal: BOB, role: "viewer" });
  expect((await ada.call("invitation_list")).items).toEqual([{ username: BOB, expires_at: link.expires_at }]);
  const bob = createBrowser();
  for (const dead of [replaced, withdrawn]) expect((await bob.open(url, dead)).status).toBe(404);
  await bob.open(url, link);
  expect(await (await bob.post(`${url}/api/v1/repo_get`, { repo: REPO })).json()).toMatchObject({ role: "viewer" });
  expect((await ada.call("account_list")).items).toMatchObject([{ username: ADA }, { username: BOB, admin: false }]);
  expect((await ada.call("invitation_list")).items).toEqual([]);
});

test("a cookie counts only from zz's own pages, and never for git or MCP", async () => {
  const { url, ada } = await createWorld({ files: null });
  const browser = createBrowser({ zz_session: ada.token });
  for (const path of ["api/v1/token_create", "auth/sign-out"])
    for (const origin of ["http://127.0.0.1:1", "null", ""])
      expect((await browser.post(`${url}/${path}`, {}, origin)).status).toBe(403);
  expect(await browser.who(url)).toBe(ADA);

  const headers = { origin: url, accept: "application/json, text/event-stream", "content-type": "application/json" };
  expect((await browser.send(`${url}/${REPO}.git/info/refs?service=git-upload-pack`, { headers })).status).toBe(401);
  const session = { ...headers, "mcp-session-id": crypto.randomUUID() };
  expect((await browser.send(`${url}/mcp`, { headers: session })).status).toBe(405);
  const [error] = await once(listen(url, ada.token, "http://127.0.0.1:1"), "error");
  expect(error.message).toContain("403");
});

function listen(url, token, origin = url) {
  const headers = { origin, cookie: `zz_session=${token}` };
  const socket = new WebSocket(`${url.replace("http", "ws")}/api/v1/events?repo=${REPO}`, { headers });
  onTestFinished(() => socket.on("error", () => {}).terminate());
  return socket;
}

test("whoever is taken off the provider's list is out, until they are on it again", async () => {
  const settings = { provider: "google", clientId: "zz", clientSecret: "secret" };
  const allowing = (...allow) => ({ provider: providerFrom({ ...settings, allow }) });
  const world = await createWorld({ files: null, server: allowing("example.com") });
  const { ada, account, agent, start } = world;
  const [bob, cy, dee] = [await account("bob", "maintainer"), await account("cy"), await account("dee")];
  const bot = await agent(bob, "bot");
  await bot.claim(await ada.post("Work"));
  await ada.call("account_create", { username: "invited@example.org" });
  await ada.call("account_disable", { username: dee.username });
  const disabled = async () =>
    (await ada.call("account_list")).items.flatMap(({ username, disabled_at }) => (disabled_at ? username : []));

  await start({}, allowing(cy.username));
  await refused(bot.call("whoami"), 401, "account_disabled");
  expect([await disabled(), (await ada.call("repo_status")).claims]).toEqual([[BOB, dee.username], []]);
  await start({}, allowing("example.com"));
  expect(await disabled()).toEqual([dee.username]);
});

test("an address that the provider gives to someone else opens no account, unless the admin invites them", async () => {
  const { forge, ada, url } = await createWorld({ files: null });
  const signIn = (id) => forge.sessions.open(BOB, { issuer: "https://id.example.com/", id });
  await signIn("first");
  await refused(signIn("second"), 403, "address_reassigned");
  await signIn("first");
  await createBrowser().open(url, await ada.call("invitation_create", { username: BOB }));
  await signIn("second");
  await ada.call("account_disable", { username: BOB });
  await refused(signIn("second"), 403, "account_disabled");
});

test("disabling an account ends its WebSocket and its MCP stream", async () => {
  const { url, ada, account } = await createWorld({ files: null, repo: { visibility: "public" } });
  const { token } = await account("bob");
  const socket = listen(url, token);
  const closed = once(socket, "close").then(([code, reason]) => `${code} ${reason}`);
  await once(socket, "message");
  const stream = await fetch(`${url}/mcp`, { headers: { authorization: `Bearer ${token}`, "mcp-session-id": "one" } });
  await ada.call("account_disable", { username: BOB });
  expect([await closed, await stream.text()]).toEqual(["4401 account_disabled", ":\n\n"]);
});

test("signing out, or expiry, ends quiet streams at every server, and leaves public repos readable", async () => {
  const world = await createWorld({ files: null, repo: { visibility: "public" }, limits: { wait_seconds: 900 } });
  const { url, ada } = world;
  const other = await world.start();
  const browser = createBrowser();
  await browser.open(url, await ada.call("sign_in_link_create"));
  const token = browser.cookies.zz_session;
  const brief = await ada.call("token_create", { ttl_seconds: 600 });
  const closing = async (socket) => {
    const closed = once(socket, "close").then(([code, reason]) => `${code} ${reason}`);
    await once(socket, "message");
    return { closed };
  };
  const streams = [await closing(listen(url, token)), await closing(listen(other.url, token))];
  await browser.post(`${url}/auth/sign-out`);
  expect(browser.cookies).toEqual({});
  for (const { closed } of streams) expect(await closed).toBe("4401 token_revoked");
  world.advance(599);
  // Asked directly, since on a slow machine the token would be over before a stream had opened.
  const actor = { username: ADA, admin: true, token: { id: brief.id, secret: brief.token } };
  await refused(world.forge.sessions.whileSignedIn(actor, new AbortController().signal), 401, "token_expired");

  for (const zz_session of [token, brief.token, "junk%"]) {
    const stale = createBrowser({ zz_session });
    expect((await stale.post(`${url}/api/v1/repo_get`, { repo: REPO })).status).toBe(200);
    expect((await stale.post(`${url}/api/v1/whoami`)).status).toBe(401);
    await stale.open(url, await ada.call("sign_in_link_create"));
    expect(await stale.who(url)).toBe(ADA);
  }
});

test("one browser is signed in to two homes on one host, and signs out of each alone", async () => {
  const [one, two] = [await createWorld({ files: null }), await createWorld({ files: null })];
  const browser = createBrowser();
  const both = async () => [await browser.who(one.url), await browser.who(two.url)];
  await browser.open(one.url, await one.ada.call("sign_in_link_create"));
  await browser.post(`${two.url}/auth/sign-out`);
  await browser.open(two.url, await two.ada.call("invitation_create", { username: BOB }));
  expect(await both()).toEqual([ADA, BOB]);
  await browser.post(`${one.url}/auth/sign-out`);
  expect(await both()).toEqual([undefined, BOB]);
});

test("a login's token works only once it is approved, which wakes a wait at another server", async () => {
  const world = await createWorld({ files: null, limits: { wait_seconds: 900 } });
  const { ada, anonymous, member } = world;
  const elsewhere = member({}, (await world.start()).url);
  const begin = () => anonymous.call("login_start", { machine: "laptop" });
  const [approved, denied, late] = [await begin(), await begin(), await begin()];
  const waiting = elsewhere.call("login_wait", { token: approved.token, wait_seconds: 900 });
  await refused(member(approved).call("whoami"), 401, "invalid_token");
  expect(await ada.call("login_get", { code: approved.code })).toMatchObject({
    machine: "laptop",
    // Only Cloudflare's network tells a Worker where a request is from.
    ...(!onCloudflare && { address: "127.0.0.1" }),
  });
  await ada.call("login_answer", { code: approved.code, approve: true });
  expect((await waiting).state).toBe("approved");
  expect((await member(approved).call("whoami")).username).toBe(ADA);

  await ada.call("login_answer", { code: denied.code, approve: false });
  await refused(ada.call("login_answer", { code: denied.code, approve: true }), 409, "login_answered");
  await refused(member(denied).call("whoami"), 401, "invalid_token");
  world.advance(601);
  await refused(ada.call("login_answer", { code: late.code, approve: true }), 404, "login_not_found");
  await refused(anonymous.call("login_wait", { token: late.token }), 404, "login_not_found");
});

test("wrong codes and new logins each have an allowance, which comes back", async () => {
  const { ada, anonymous, advance } = await createWorld({ files: null });
  const begin = () => anonymous.call("login_start", { machine: "laptop" });
  const [{ code }] = await Promise.all(Array.from({ length: 30 }, begin));
  await refused(begin(), 429, "too_many_codes");
  for (let tries = 0; tries < 10; tries++)
    await refused(ada.call("login_get", { code: "AAAA" }), 404, "login_not_found");
  await refused(ada.call("login_answer", { code, approve: true }), 429, "too_many_codes");
  advance(601);
  expect((await ada.call("login_get", { code: (await begin()).code })).state).toBe("waiting");
});

test("a visit to the provider ends at any server, once, and only in the browser that began it", async () => {
  const provider = await startProvider();
  const proxy = "http://127.0.0.1:1";
  const world = await createWorld({
    files: null,
    server: { publicUrl: proxy, provider: providerFrom(provider.settings) },
  });
  // The git service calls a Worker at its public address, so that one can't be made up.
  const publicUrl = onCloudflare ? world.url : proxy;
  const other = await world.start();
  provider.register(publicUrl);
  const browser = createBrowser();
  const follow = async (from, url, options) =>
    new URL((await from.send(url, options)).headers.get("location"), provider.issuer);
  async function visit(next, form, change = () => {}) {
    const leaving = await follow(browser, `${world.url}/auth/start?${new URLSearchParams({ next })}`);
    change(leaving.searchParams);
    const page = await follow(browser, leaving);
    const back = await follow(browser, await follow(browser, page, { method: "POST", body: form }));
    return other.url + back.pathname + back.search;
  }
  const problemAt = async (from, url) => (await follow(from, url)).searchParams.get("problem");
  const bob = `email=${BOB}&verified=on`;

  expect(await problemAt(browser, await visit("/", "cancel=1"))).toBe("provider_declined");
  for (const field of ["nonce", "code_challenge"]) {
    const altered = await visit("/", bob, (query) => query.set(field, "x".repeat(43)));
    expect(await problemAt(browser, altered)).toBe("provider_failed");
  }
  expect(browser.cookies.zz_session).toBeUndefined();

  const [first, second] = [await visit("/explore?q=a", bob), await visit("//example.org", bob)];
  const copy = createBrowser({ ...browser.cookies });
  expect(await problemAt(createBrowser(), first)).toBe("sign_in_expired");
  expect((await follow(browser, first)).href).toBe(`${publicUrl}/explore?q=a`);
  expect((await follow(browser, second)).href).toBe(`${publicUrl}/`);
  expect(await problemAt(copy, first)).toBe("sign_in_expired");
  expect((await world.member({ token: browser.cookies.zz_session }).call("whoami")).username).toBe(BOB);
});

test.each([
  "https://example.org",
  "//example.org",
  "/\\example.org",
  "/\t/example.org",
  "/.//example.org",
  "/auth/start",
  "@x",
])("%j is no return address", (given) => expect(returnPath(given)).toBe("/"));

const ISSUER = "https://id.example.com";
const vouched = (email, more) => ({ email, email_verified: true, ...more });

test.each([
  [ISSUER, vouched("Bob@Example.com"), BOB],
  [ISSUER, vouched("kim@gmail.com"), "kim@gmail.com"],
  [ISSUER, vouched("eve@gmail.com"), "address_not_allowed"],
  [ISSUER, vouched("eve@notexample.com"), "address_not_allowed"],
  [ISSUER, vouched("eve@sub.example.com"), "address_not_allowed"],
  [ISSUER, vouched("\u212aim@gmail.com"), "no_address"],
  [ISSUER, vouched(BOB, { email_verified: "false" }), "address_unverified"],
  [ISSUER, { email: BOB }, "address_unverified"],
  ["google", vouched(BOB), "address_unverified"],
  ["google", vouched(BOB, { hd: "example.com" }), BOB],
  ["google", vouched("kim@gmail.com"), "kim@gmail.com"],
  ["cloudflare:team", { email: BOB }, BOB],
  ["cloudflare:team", { email: BOB, email_verified: false }, "address_unverified"],
])("at %s, %j gives %s", (name, claims, expected) => {
  const provider = providerFrom({
    provider: name,
    clientId: "id",
    clientSecret: "s",
    allow: ["example.com", "Kim@gmail.com"],
  });
  if (expected.includes("@")) expect(accountFor(provider, claims)).toBe(expected);
  else expect(() => accountFor(provider, claims)).toThrow(expect.objectContaining({ code: expected }));
});

test("a provider that is set up wrongly is refused before serving", async () => {
  const settings = { provider: "cloudflare:team", clientId: "id", clientSecret: "s", allow: ["example.com"] };
  expect(providerFrom(settings).issuer.href).toBe("https://team.cloudflareaccess.com/cdn-cgi/access/sso/oidc/id");
  expect(() => providerFrom({ ...settings, provider: "http://id.example.com" })).toThrow("https");
  expect(() => providerFrom({ ...settings, allow: ["*"] })).toThrow("neither");
  const args = ["serve", "--port", "0", "--oidc", "http://127.0.0.1:1", "--oidc-client-id", "id"];
  expect(await createSandbox().zz(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("--oidc-allow") });
});

test("local mode makes links for the address at which its home is served", async () => {
  const sandbox = createSandbox();
  const { url } = await sandbox.serve();
  for (const [args, username] of [
    [["link"], ADA],
    [["invite", BOB, "--ttl", "1h"], BOB],
  ]) {
    const [browser, link] = [createBrowser(), await sandbox.json(["account", ...args])];
    await browser.open(new URL(link.url).origin, link);
    expect(await browser.who(url)).toBe(username);
  }
});
