import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { onTestFinished } from "vitest";

export const CLIENT_SECRET = "a secret+of/the:client";

const FORM = `<!doctype html><title>Provider</title><form method="post">
<label>Email <input name="email"></label>
<label><input type="checkbox" name="verified" checked> Verified</label>
<button>Sign in</button><button name="cancel" value="1">Cancel</button></form>`;

/** Where each kind of provider puts an address, and its word on it. */
const CLAIMS = {
  usual: (email, email_verified) => ({ userinfo: { email, email_verified } }),
  // Okta's ID token leaves out `email_verified` whenever an access token comes with it.
  okta: (email, email_verified) => ({ id_token: { email }, userinfo: { email, email_verified } }),
  // Entra has no `email_verified` anywhere. `xms_edov` is an optional claim of the ID token.
  entra: (email, xms_edov) => ({ id_token: { email, xms_edov }, userinfo: { email } }),
};

/**
 * A real OpenID provider on loopback, which insists on PKCE, and signs in whatever address is typed into its form. Give
 * `serveArgs` and `env` to `zz serve` (or `settings` to `providerFrom`), and then the server's URL to `register`.
 */
export async function startProvider({ allow = ["example.com"], like = "usual", clientAuth } = {}) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const unverified = new Set();

  function register(url) {
    const provider = new Provider(issuer, {
      clients: [{ client_id: "zz", client_secret: CLIENT_SECRET, redirect_uris: [`${url}/auth/callback`] }],
      claims: { email: ["email", "email_verified", "xms_edov"] },
      conformIdTokenClaims: false,
      cookies: { keys: ["test"] },
      jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_context, sub) => ({
        accountId: sub,
        claims: (use) => ({ sub, ...CLAIMS[like](sub, !unverified.has(sub))[use] }),
      }),
    });
    async function interact(request, response) {
      if (request.method === "GET") return response.setHeader("content-type", "text/html").end(FORM);
      const form = new URLSearchParams(await text(request));
      if (form.has("cancel")) return provider.interactionFinished(request, response, { error: "access_denied" });
      const accountId = form.get("email");
      unverified[form.has("verified") ? "delete" : "add"](accountId);
      const grant = new provider.Grant({ accountId, clientId: "zz" });
      grant.addOIDCScope("openid email");
      const result = { login: { accountId }, consent: { grantId: await grant.save() } };
      return provider.interactionFinished(request, response, result);
    }
    const answer = provider.callback();
    server.on("request", (request, response) => {
      // The library takes a secret in either place. A provider may take it only as the client was registered.
      const method = request.headers.authorization ? "client_secret_basic" : "client_secret_post";
      if (clientAuth && request.url === "/token" && method !== clientAuth)
        return response.writeHead(401, { "content-type": "application/json" }).end('{"error":"invalid_client"}');
      // It forgets who was signed in, so that one browser can be several people.
      request.headers.cookie = request.headers.cookie?.replace(/(^|; )_session[^;]*/g, "") ?? "";
      return (request.url.startsWith("/interaction/") ? interact : answer)(request, response);
    });
  }

  return {
    issuer,
    register,
    settings: { provider: issuer, clientId: "zz", clientSecret: CLIENT_SECRET, allow },
    serveArgs: ["--oidc", issuer, "--oidc-client-id", "zz", "--oidc-allow", allow.join()],
    env: { ZZ_OIDC_CLIENT_SECRET: CLIENT_SECRET },
  };
}

/** A real `zz serve` on the sandbox's home, with a provider of its own. */
export async function serveWithProvider(sandbox, { args = [], env, ...shape } = {}) {
  const provider = await startProvider(shape);
  const server = await sandbox.serve([...provider.serveArgs, ...args], { env: { ...provider.env, ...env } });
  provider.register(server.url);
  return server;
}

/** From zz's sign-in page, through the provider, and back to zz. */
export async function signIn(page, email, { verified = true } = {}) {
  const { origin } = new URL(page.url());
  await page.getByRole("link", { name: /^Continue with/ }).click();
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Verified").setChecked(verified);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.waitForURL((url) => url.origin === origin);
}

/** Starts `zz login` with no terminal, so that it opens no browser. Gives the process, its code and its page. */
export async function startLogin(sandbox, url) {
  const login = sandbox.start(["login", url]);
  const [, code, page] = await login.waitFor(/Your code is (\S+)\. Confirm it at (\S+)\n/);
  return { ...login, code, page };
}
