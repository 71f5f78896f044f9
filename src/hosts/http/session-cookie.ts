import { parse, serialize } from "hono/utils/cookie";
import type { Actor } from "../../engine/runtime/call.ts";
import { forbidden, quote, Refusal } from "../../protocol/refusal.ts";
import type { Backend } from "../backend.ts";
import type { Incoming } from "./exchange.ts";

const SESSION_COOKIE = "zz_session";

export function cookieIn({ headers }: Incoming, name: string): string | undefined {
  return parse(headers.cookie ?? "", name)[name] || undefined;
}

/**
 * Builds a Set-Cookie header. SameSite is Lax, because the browser returns from the provider by a cross-site redirect.
 */
export function cookieFor(baseUrl: string, name: string, value: string, maxAge: number): string {
  const { protocol, pathname: path } = new URL(baseUrl);
  return serialize(name, value, { httpOnly: true, sameSite: "Lax", secure: protocol === "https:", path, maxAge });
}

/** Guards against cross-site request forgery: a cookie is accepted only on a request from one of zz's own pages. */
export function checkOwnPage({ headers: { origin } }: Incoming, baseUrl: string): void {
  if (origin === new URL(baseUrl).origin) return;
  throw forbidden(
    "bad_origin",
    `A browser is signed in only on pages of ${baseUrl}, and this request came from ${quote(origin ?? "none")}.`,
    "Open zz at that address. Behind a proxy, start it with `zz serve --public-url URL`.",
  );
}

export interface SessionCookie {
  /** The cookie that this server may write in this browser. */
  name: string;
  /** Null if the token is missing, expired or revoked. That is not an error: the browser is just signed out. */
  actor: Actor | null;
}

/**
 * Finds the browser's session. Cookies are shared by all ports of a host, so `zz_session` may belong to another zz
 * server. If it holds a token that this server never issued, this server uses a cookie named after its port instead.
 */
export async function sessionIn(forge: Backend, request: Incoming, baseUrl: string): Promise<SessionCookie> {
  const portCookie = `${SESSION_COOKIE}_${new URL(baseUrl).port || "default"}`;
  const name = cookieIn(request, portCookie) ? portCookie : SESSION_COOKIE;
  const token = cookieIn(request, name);
  try {
    return { name, actor: token ? await forge.authenticate(token) : null };
  } catch (error) {
    if (!(error instanceof Refusal && error.kind === "unauthenticated")) throw error;
    return { name: error.code === "invalid_token" ? portCookie : name, actor: null };
  }
}
