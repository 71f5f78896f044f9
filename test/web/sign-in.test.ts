import { expect } from "vitest";
import { createClient } from "../../src/client/client.ts";
import { ADA, createSandbox } from "../support/cli.ts";
import { refused } from "../support/world.ts";
import { expectUsable, gone, openPage, PHONE, SCRIPT, shown, test } from "./browser.ts";
import { CLIENT_SECRET, serveWithProvider, signIn, startLogin } from "./provider.ts";

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

async function takeSecret(page) {
  const secret = await page.locator(".secret").textContent();
  await press(page, "Done");
  await gone(page.getByText(secret));
  return secret;
}

test("a provider signs in only verified and listed addresses, and zz login completes in the browser", async () => {
  const server = await serveWithProvider(createSandbox(), { env: { ZZ_LOG_LEVEL: "debug" } });
  const laptop = createSandbox();
  const login = await startLogin(laptop, server.url);
  const page = await openPage(server, undefined, { path: login.page, viewport: PHONE, colorScheme: "dark" });

  await signIn(page, "bob@example.com", { verified: false });
  await shown(page.getByRole("alert").getByText("has not verified your address"));
  await signIn(page, "eve@example.org");
  await shown(page.getByRole("alert").getByText("may not sign in here"));
  await expectUsable(page);
  expect((await server.client.call("account_list", {})).items).toMatchObject([{ username: ADA }]);

  await signIn(page, "Bob@example.com");
  await shown(page.getByText(login.code));
  await shown(page.getByText("will get a token for bob@example.com"));
  await expectUsable(page);
  expect(await page.evaluate("document.cookie")).not.toContain("zz_");
  await press(page, "Approve");
  expect(await login.exited).toMatchObject({ code: 0, stdout: expect.stringContaining("as bob@example.com") });
  expect((await laptop.json(["whoami"])).username).toBe("bob@example.com");

  const second = await startLogin(laptop, server.url);
  await page.goto("/login");
  await page.getByLabel("Code").fill(second.code.toLowerCase());
  await press(page, "Continue");
  await press(page, "Deny");
  expect(await second.exited).toMatchObject({ code: 1, stderr: expect.stringContaining("denied in the browser") });

  const { stderr } = await server.stop();
  expect(stderr).toContain("eve@example.org may not sign in here");
  for (const secret of [CLIENT_SECRET, "zz_", login.code]) expect(stderr).not.toContain(secret);
});

test("the first start's link signs the admin in, who makes and revokes tokens, invites, and signs out", async () => {
  const [, url, link] = await createSandbox()
    .start(["serve", "--port", "0"])
    .waitFor(/Serving at (\S+).*Sign in +(\S+)\n/s);
  const page = await openPage({ url }, undefined, { path: link });
  await shown(page.getByText(`signs this browser in as ${ADA}`));
  await page.reload();
  await expectUsable(page);
  await press(page, "Sign in");
  await page.getByRole("banner").getByRole("link", { name: ADA }).click();

  await press(page, "New agent");
  await page.getByLabel("Name").fill("ci");
  await press(page, "Make the agent");
  await takeSecret(page);
  await press(page, "New token");
  await page.getByLabel("Name").fill(SCRIPT);
  await page.getByLabel("Acts as").selectOption(`${ADA}[ci]`);
  await press(page, "Make the token");
  const ci = createClient({ url, token: await takeSecret(page) });
  expect((await ci.call("whoami", {})).username).toBe(`${ADA}[ci]`);
  await press(page, "Invite");
  await page.getByLabel("Email").fill("bob@example.org");
  await press(page, "Make the link");
  const invitation = await takeSecret(page);
  await expectUsable(page);
  await press(page.getByRole("listitem").filter({ hasText: SCRIPT }), "Revoke");
  await press(page, "Revoke the token");
  await gone(page.getByText(SCRIPT));
  await refused(ci.call("whoami", {}), 401, "token_revoked");

  await press(page, "Sign out");
  await shown(page.getByText("zz account link"));
  await page.goto(link);
  await shown(page.getByRole("alert").getByText("This link has been used"));
  await page.goto(invitation);
  await shown(page.getByText("signs this browser in as bob@example.org"));
  await press(page, "Sign in");
  await page.getByRole("banner").getByRole("link", { name: "bob@example.org" }).click();
  await shown(page.getByRole("heading", { name: "Managed agents" }));
  expect(await page.getByRole("heading", { name: "Invitations" }).count()).toBe(0);
});

test("the admin limits a token, deletes an agent, and disables and enables an account", async () => {
  const server = await createSandbox().serve();
  const { url, client } = server;
  const { slug } = await client.call("repo_create", { name: "hello" });
  await client.call("agent_create", { name: "old" });
  const bob = createClient({
    url,
    token: (await client.call("account_create", { username: "bob@example.com" })).token,
  });
  await bob.call("repo_create", { name: "his" });
  const page = await openPage(server, server, { path: "/account" });

  await press(page, "New token");
  await page.getByLabel("Only in").fill(slug);
  await page.getByLabel("Highest Role").selectOption("viewer");
  await press(page, "Make the token");
  const limited = createClient({ url, token: await takeSecret(page) });
  expect(await limited.call("whoami", {})).toMatchObject({ repos: [slug], max_role: "viewer" });
  await shown(page.getByText(`only in ${slug}, at most viewer`));

  await press(page, "Delete");
  await press(page, "Delete the agent");
  await shown(page.getByText("No managed agents."));

  await press(page, "Disable");
  await press(page, "Disable the account");
  await shown(page.getByText("No owner of bob@example.com/his can sign in now."));
  await refused(bob.call("whoami", {}), 401, "account_disabled");
  await expectUsable(page);
  await press(page, "Enable");
  await shown(page.getByRole("button", { name: "Disable", exact: true }));
});
