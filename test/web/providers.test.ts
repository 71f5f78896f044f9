import { expect } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { REPO } from "../support/world.ts";
import { button, expectUsable, fillIn, link, openPage, panel, send, shown, test } from "./browser.ts";
import { serveWithProvider, signIn } from "./provider.ts";

const signedInAs = (page, name) => shown(link(page.getByRole("banner"), name));

test.for([
  ["okta", "client_secret_basic", "bob@example.com"],
  ["entra", "client_secret_post", "o'brien@example.com"],
])("a provider like %s, with %s, signs in %s only if it vouches for that", async ([like, clientAuth, email]) => {
  const server = await serveWithProvider(createSandbox(), {
    like,
    clientAuth,
    args: ["--oidc-client-auth", clientAuth],
  });
  await server.client.call("repo_create", { name: "hello" });
  await server.client.call("role_grant", { repo: REPO, principal: email, role: "viewer" });
  const path = `/${REPO}/tasks?q=two+words&state=open#end`;
  const page = await openPage(server, undefined, { path });
  await link(page.getByRole("banner"), "Sign in").click();
  await signIn(page, email, { verified: false });
  await shown(page.getByRole("alert").getByText("has not verified your address"));
  await signIn(page, email);
  await signedInAs(page, email);
  expect(page.url()).toBe(server.url + path);

  await page.goto("/");
  await send(await fillIn(page, "New repo", { Name: "mine" }));
  await shown(page.getByText("mine.git"));
  expect(decodeURI(page.url())).toBe(`${server.url}/${email}/mine`);
});

test("a secret that is sent otherwise than the client was registered signs nobody in", async () => {
  const args = ["--oidc-client-auth", "client_secret_post"];
  const server = await serveWithProvider(createSandbox(), { clientAuth: "client_secret_basic", args });
  const page = await openPage(server, undefined, { path: "/sign-in" });
  await signIn(page, "bob@example.com");
  await shown(page.getByRole("alert").getByText("Signing in with the provider failed"));
  expect((await server.stop()).stderr).toContain("invalid_client");
});

test("a link returns to the page that asked for it, sessions can be told apart, and inviting a member asks first", async () => {
  const server = await createSandbox().serve();
  await server.client.call("account_create", { username: "bob@example.com" });
  async function signInWith(userAgent) {
    const page = await openPage(server, undefined, { path: "/account?tokens=all", userAgent });
    await shown(page.getByText("zz account link"));
    await page.goto((await server.client.call("sign_in_link_create", {})).url);
    await button(page, "Sign in").click();
    await shown(panel(page, "Tokens"));
    expect(page.url()).toBe(`${server.url}/account?tokens=all`);
    return page;
  }
  await signInWith("Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0");
  const page = await signInWith(
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.0 Safari/605.1.15",
  );
  await shown(page.getByText("Firefox on Linux, from 127.0.0.1", { exact: true }));
  await shown(page.getByText("Safari on macOS, from 127.0.0.1 this browser"));

  const dialog = await fillIn(page, "Invite", { Email: "Bob@example.com" });
  await send(dialog);
  await shown(dialog.getByRole("alert").getByText("Whoever opens this link is signed in as them"));
  await expectUsable(page);
  expect((await server.client.call("invitation_list", {})).items).toEqual([]);
  await dialog.getByLabel("Make a link that signs in as that person").check();
  await send(dialog);
  await shown(page.getByText("A link for bob@example.com"));
});
