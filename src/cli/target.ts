import type { CheckoutSettings } from "../checkout/checkout.ts";
import { malformed } from "../protocol/refusal.ts";
import { readLogins } from "./home.ts";

export interface ServerTarget {
  mode: "server";
  url: string;
  token: string | undefined;
  /** True if the token was saved by `zz login`, and false if it comes from the environment. */
  saved: boolean;
}

/** Where a command's operations go. */
export type Target = { mode: "local" } | ServerTarget;

export function isHttp(address: string): boolean {
  return /^https?:\/\//i.test(address);
}

/** A server's URL in the one form in which it is saved and compared. */
export function serverUrl(address: string, source: string): string {
  const url = isHttp(address) && URL.canParse(address) ? new URL(address) : undefined;
  if (!url || url.username || url.password) {
    throw malformed(
      "bad_url",
      `${source} must be an http or https URL, with no user name or password in it.`,
      "Give the address that `zz serve` printed, such as https://zz.example.com.",
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** The server and slug in a clone URL, which is `<server>/<owner>/<name>.git`. */
export function splitCloneUrl(address: string): { url: string; slug: string } | undefined {
  if (!isHttp(address) || !URL.canParse(address)) return undefined;
  const { origin, pathname } = new URL(address);
  const [, prefix, slug] = /^(.*)\/([^/]+(?:@|%40)[^/]+\/[^/]+?)(?:\.git)?\/*$/.exec(pathname) ?? [];
  return slug ? { url: origin + prefix, slug: decodeURIComponent(slug) } : undefined;
}

/** The repo that a checkout belongs to, if any. */
export function checkoutSlug({ slug, remoteUrl }: CheckoutSettings): string | undefined {
  return slug ?? splitCloneUrl(remoteUrl ?? "")?.slug;
}

/** Pairs a server with its token. A saved token is only ever sent to the URL that it was saved for. */
function serverTarget(url: string, home: string): ServerTarget {
  if (process.env.ZZ_TOKEN) return { mode: "server", url, token: process.env.ZZ_TOKEN, saved: false };
  const token = readLogins(home).servers[url]?.token;
  return { mode: "server", url, token, saved: token !== undefined };
}

/** Whether the checkout's `zz` remote is a folder on this machine, in which case no login applies. */
export function isLocalCheckout({ remoteUrl }: CheckoutSettings): boolean {
  return remoteUrl?.startsWith("/") === true;
}

export async function chooseTarget(options: {
  forceLocal: boolean;
  home: string;
  settings: () => Promise<CheckoutSettings>;
}): Promise<Target> {
  const { forceLocal, home, settings } = options;
  if (forceLocal) return { mode: "local" };
  if (process.env.ZZ_URL) return serverTarget(serverUrl(process.env.ZZ_URL, "ZZ_URL"), home);
  const checkout = await settings();
  if (isLocalCheckout(checkout)) return { mode: "local" };
  const url = splitCloneUrl(checkout.remoteUrl ?? "")?.url ?? readLogins(home).current;
  return url ? serverTarget(url, home) : { mode: "local" };
}
