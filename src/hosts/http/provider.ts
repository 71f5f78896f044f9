import { Username } from "../../protocol/names.ts";
import { forbidden, malformed, quote } from "../../protocol/refusal.ts";
import { isAllowed } from "../../protocol/rules/access.ts";

const GOOGLE = "https://accounts.google.com";
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export type Claims = Record<string, unknown>;

/** The ways of sending the client's secret to a provider. */
export const CLIENT_AUTH_METHODS = ["client_secret_basic", "client_secret_post"] as const;
export type ClientAuthMethod = (typeof CLIENT_AUTH_METHODS)[number];

/** An OpenID Connect provider, as the operator set it up. */
export interface Provider {
  /** The name shown on the sign-in button. */
  name: string;
  issuer: URL;
  clientId: string;
  clientSecret: string;
  /** Undefined leaves it to what the provider says that it supports. */
  clientAuth: ClientAuthMethod | undefined;
  /** Addresses, and domains with an @ in front. */
  allowed: string[];
}

export interface ProviderSettings {
  /** `google`, `cloudflare:TEAM`, or an issuer's URL. */
  provider: string;
  clientId: string;
  clientSecret: string;
  clientAuth?: ClientAuthMethod;
  /** Addresses and domains. */
  allow: string[];
}

function issuerOf({ provider, clientId }: ProviderSettings): URL {
  if (provider === "google") return new URL(GOOGLE);
  const [, team] = /^cloudflare:([a-z\d-]+)$/i.exec(provider) ?? [];
  if (team)
    return new URL(`https://${team}.cloudflareaccess.com/cdn-cgi/access/sso/oidc/${encodeURIComponent(clientId)}`);
  // Pass the issuer's URL. Given the discovery document's URL, openid-client would skip its check of the issuer.
  const address = provider.replace(/\/\.well-known\/openid-configuration$/, "");
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const isPrivate = url?.protocol === "https:" || (url?.protocol === "http:" && LOOPBACK.test(url.hostname));
  if (url && isPrivate && !url.username && !url.password) return url;
  throw malformed(
    "bad_provider",
    "--oidc must be google, cloudflare:TEAM, or an issuer's https URL with no password in it.",
    "Only an issuer on this machine may use http.",
  );
}

function allowedBy(given: string): string {
  const entry = given.includes("@") ? given.toLowerCase() : `@${given.toLowerCase()}`;
  if (Username.safeParse(entry.replace(/^@/, "anyone@")).success) return entry;
  throw malformed(
    "bad_allow",
    `--oidc-allow takes addresses and domains, and ${quote(given)} is neither.`,
    "Name each in full, as in: --oidc-allow example.com,bob@example.org",
  );
}

export const isGoogle = (issuer: URL): boolean => issuer.origin === GOOGLE;
const isCloudflare = (issuer: URL): boolean => issuer.hostname.endsWith(".cloudflareaccess.com");
const isOkta = (issuer: URL): boolean => /\.okta(?:preview|-emea|-gov)?\.com$/.test(issuer.hostname);
const isEntra = (issuer: URL): boolean => /^login\.microsoftonline\.(?:com|us)$/.test(issuer.hostname);

function nameOf(issuer: URL): string {
  if (isGoogle(issuer)) return "Google";
  if (isCloudflare(issuer)) return "Cloudflare Access";
  return isOkta(issuer) ? "Okta" : isEntra(issuer) ? "Microsoft" : issuer.host;
}

export function providerFrom(settings: ProviderSettings): Provider {
  const { clientId, clientSecret, allow } = settings;
  const issuer = issuerOf(settings);
  // Okta lists every method, and registers a new client with this one.
  const { clientAuth = isOkta(issuer) ? "client_secret_basic" : undefined } = settings;
  return { name: nameOf(issuer), issuer, clientId, clientSecret, clientAuth, allowed: allow.map(allowedBy) };
}

/** Whether an ID token has an address and says if that is verified. Okta says so only at its UserInfo endpoint. */
export function hasVerdictOnAddress(issuer: URL, { email, email_verified, xms_edov }: Claims): boolean {
  return email !== undefined && ((email_verified ?? xms_edov) !== undefined || isCloudflare(issuer));
}

function isVerified(issuer: URL, address: string, { email_verified, xms_edov, hd }: Claims): boolean {
  // Microsoft Entra says instead whether the user's tenant has proved that it owns the address's domain.
  if (email_verified === undefined && xms_edov !== undefined) return ["true", "1"].includes(String(xms_edov));
  // Cloudflare Access omits this claim, and lets through only people whom it has identified.
  if (email_verified === undefined) return isCloudflare(issuer);
  if (email_verified !== true && email_verified !== "true") return false;
  // A personal Google account can keep an address from another mail host after its owner has lost that address.
  return !isGoogle(issuer) || address.endsWith("@gmail.com") || Boolean(hd);
}

/** Returns the account to sign in for a provider's claims, or throws a refusal. */
export function accountFor({ name, issuer, allowed }: Provider, claims: Claims): string {
  // Accept only ASCII, because two different Unicode addresses can have the same lower-case form.
  const isPlain = typeof claims.email === "string" && /^[!-~]+$/.test(claims.email);
  const address = isPlain ? Username.safeParse(claims.email).data : undefined;
  if (!address) throw forbidden("no_address", `${name} gave no usable email address.`, "Allow zz the email scope.");
  if (!isVerified(issuer, address, claims))
    throw forbidden(
      "address_unverified",
      `${name} does not vouch for ${address}.${isEntra(issuer) ? " Its ID token needs the optional claims email and xms_edov." : ""}`,
      "Verify the address there.",
    );
  if (!isAllowed(allowed, address))
    throw forbidden("address_not_allowed", `${address} may not sign in here.`, "Add it to `zz serve --oidc-allow`.");
  return address;
}
