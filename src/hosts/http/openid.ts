import * as openid from "openid-client";
import type { Visit } from "../../directory/sessions.ts";
import { forbidden } from "../../protocol/refusal.ts";
import { type Claims, hasVerdictOnAddress, isGoogle, type Provider } from "./provider.ts";

const TIMEOUT_SECONDS = 10;

/** The two halves of the authorization code flow. */
export interface OpenIdFlow {
  start(redirectUri: string, next: string): Promise<{ url: URL; visit: Visit }>;
  /** `url` is the address to which the provider redirected the browser. */
  finish(url: URL, visit: Visit): Promise<Claims>;
}

export async function discover({ name, issuer, clientId, clientSecret, clientAuth }: Provider): Promise<OpenIdFlow> {
  // Providers disagree on how to escape a Basic header, so send the secret in the body if the provider supports that.
  const authenticate: openid.ClientAuth = (server, ...request) => {
    const inBody = (clientAuth ? [clientAuth] : server.token_endpoint_auth_methods_supported)?.includes(
      "client_secret_post",
    );
    return (inBody ? openid.ClientSecretPost : openid.ClientSecretBasic)(clientSecret)(server, ...request);
  };
  const config = await openid.discovery(issuer, clientId, undefined, authenticate, {
    timeout: TIMEOUT_SECONDS,
    execute: [
      openid.enableNonRepudiationChecks,
      ...(issuer.protocol === "http:" ? [openid.allowInsecureRequests] : []),
    ],
  });

  return {
    async start(redirect_uri, next) {
      const [state, nonce, verifier] = [openid.randomState(), openid.randomNonce(), openid.randomPKCECodeVerifier()];
      const url = openid.buildAuthorizationUrl(config, {
        redirect_uri,
        scope: "openid email",
        state,
        nonce,
        code_challenge: await openid.calculatePKCECodeChallenge(verifier),
        code_challenge_method: "S256",
        // Without this, someone who was refused would be signed straight back in to the same account.
        ...(isGoogle(issuer) && { prompt: "select_account" }),
      });
      return { url, visit: { state, nonce, verifier, next } };
    },
    async finish(url, { state, nonce, verifier }) {
      if (url.searchParams.get("error") === "access_denied")
        throw forbidden("provider_declined", `${name} did not sign this person in.`, "Try again.");
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await openid.authorizationCodeGrant(config, url, checks);
      const claims = tokens.claims() as openid.IDToken;
      // Take the email address and its verified flag from the same source: the ID token, or else the userinfo endpoint.
      if (hasVerdictOnAddress(issuer, claims) || !config.serverMetadata().userinfo_endpoint) return claims;
      return openid.fetchUserInfo(config, tokens.access_token, claims.sub);
    },
  };
}
